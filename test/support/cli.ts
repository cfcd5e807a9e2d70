import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, vi } from 'vitest';

/** Starts `pacsql` from source, with none of the caller's PACSQL_ variables but the choice of binaries. */
export function startCli(args: readonly string[], env: Record<string, string> = {}) {
  const { PATH, PACSQL_PG_BIN } = process.env;
  const child = spawn(process.execPath, ['--import=tsx', 'src/cli/main.ts', ...args], {
    env: { PATH, PACSQL_PG_BIN, ...env },
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (output.stdout += chunk));
  child.stderr.on('data', (chunk) => (output.stderr += chunk));
  const finished = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }));
  return {
    finished,
    stopReading: () => child.stdout.destroy(),
    /** Waits for `pattern` on either stream, and gives all that was written. */
    async printed(pattern: RegExp) {
      const text = () => output.stdout + output.stderr;
      await vi.waitUntil(() => pattern.test(text()) || child.exitCode !== null, 100_000);
      expect(text()).toMatch(pattern);
      return text();
    },
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return finished;
    },
  };
}

export const runCli = (args: readonly string[], env?: Record<string, string>) => startCli(args, env).finished;
