import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';

// The first line of postmaster.pid is the server's process id; the server removes that file as it exits.
const SCRIPT = `
read -r _
pidfile="$1/data/postmaster.pid"
if read -r pid <"$pidfile" && kill "-$2" "$pid"; then
  tries=0
  while [ -e "$pidfile" ] && [ $((tries += 1)) -le 1200 ]; do sleep 0.05; done
fi
[ "$3" = keep ] || rm -rf "$1" || { sleep 2; rm -rf "$1"; }
`;

/**
 * Starts a shell that waits on a pipe from this process, then stops the server under `directory` and, unless `keep`,
 * removes it. The pipe closes however this process ends, SIGKILL included, so no signal handler is needed.
 * The returned function cleans up now.
 */
export function startReaper(directory: string, keep: boolean): () => Promise<void> {
  const ending = keep ? ['INT', 'keep'] : ['QUIT', 'remove'];
  const reaper = spawn('/bin/sh', ['-c', SCRIPT, 'pacsql-reaper', directory, ...ending], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const finished = once(reaper, 'exit');
  reaper.unref();
  (reaper.stdin as Socket).unref();
  return async () => {
    reaper.ref();
    reaper.stdin.destroy();
    await finished;
  };
}
