import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { serialize } from 'pg-protocol';
import { connect } from '../src/scratch/connect.js';
import type { ScratchServer } from '../src/scratch/server.js';
import { UpstreamConnection } from '../src/wire/connection.js';
import { passwordAuthenticator } from '../src/wire/password.js';
import { parseTarget } from '../src/wire/target.js';
import { members, type Dataset } from './harness/datasets.js';
import { atMost, megabytes, times, type Line } from './harness/report.js';
import type { Site } from './harness/site.js';

export interface Trial {
  readonly site: Site;
  readonly server: ScratchServer;
  readonly clients: number;
  readonly seconds: number;
  readonly megabytes: number;
  readonly tables: number;
  readonly only: string;
}

const people = members(2000);
export const DATASET: Dataset = {
  ...people,
  policy: `${people.policy}; CREATE TABLE IF NOT EXISTS numbers AS SELECT generate_series(1, 1000) AS n;
    GRANT SELECT ON numbers TO pacsql_analyst`,
};

export const BY_PLAN = 'SELECT plan, count(*), sum(spent) FROM members GROUP BY 1';
const MEAN_PAUSE_MS = 250;
const STATEMENTS_PER_CONNECTION = 200;
const READ_BYTES_PER_MS = 20_000;

function expect(holds: boolean, what: string): void {
  if (!holds) throw new Error(`expected ${what}`);
}

const rows = (result: pg.QueryResult | undefined, count: number): void =>
  expect(result?.rowCount === count, `${count} rows`);

const outcomeOf = (query: Promise<unknown>): Promise<string> =>
  query.then(
    () => 'an answer',
    (error: pg.DatabaseError) => `${error.code}: ${error.message}`,
  );

const WORK: readonly ((client: pg.Client, n: number) => Promise<void>)[] = [
  async (client, n) => rows(await client.query(`SELECT n FROM numbers WHERE n <= ${n}`), n),
  async (client, n) =>
    rows(await client.query({ name: 'n', text: 'SELECT n FROM numbers WHERE n = $1', values: [n] }), 1),
  // No two are alike, so that the caches of statements fill and turn over.
  async (client) => rows(await client.query(`SELECT '${randomInt(2 ** 40)}'`), 1),
  async (client) => rows(await client.query(`SELECT relname, reltuples FROM pg_class WHERE relname = 'members'`), 1),
  async (client) => rows(await client.query(BY_PLAN), 2),
  async (client, n) => rows(await client.query('SELECT avg(spent) FROM members WHERE spent > $1', [n % 100]), 1),
  async (client) => {
    const results = await client.query(`BEGIN; DECLARE c CURSOR FOR ${BY_PLAN}; FETCH ALL c; COMMIT`);
    rows((results as unknown as pg.QueryResult[])[2], 2);
  },
  async (client) => expect((await outcomeOf(client.query('TABLE members'))).startsWith('42501'), 'a refusal'),
];

/** Many analysts pause, ask one of every kind of thing at random, and now and then reconnect. */
export async function mixedWork({ site, clients, seconds }: Trial): Promise<Line[]> {
  const { url } = await site.analyst();
  await site.admin.query(`ALTER ROLE ${parseTarget(url).user} SET PRIVACY BUDGET 1000000`);
  const deadline = Date.now() + seconds * 1000;
  const errors: string[] = [];
  let done = 0;

  async function visit(): Promise<void> {
    const client = await connect(url, { options: '-c privacy_answer_ttl=0' });
    try {
      for (let left = randomInt(2 * STATEMENTS_PER_CONNECTION); left > 0 && Date.now() < deadline; left--) {
        await WORK[randomInt(WORK.length)]!(client, randomInt(1, 1001));
        done++;
        await sleep(randomInt(2 * MEAN_PAUSE_MS));
      }
    } finally {
      await client.end();
    }
  }
  const analysts = Array.from({ length: clients }, async () => {
    while (Date.now() < deadline && errors.length < 100)
      await visit().catch((error: Error) => errors.push(error.message));
  });
  const peaks: number[] = [];
  while (peaks.length < 5) peaks.push(await sleep(seconds * 200).then(() => site.proxy.peakResidentBytes()));
  await Promise.all(analysts);

  for (const message of new Set(errors)) console.error(message);
  return [
    { work: `requests by ${clients} clients in ${seconds} s`, figure: String(done) },
    { work: 'errors', ...atMost(errors.length, 0, String) },
    { work: 'peak resident after each fifth', figure: peaks.map(megabytes).join(', ') },
    { work: 'growth over the last three fifths', ...atMost(peaks[4]! / peaks[1]!, 1.1, times) },
  ];
}

/** Postgres could send the result many times faster than this client takes it. */
export async function slowReader({ site, megabytes: size }: Trial): Promise<Line[]> {
  const target = parseTarget((await site.analyst()).url);
  const authenticator = passwordAuthenticator(target.user, target.password);
  const signal = AbortSignal.timeout(10_000);
  const { socket } = await UpstreamConnection.open(target, { user: target.user, settings: {}, authenticator, signal });
  socket.write(serialize.query(`SELECT repeat('x', 1000), generate_series(1, ${size * 1000})`));
  socket.write(serialize.end());
  const start = performance.now();
  let received = 0;
  for await (const chunk of socket) {
    received += (chunk as Buffer).length;
    const ahead = start + received / READ_BYTES_PER_MS - performance.now();
    if (ahead > 0) await sleep(ahead);
  }
  expect(received >= size * 1e6, 'the whole result');
  return [
    { work: `received at ${megabytes(READ_BYTES_PER_MS * 1000)}/s`, figure: megabytes(received) },
    { work: 'peak resident', ...atMost(site.proxy.peakResidentBytes(), 200e6, megabytes) },
  ];
}

/** Upstream dies under one public and one private query, and is started again. */
export async function killUpstream({ site, server }: Trial): Promise<Line[]> {
  const analyst = await site.analyst();
  await site.plain.query('BEGIN; LOCK members');
  const running = [site.admin.query('SELECT pg_sleep(600)'), analyst.client.query(BY_PLAN)].map(outcomeOf);
  await sleep(1000);
  await server.kill();
  const outcomes = await Promise.all(running);
  await server.restart();
  const client = await connect(analyst.url);
  const afterwards = await outcomeOf(client.query(BY_PLAN));
  await client.end();
  return [
    ...outcomes.map((figure, index) => ({
      work: ['the public query', 'the private query'][index]!,
      figure,
      target: { text: 'a connection error', met: figure.startsWith('08006') },
    })),
    {
      work: 'the next private query',
      figure: afterwards,
      target: { text: 'an answer', met: afterwards === 'an answer' },
    },
  ];
}
