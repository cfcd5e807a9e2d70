import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { handOver, serverAccount, writePrivateFile } from '../../src/scratch/account.js';
import { freePort } from '../../src/scratch/server.js';

/** Runs a shell command that serves on a loopback port, in a throwaway folder that holds the given files. */
export async function startDaemon(describe: (port: number) => { command: string; files: Record<string, string[]> }) {
  const [account, port] = [await serverAccount(), await freePort()];
  const folder = await mkdtemp(path.join(tmpdir(), 'pacsql-daemon-'));
  await handOver(folder, account);
  const { command, files } = describe(port);
  for (const [name, lines] of Object.entries(files)) {
    await writePrivateFile(path.join(folder, name), `${lines.join('\n')}\n`, account);
  }
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const child = spawn('/bin/sh', ['-c', command], { cwd: folder, env, stdio: 'ignore', ...account });
  const exited = once(child, 'exit').then(() => rm(folder, { recursive: true }));
  while (!(await accepts(port))) {
    if (child.exitCode !== null) throw new Error(`"${command}" ended with status ${child.exitCode}`);
    await sleep(50);
  }
  return {
    port,
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

async function accepts(port: number) {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
