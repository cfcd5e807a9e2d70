import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { freePort } from '../../src/scratch/server.js';

export interface ProxyProcess {
  readonly port: number;
  readonly pid: number;
  /** The most memory that the process has had resident. Linux only, as is `bytesRead`. */
  peakResidentBytes(): number;
  /** All that the process has read so far, from sockets and files. */
  bytesRead(): number;
  stop(): Promise<void>;
}

/** Runs the compiled `pacsql serve`, so that its time and memory are its own. */
export async function spawnProxy(serviceUrl: string, profileDirectory?: string): Promise<ProxyProcess> {
  const port = await freePort();
  const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
  const profiling = profileDirectory ? ['--cpu-prof', `--cpu-prof-dir=${profileDirectory}`] : [];
  const child = spawn(process.execPath, [...profiling, main, 'serve', `--port=${port}`, '--log-level=error'], {
    env: { PACSQL_UPSTREAM: serviceUrl },
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  const stop = await whenListening(child, port);
  const counter = (file: string, name: string): number =>
    Number(new RegExp(`${name}:\\s+(\\d+)`).exec(readFileSync(`/proc/${child.pid}/${file}`, 'utf8'))![1]);
  return {
    port,
    pid: child.pid!,
    peakResidentBytes: () => counter('status', 'VmHWM') * 1024,
    bytesRead: () => counter('io', 'rchar'),
    stop,
  };
}

/** Waits until `child` accepts connections, and returns the way to stop it. */
export async function whenListening(child: ChildProcess, port: number): Promise<() => Promise<void>> {
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  while (!(await accepts(port))) {
    if (child.exitCode !== null) throw new Error(`${child.spawnfile} exited with ${child.exitCode}`);
    await setTimeout(50);
  }
  return async () => {
    child.kill();
    await exited;
  };
}

async function accepts(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
