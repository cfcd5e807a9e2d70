import { readFileSync, statSync } from 'node:fs';

const OPEN_TO_OTHERS = 0o077;
const FIELD = String.raw`((?:\\.|[^:\\])*)`;
const LINE = new RegExp(`^(?!#)${Array(5).fill(FIELD).join(':')}`);

/** The password on the first line that matches `[host, port, database, user]`, by the rules of `~/.pgpass`. */
export function findPassword(file: string, login: readonly string[]): string | undefined {
  let text: string;
  try {
    const status = statSync(file);
    if (!status.isFile() || (process.platform !== 'win32' && status.mode & OPEN_TO_OTHERS)) return undefined;
    text = readFileSync(file, 'utf8');
  } catch {
    // As for libpq, a file that cannot be read holds no password.
    return undefined;
  }
  const unescape = (field = ''): string => field.replace(/\\(.)/g, '$1');
  const match = text
    .split(/\r?\n/)
    .map((line) => LINE.exec(line)?.slice(1))
    .find((fields) => fields && login.every((part, at) => fields[at] === '*' || unescape(fields[at]) === part));
  return match && unescape(match[4]);
}
