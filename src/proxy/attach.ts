import type { Logger } from 'pino';
import { encodeError } from '../wire/backend.js';
import { hangUp, type Dialogue } from '../wire/socket.js';
import { toRefusal } from './errors.js';
import type { Login } from './login.js';
import type { Services } from './services.js';
import { Session } from './session.js';
import { Transcoder } from './transcoder.js';

/** Runs a session between two sockets. Each is read only as fast as the other takes what it is given. */
export function attach(dialogue: Dialogue, login: Login, services: Services, logger: Logger): Session {
  const { socket: client } = dialogue;
  const { socket: upstream } = login.upstream;
  let cancelled = Promise.resolve();

  function regulate(): void {
    const stopClient = upstream.writableNeedDrain || session.congested;
    if (stopClient !== client.isPaused()) client[stopClient ? 'pause' : 'resume']();
    const stopUpstream = client.writableNeedDrain;
    if (stopUpstream !== upstream.isPaused()) upstream[stopUpstream ? 'pause' : 'resume']();
  }

  const transcoder = login.encoding && new Transcoder(login.encoding, dialogue.reader, services.limits.messageBytes);

  /** What cannot be transcoded ends the session, since Postgres has not failed and would go on. */
  function relay(direction: 'inward' | 'outward', bytes: Buffer, to: (bytes: Buffer) => unknown): void {
    if (!transcoder) return void to(bytes);
    client.cork();
    try {
      for (const converted of transcoder[direction](bytes)) to(converted);
    } catch (error) {
      if (client.writable)
        client.write(encodeError(toRefusal(error, { logger, counters: services.counters }), 'FATAL'));
      hangUp(client);
      // The session may be in the middle of the write that failed.
      queueMicrotask(() => session.end());
    } finally {
      client.uncork();
    }
  }
  const toClient = (bytes: Buffer): void => relay('outward', bytes, (out) => client.writable && client.write(out));
  const fromClient = (bytes: Buffer): void => relay('inward', bytes, (request) => session.fromClient(request));

  const session: Session = new Session(
    {
      toClient,
      toUpstream: (bytes) => upstream.writable && upstream.write(bytes),
      cancelUpstream: () => (cancelled = login.upstream.cancel()),
      onProgress: regulate,
      onEnd() {
        hangUp(client);
        // A pooler passes a cancel on only while the connection that it is for is open.
        void cancelled.then(() => hangUp(upstream));
      },
    },
    services,
    {
      role: login.role,
      logger,
      fromClient: transcoder ? undefined : dialogue.reader,
      fromUpstream: login.upstream.reader,
    },
  );

  client.on('data', (chunk: Buffer) => {
    fromClient(chunk);
    regulate();
  });
  upstream.on('data', (chunk: Buffer) => {
    session.fromUpstream(chunk);
    regulate();
  });
  client
    .on('drain', regulate)
    .on('end', () => session.end())
    .on('close', () => session.end());
  upstream.on('drain', regulate).on('close', () => session.upstreamClosed());

  toClient(login.welcome);
  if (client.destroyed || client.readableEnded) session.end();
  else if (upstream.destroyed) session.upstreamClosed();
  else fromClient(Buffer.alloc(0));
  regulate();
  return session;
}
