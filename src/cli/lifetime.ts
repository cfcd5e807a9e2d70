import { type Logger, pino } from 'pino';

/** JSON lines on stderr. */
export function createLogger(level: string): Logger {
  return pino({ level }, pino.destination(2));
}

/** Resolves at the first request to stop. Repeats are ignored: a terminal and npm both pass Ctrl-C on. */
export function stopRequested(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, resolve);
  });
}
