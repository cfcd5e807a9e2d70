import { BlockList, isIPv6 } from 'node:net';
import type { Duplex } from 'node:stream';
import { MessageReader } from './framing.js';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/** Takes an IP address, not a host name. */
export function isLoopback(address: string): boolean {
  return LOOPBACK.check(address, isIPv6(address) ? 'ipv6' : 'ipv4');
}

const LINGER_MS = 2000;

/** Closes after what has been written is sent, or soon anyway if the peer does not take it. */
export function hangUp(socket: Duplex): void {
  if (socket.destroyed) return;
  const timer = setTimeout(() => socket.destroy(), LINGER_MS).unref();
  socket.once('close', () => clearTimeout(timer));
  // Unread input would turn the close into a reset, which can discard the last error on its way to the peer.
  socket.removeAllListeners('data').resume().end();
}

export class PeerClosed extends Error {
  constructor(cause: unknown) {
    super('the peer closed the connection', { cause });
  }
}

/** Reads a socket one message at a time, as a login does. The socket is paused between reads. */
export class Dialogue {
  readonly reader: MessageReader = new MessageReader();

  constructor(readonly socket: Duplex) {
    // 'close' follows every error, and is where both are dealt with.
    socket.on('error', () => socket.destroy());
  }

  async read<T>(cut: (reader: MessageReader) => T | undefined): Promise<T> {
    for (;;) {
      const piece = cut(this.reader);
      if (piece !== undefined) return piece;
      this.reader.push(await this.chunk());
    }
  }

  async chunk(): Promise<Buffer> {
    const next = this.event<Buffer>('data', () => this.socket.pause());
    this.socket.resume();
    return next;
  }

  /** Rejects if the socket closes first. */
  event<T>(name: string, atOnce?: () => void): Promise<T> {
    const { socket } = this;
    return new Promise((resolve, reject) => {
      const onClose = (): void => reject(new PeerClosed(socket.errored));
      if (socket.destroyed) return onClose();
      socket.once('close', onClose).once(name, (value: T) => {
        socket.off('close', onClose);
        atOnce?.();
        resolve(value);
      });
    });
  }
}
