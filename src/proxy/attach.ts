import type { Logger } from 'pino';
import { hangUp, type Dialogue } from '../wire/socket.js';
import type { Login } from './login.js';
import type { Services } from './services.js';
import { Session } from './session.js';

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

  const session: Session = new Session(
    {
      toClient: (bytes) => client.writable && client.write(bytes),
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
    { role: login.role, logger, fromClient: dialogue.reader, fromUpstream: login.upstream.reader },
  );

  client.on('data', (chunk: Buffer) => {
    session.fromClient(chunk);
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

  client.write(login.welcome);
  if (client.destroyed || client.readableEnded) session.end();
  else if (upstream.destroyed) session.upstreamClosed();
  else session.fromClient(Buffer.alloc(0));
  regulate();
  return session;
}
