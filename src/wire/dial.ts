import { connect as connectTcp, isIP, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { checkServerIdentity, connect as connectTls } from 'node:tls';
import { serialize } from 'pg-protocol';
import { Refusal } from '../sql/refusal.js';
import { ALPN_PROTOCOL, ConnectionState, protocolViolation } from './protocol.js';
import { Dialogue, PeerClosed } from './socket.js';
import type { Target } from './target.js';
import type { TlsOptions } from './tls-options.js';

/** Opens a connection, ready for a startup or cancel packet. With `tls` it is encrypted, if the server offers that. */
export async function openSocket(target: Target, tls: TlsOptions | undefined, signal: AbortSignal): Promise<Dialogue> {
  const { address = target.host, port, keepAliveMs } = target;
  const keepAlive = { keepAlive: keepAliveMs !== undefined, keepAliveInitialDelay: keepAliveMs };
  const socket = address.startsWith('/')
    ? connectTcp({ path: `${address}/.s.PGSQL.${port}` })
    : connectTcp({ host: address, port, noDelay: true, ...keepAlive });
  const plain = new Dialogue(socket);
  return guarded(socket, signal, async () => {
    await plain.event('connect');
    if (!tls || !(tls.direct || (await offersTls(plain, tls.use === 'require')))) return plain;
    return encrypt(socket, target.host, tls);
  });
}

async function offersTls(dialogue: Dialogue, required: boolean): Promise<boolean> {
  dialogue.socket.write(serialize.requestSsl());
  // Anything after the one letter came in the clear, and must not pass for part of the encrypted stream.
  const answer = (await dialogue.chunk()).toString('latin1');
  if (answer === 'S') return true;
  if (answer !== 'N') throw protocolViolation('the database server gave an invalid answer to a request for TLS');
  if (required) throw unreachableServer('It does not offer TLS, which sslmode requires.');
  return false;
}

async function encrypt(socket: Socket, host: string, tls: TlsOptions): Promise<Dialogue> {
  const secure = connectTls({
    socket,
    secureContext: tls.context,
    servername: tls.sendsName && !isIP(host) ? host : undefined,
    ALPNProtocols: [ALPN_PROTOCOL],
    rejectUnauthorized: tls.verify !== 'nothing',
    checkServerIdentity: (_, certificate) =>
      tls.verify === 'host' ? checkServerIdentity(host, certificate) : undefined,
  });
  const dialogue = new Dialogue(secure);
  await dialogue.event('secureConnect').catch((error: unknown) => {
    if (!secure.authorizationError || tls.verify === 'nothing') throw error;
    throw new Refusal("cannot verify the database server's certificate", {
      sqlstate: ConnectionState.failure,
      detail: `The check failed with ${String(secure.authorizationError)}.`,
      hint: 'Check sslrootcert, and that the host in the URL is one that the certificate names.',
    });
  });
  if (tls.direct && secure.alpnProtocol !== ALPN_PROTOCOL) throw unreachableServer('It does not speak direct TLS.');
  return dialogue;
}

export function unreachableServer(detail: string, hint?: string): Refusal {
  return new Refusal('cannot connect to the database server', { sqlstate: ConnectionState.failure, detail, hint });
}

/** Runs a step of connecting. The socket is destroyed if the step fails or `signal` aborts meanwhile. */
export async function guarded<T>(socket: Duplex, signal: AbortSignal, step: () => Promise<T>): Promise<T> {
  const abort = (): void => void socket.destroy();
  signal.addEventListener('abort', abort);
  if (signal.aborted) abort();
  try {
    return await step();
  } catch (error) {
    socket.destroy();
    if (!(error instanceof PeerClosed)) throw error;
    // The code says what went wrong without telling a stranger the server's address.
    const code = (error.cause as NodeJS.ErrnoException | null)?.code;
    if (code === 'ENOTFOUND') throw unreachableServer('Its name is unknown (ENOTFOUND).', 'Check the host name.');
    throw unreachableServer(signal.aborted ? 'It did not answer in time.' : `The connection ended (${code ?? 'EOF'}).`);
  } finally {
    signal.removeEventListener('abort', abort);
  }
}
