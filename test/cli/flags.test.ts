import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { afterEach, expect, test, vi } from 'vitest';
import { describeFailure } from '../../src/cli/failure.js';
import { createProgram } from '../../src/cli/program.js';
import { Refusal } from '../../src/sql/refusal.js';

const UPSTREAM = ['--upstream', 'postgres://service@127.0.0.1/shop'];
const commandsOf = (parent: Command): Command[] => parent.commands.flatMap((each) => [each, ...commandsOf(each)]);

/** The flags that a command would run with. */
function parse(args: string[], env: Record<string, string> = {}) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const program = createProgram();
  let flags: Record<string, unknown> = {};
  for (const command of commandsOf(program)) {
    command.exitOverride().configureOutput({ writeErr: () => {} });
    command.action((given) => void (flags = given));
  }
  program.parse(args, { from: 'user' });
  return flags;
}

afterEach(() => void vi.unstubAllEnvs());

test('serve listens on loopback, without HTTP, by default', () => {
  const flags = parse(['serve', ...UPSTREAM]);
  expect(flags).toMatchObject({ host: '127.0.0.1', port: 6432, httpHost: '127.0.0.1' });
  expect([flags.httpPort, flags.allowPlaintext]).toEqual([undefined, undefined]);
});

test('a flag beats its variable, which beats the default', () => {
  const env = { PACSQL_UPSTREAM: UPSTREAM[1]!, PACSQL_PORT: '1', PACSQL_HTTP_PORT: '2' };
  expect(parse(['serve', '--port=3'], env)).toMatchObject({ upstream: UPSTREAM[1], port: 3, httpPort: 2 });
});

test.each([
  ['false', false],
  ['0', false],
  ['', false],
  ['OFF', false],
  ['on', true],
  ['1', true],
])('PACSQL_ALLOW_PLAINTEXT=%s means %s', (text, meaning) => {
  expect(parse(['serve', ...UPSTREAM], { PACSQL_ALLOW_PLAINTEXT: text }).allowPlaintext).toBe(meaning);
});

test('switches need no value', () => {
  expect(parse(['serve', '--allow-plaintext', ...UPSTREAM]).allowPlaintext).toBe(true);
  expect(parse(['audit', '--short'])).toEqual({ short: true, clipping: true });
  expect(parse(['audit', '--no-clipping'])).toEqual({ clipping: false });
  expect(parse(['audit'], { PACSQL_CLIPPING: 'off' })).toEqual({ clipping: false });
});

test('lists add up, and keep commas inside quoted names and keys', () => {
  const { unit } = parse(['suggest', ...UPSTREAM, '--unit', 'a, s."b,c"', '--unit=d(e, f)']);
  expect(unit).toEqual(['a', 's."b,c"', 'd(e, f)']);
});

test.each(['--port=65536', '--port=1e3', '--port=', '--pool-size=0', '--log-level=loud', '--allow-plaintext=maybe'])(
  'refuses %s',
  (flag) => expect(() => parse(['serve', ...UPSTREAM, flag])).toThrow(/is invalid/),
);

test('a bad URL is refused without being repeated', () => {
  expect(() => parse(['init', '--upstream', 'mysql://dba:secret@db'])).toThrow(/^--upstream must be a URL(?!.*secret)/);
});

test.each(['se/cret', 's@e/cret', '12#secret', 's@e?cret', 'se%cret'])('the raw password %s is refused', (password) => {
  const withPassword = (text: string) => parse(['init', `--upstream=postgres://dba:${text}@127.0.0.1/shop`]);
  expect(() => withPassword(password)).toThrow(/^the URL in --upstream has a character that must be percent-encoded$/);
  expect(withPassword(encodeURIComponent(password)).upstream).toContain(encodeURIComponent(password));
});

test.each(['postgres://dba:p@ss@127.0.0.1/shop', 'postgres:///shop?host=/run&user=a@b', 'postgres://dba@/shop'])(
  'takes %s, which has one reading',
  (url) => expect(parse(['init', '--upstream', url]).upstream).toBe(url),
);

test('every flag has a variable, and is in the manual', () => {
  const manual = readFileSync('docs/cli.md', 'utf8');
  for (const option of commandsOf(createProgram()).flatMap((command) => command.options)) {
    expect(manual).toContain(`\`${option.long}`);
    if (!option.negate) expect(option.envVar).toMatch(/^PACSQL_[A-Z_]+$/);
  }
});

test('failures read like psql errors', () => {
  const refusal = new Refusal('no', { sqlstate: '42501', detail: 'Why.', hint: 'How.' });
  expect(describeFailure(refusal)).toBe('error: no\ndetail: Why.\nhint: How.\n');
  const unreachable = new AggregateError([Object.assign(new Error('refused'), { code: 'ECONNREFUSED' })]);
  expect(describeFailure(unreachable)).toMatch(/^error: refused\nhint: Check that PostgreSQL is running/);
});
