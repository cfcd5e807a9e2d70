import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { DEFAULT_LIMITS } from '../proxy/limits.js';
import { forgetConnectionVariables } from '../wire/options.js';
import { flag, listFlag, logLevelFlag, portFlag, switchFlag, urlFlag, wholeNumber } from './flags.js';

const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<string, string>;

const print = (text: string): void => console.log(text.trimEnd());
const dbaUrl = (): Option => urlFlag('--upstream', "the DBA's login, straight to PostgreSQL").makeOptionMandatory();

interface Upstream {
  readonly upstream: string;
}

/** Each command imports its code when it runs, which keeps `--help` quick. */
export function createProgram(): Command {
  const program = new Command('pacsql').description(description!).version(version!);
  program.showHelpAfterError('(add --help for usage)');

  define(program, 'demo', 'try pacsql on a sample shop in a throwaway PostgreSQL', [
    portFlag('--port', 'port of the proxy (default: 6432 if free)'),
    portFlag('--http-port', 'port of the web console (default: 8432 if free)'),
    flag('--customers <n>', 'size of the shop (default: 120000)').argParser(wholeNumber(1000, 5_000_000)),
    flag('--pg-bin <folder>', "folder with PostgreSQL's initdb, or the word embedded"),
    logLevelFlag('error'),
  ]).action(async (flags) => (await import('./demo.js')).demo(flags));

  define(program, 'init', 'install pacsql in a database and print the service URL; safe to repeat', [
    dbaUrl(),
    switchFlag('--rotate-password', 'give the service login a new password'),
    flag('--service-password <password>', 'give it this password; better set in the environment'),
  ]).action(async ({ upstream, ...options }: Upstream & { rotatePassword?: boolean; servicePassword?: string }) => {
    const { install } = await import('../ddl/install.js');
    print((await install(upstream, { ...options, warn: console.error })).serviceUrl);
  });

  define(program, 'suggest', 'print privacy DDL for review, worked out from keys and foreign keys, or from the log', [
    dbaUrl(),
    listFlag('--unit <table>', 'the table that holds the people, or table(key)'),
    switchFlag('--views', 'draft the views that would have answered what analysts paid for'),
  ]).action(async ({ upstream, unit, views }: Upstream & { unit?: string[]; views?: boolean }, command: Command) => {
    if (views) return print(await (await import('../admin/suggest-views.js')).suggestViews(upstream));
    if (!unit) return command.error("error: required option '--unit <table>' not specified");
    const { suggest } = await import('../admin/suggest.js');
    print(await suggest(upstream, { units: unit }));
  });

  define(program, 'serve', 'run the proxy', serveFlags()).action(async (flags) =>
    (await import('./serve.js')).serve(flags),
  );

  define(program, 'check', 'find what would undo the protection; exits with 1 on a leak', [
    dbaUrl(),
    listFlag('--proxy-host <address>', 'an address or range that proxies connect from'),
  ]).action(async ({ upstream, proxyHost }: Upstream & { proxyHost?: string[] }) => {
    const { check, formatFindings } = await import('../admin/check.js');
    const findings = await check(upstream, { proxyHosts: proxyHost });
    print(formatFindings(findings));
    if (findings.some((finding) => finding.severity === 'leak')) process.exitCode = 1;
  });

  const policy = program.command('policy').description('work with the stored policy');
  define(policy, 'export', 'print the policy as DDL that psql can replay through the proxy', [dbaUrl()]).action(
    async ({ upstream }: Upstream) => print(await (await import('../admin/export.js')).exportPolicy(upstream)),
  );

  define(program, 'audit', 'run membership tests against a throwaway database; exits with 1 if a bound is broken', [
    switchFlag('--short', 'fewer trials'),
    switchFlag('--clipping', 'off shows the leaks that the guards stop').default(true, 'on'),
    new Option('--no-clipping', 'the same as --clipping off'),
    flag('--only <text>', 'only the tests whose name contains this'),
    flag('--trials <n>', 'trials for each side of a test').argParser(wholeNumber(10, 1_000_000)),
  ]).action(async (flags) => {
    const { audit } = await import('../audit/audit.js');
    forgetConnectionVariables();
    if (!(await audit({ ...flags, print: console.log })).passed) process.exitCode = 1;
  });

  define(program, 'uninstall', 'remove the policy, budgets, audit log and releases from a database', [
    dbaUrl(),
    switchFlag('--yes', 'confirm that they may be deleted'),
  ]).action(async ({ upstream, yes }: Upstream & { yes?: boolean }) => {
    if (!yes) throw new Error('this deletes the policy, budgets, audit log and releases. Add --yes to go ahead');
    print((await (await import('../admin/uninstall.js')).uninstall(upstream)).join('\n'));
  });

  return program;
}

function serveFlags(): Option[] {
  const limit = (syntax: string, about: string, most: number, usual: number): Option =>
    flag(syntax, about).argParser(wholeNumber(1, most)).default(usual);
  return [
    urlFlag('--upstream', 'the service URL that init printed').makeOptionMandatory(),
    urlFlag('--replica', 'the service URL with the host of a read replica, to measure there'),
    flag('--host <address>', 'address to listen on').default('127.0.0.1'),
    portFlag('--port', 'port to listen on; 0 for any').default(6432),
    flag('--tls-cert <file>', 'PEM certificate chain shown to clients'),
    flag('--tls-key <file>', 'PEM private key for it'),
    switchFlag('--allow-plaintext', 'listen beyond loopback without TLS'),
    portFlag('--http-port', 'also serve the web console, HTTP API, health checks and metrics'),
    flag('--http-host <address>', 'address for --http-port').default('127.0.0.1'),
    listFlag('--http-allowed-host <name>', 'a host name by which browsers reach the console'),
    flag(
      '--max-connections <n>',
      "most clients at once (default: leave others half of the server's connections)",
    ).argParser(wholeNumber(1, 100_000)),
    limit('--pool-size <n>', 'most private queries measured at once', 1000, DEFAULT_LIMITS.servicePool),
    limit('--work-mem-mb <n>', "PostgreSQL's work_mem for each of them", 1_000_000, DEFAULT_LIMITS.workMemMb),
    limit('--query-ms <n>', "most time for an analyst's private query", 86_400_000, DEFAULT_LIMITS.queryMs),
    limit('--temp-file-mb <n>', 'most temporary space for one', 2_000_000, DEFAULT_LIMITS.tempFileMb),
    limit('--login-ms <n>', 'time a client has to log in', 3_600_000, DEFAULT_LIMITS.loginMs),
    limit('--shutdown-ms <n>', 'time running work has to finish at shutdown', 3_600_000, DEFAULT_LIMITS.shutdownMs),
    logLevelFlag('info'),
  ];
}

function define(parent: Command, name: string, about: string, options: readonly Option[]): Command {
  const command = parent.command(name).description(about);
  for (const option of options) command.addOption(option);
  return command;
}
