import { spawnSync } from 'node:child_process';

const PYTHON = '"${PACSQL_TEST_PYTHON:-/usr/bin/python3}"';
const pythonHas = (...modules: string[]) =>
  `${PYTHON} -c 'import sys, importlib.util as u; assert all(map(u.find_spec, sys.argv[1:]))' ${modules.join(' ')}`;

/** Test files that drive programs which `npm ci` does not install, and a shell command that finds each. */
const NEEDS = [
  {
    program: 'psql',
    probe: 'command -v psql',
    files: ['clients/psql', 'clients/single-byte', 'admin/export', 'proxy/tls', 'demo/demo', 'release/questions'],
  },
  // A server's own pg_dump is needed, and the embedded one comes without.
  {
    program: 'pg_dump',
    probe: 'command -v pg_dump && [ "$PACSQL_PG_BIN" != embedded ]',
    files: ['admin/releases', 'admin/service-password', 'ddl/drift', 'release/restore', 'proxy/outages'],
  },
  { program: 'PgBouncer', probe: 'PATH=$PATH:/usr/sbin command -v pgbouncer', files: ['scale/pooler'] },
  { program: 'slapd', probe: 'command -v slapd || [ -x /usr/sbin/slapd ]', files: ['managed/sign-on'] },
  { program: 'psycopg', probe: pythonHas('psycopg'), files: ['clients/psycopg'] },
  { program: 'asyncpg', probe: pythonHas('asyncpg'), files: ['clients/asyncpg'] },
  {
    program: 'SQLAlchemy and pandas',
    probe: pythonHas('sqlalchemy', 'pandas', 'psycopg2'),
    files: ['clients/sqlalchemy'],
  },
  {
    program: 'a JDK and pgjdbc',
    probe: 'command -v javac && [ -f "${PACSQL_TEST_JDBC_JAR:-/usr/share/java/postgresql.jar}" ]',
    files: ['clients/pgjdbc'],
  },
  {
    program: 'Chromium',
    probe: 'command -v chromium || command -v chromium-browser || command -v google-chrome',
    files: ['console/browser', 'console/deployed'],
  },
  { program: 'Firefox', probe: 'command -v firefox-esr || command -v firefox', files: ['console/deployed'] },
  { program: 'nginx', probe: 'PATH=$PATH:/usr/sbin command -v nginx', files: ['console/deployed'] },
];

/** Names and returns the test files that cannot run on this machine. In CI there are none: they fail instead. */
export function filesLeftOut(): string[] {
  if (process.env.CI) return [];
  return NEEDS.filter(({ probe }) => spawnSync('/bin/sh', ['-c', probe]).status !== 0).flatMap(({ program, files }) => {
    const paths = files.map((file) => `test/${file}.test.ts`);
    console.warn(`Left out for want of ${program}: ${paths.join(', ')}`);
    return paths;
  });
}
