import type { Duplex } from 'node:stream';
import { TLSSocket, type SecureContext } from 'node:tls';
import { ALPN_PROTOCOL, protocolViolation } from '../wire/protocol.js';
import { Dialogue } from '../wire/socket.js';
import { MAX_STARTUP_BYTES, decodeStartup, type StartupPacket } from '../wire/startup.js';

const TLS_HANDSHAKE_RECORD = 0x16;

/** A client's connection up to its startup or cancel packet, on the way to which it may turn to TLS. */
export class Handshake {
  dialogue: Dialogue;
  /** Whom the startup packet names. */
  user?: string;

  constructor(
    socket: Duplex,
    private readonly secureContext: SecureContext | undefined,
  ) {
    this.dialogue = new Dialogue(socket);
  }

  get encrypted(): boolean {
    return this.dialogue.socket instanceof TLSSocket;
  }

  async run(): Promise<Extract<StartupPacket, { kind: 'startup' | 'cancel' }>> {
    const opening = await this.dialogue.chunk();
    if (opening[0] === TLS_HANDSHAKE_RECORD && this.secureContext) {
      this.dialogue.socket.unshift(opening);
      const { alpnProtocol } = await this.encrypt();
      // Without it, a client of some other protocol could be led to this port.
      if (alpnProtocol !== ALPN_PROTOCOL)
        throw protocolViolation(`direct TLS needs the ALPN protocol "${ALPN_PROTOCOL}"`);
    } else this.dialogue.reader.push(opening);

    const asked = new Set<string>();
    for (;;) {
      const { socket, reader } = this.dialogue;
      const packet = decodeStartup(await this.dialogue.read(() => reader.nextPacket(MAX_STARTUP_BYTES)));
      if (packet.kind === 'startup') this.user = packet.parameters.get('user');
      if (packet.kind === 'startup' || packet.kind === 'cancel') return packet;
      if (this.encrypted || asked.has(packet.kind)) throw protocolViolation('encryption was requested twice');
      // Bytes sent before the answer could have been put there by a third party, to pass for encrypted ones.
      if (reader.buffered + socket.readableLength > 0) {
        throw protocolViolation('received unencrypted data after a request for encryption');
      }
      asked.add(packet.kind);
      const agreed = packet.kind === 'ssl' && this.secureContext !== undefined;
      socket.write(agreed ? 'S' : 'N');
      if (agreed) await this.encrypt();
    }
  }

  private async encrypt(): Promise<TLSSocket> {
    const { secureContext } = this;
    const socket = new TLSSocket(this.dialogue.socket, {
      isServer: true,
      secureContext,
      ALPNProtocols: [ALPN_PROTOCOL],
    });
    this.dialogue = new Dialogue(socket);
    await this.dialogue.event('secure');
    return socket;
  }
}
