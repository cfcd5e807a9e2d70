import { execFile } from 'node:child_process';
import { chown, writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';

const run = promisify(execFile);

/** Who runs the server, as `spawn` options. Empty for the current user. */
export type Account = { readonly uid: number; readonly gid: number } | Record<string, never>;

/** PostgreSQL refuses to run as root, so root hands the server to `postgres`, or failing that to `nobody`. */
export async function serverAccount(): Promise<Account> {
  if (process.getuid?.() !== 0) return {};
  return accountNamed('postgres').catch(() => accountNamed('nobody'));
}

async function accountNamed(name: string): Promise<Account> {
  const id = async (flag: string): Promise<number> => Number((await run('id', [flag, name])).stdout);
  return { uid: await id('-u'), gid: await id('-g') };
}

export async function handOver(file: string, account: Account): Promise<void> {
  if ('uid' in account) await chown(file, account.uid, account.gid);
}

export async function writePrivateFile(file: string, text: string, account: Account): Promise<void> {
  await writeFile(file, text, { mode: 0o600 });
  await handOver(file, account);
}
