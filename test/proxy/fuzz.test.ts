import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { serialize } from 'pg-protocol';
import { expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../src/proxy/limits.js';
import { startProxy } from '../../src/proxy/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { MessageReader } from '../../src/wire/framing.js';
import { parseTarget } from '../../src/wire/target.js';
import { BY_TOWN, OLDER_THAN, REFUSED, eventually, useStack } from './fixture.js';
import * as wire from './wire-client.js';

const INPUTS = Number(process.env.PACSQL_FUZZ_INPUTS ?? 600);
const SEED = Number(process.env.PACSQL_FUZZ_SEED ?? 1);
const context = useStack();

/** Overwrites, inserts or drops a few bytes. */
function damaged(sound: fc.Arbitrary<Buffer[]>) {
  const byte = fc.oneof(fc.constantFrom(0, 1, 4, 127, 128, 255), fc.nat(255));
  const edit = fc.record({
    at: fc.noBias(fc.nat()),
    drop: fc.nat(2),
    insert: fc.array(byte, { maxLength: 2 }),
    inPlace: fc.boolean(),
  });
  return fc.tuple(sound, fc.array(edit, { minLength: 1, maxLength: 2 })).map(([messages, edits]) => {
    const bytes = [...Buffer.concat(messages)];
    for (const { at, drop, insert, inPlace } of edits)
      bytes.splice(at % (bytes.length || 1), inPlace ? insert.length : drop, ...insert);
    return Buffer.from(bytes);
  });
}

const traffic = fc.array(
  fc.constantFrom(
    ...[BY_TOWN, REFUSED, 'TABLE towns', 'BEGIN', 'SET pac_mi = 1/256; SHOW PRIVACY', ''].map(wire.query),
    ...[wire.run(OLDER_THAN, ['30']), wire.run('SELECT $1::int', ['1']), wire.parse(BY_TOWN, 's')],
    ...[wire.bind({ statement: 's', portal: 'p', formats: [1] }), wire.execute('p', 1), wire.describeStatement('s')],
    ...[wire.closeStatement('s'), wire.closePortal('p'), wire.sync, wire.flush, serialize.copyData(Buffer.from('1'))],
  ),
  { minLength: 1, maxLength: 5 },
);

/** Whether the bytes stop in the middle of a message. Otherwise it is for the proxy to close the connection. */
function needsMore(bytes: Buffer) {
  const reader = new MessageReader();
  reader.push(bytes);
  try {
    let last;
    for (let next; (next = reader.next(DEFAULT_LIMITS.messageBytes));) last = next;
    return !last?.equals(serialize.end());
  } catch {
    return false;
  }
}

test(`${INPUTS} damaged inputs cause no crash, hang, internal error or leaked connection`, { timeout: 0 }, async () => {
  const proxy = await startProxy({ upstream: context.stack.serviceUrl, port: 0 });
  const { user, password } = await context.stack.database.createLogin('fuzzed', 'IN ROLE pacsql_analyst');
  const url = changeUrl(context.stack.analystUrl, { port: proxy.port, user, password });
  const opening = fc.subarray(
    [
      serialize.requestSsl(),
      wire.cancelPacket({ processId: 1, secret: Buffer.alloc(4) }),
      wire.startupPacket({ user, database: parseTarget(url).database, options: '-c pac_mi=0.001', '_pq_.x': '' }, 2),
      serialize.sendSASLInitialResponseMessage('SCRAM-SHA-256', 'n,,n=,r=abcdefgh'),
    ],
    { minLength: 1 },
  );
  const input = fc.oneof(
    { weight: 5, arbitrary: fc.record({ loggedIn: fc.constant(false), bytes: damaged(opening) }) },
    { weight: 1, arbitrary: fc.record({ loggedIn: fc.constant(true), bytes: damaged(traffic) }) },
  );

  const hangs: string[] = [];
  const inputs = fc.sample(input, { seed: SEED, numRuns: INPUTS }).values();
  async function work() {
    for (const { loggedIn, bytes } of inputs) {
      const client = loggedIn ? await wire.WireClient.connect(url) : wire.WireClient.open(proxy.port);
      const watchdog = setTimeout(() => (hangs.push(bytes.toString('hex')), client.close()), 60_000);
      const sent = Buffer.concat([bytes, serialize.end()]);
      const { socket } = client.dialogue;
      const closed = new Promise((resolve) => socket.once('close', resolve));
      socket.resume().write(sent);
      // The proxy is given a moment to act before the client leaves it waiting for bytes that never come.
      if (!loggedIn || needsMore(sent)) void Promise.race([closed, sleep(20)]).then(() => socket.end());
      await closed;
      clearTimeout(watchdog);
      client.close();
    }
  }
  await Promise.all(Array.from({ length: 8 }, work));

  expect(hangs).toEqual([]);
  await eventually(() => proxy.stats()).toMatchObject({
    internalErrors: 0,
    connections: { open: 0 },
    servicePool: { busy: 0 },
  });
  const backends = () => context.stack.direct.query('SELECT FROM pg_stat_activity WHERE usename = $1', [user]);
  await eventually(async () => (await backends()).rowCount).toBe(0);
  expect(proxy.stats().statements.private).toBeGreaterThan(0);
  expect(await (await context.connect(url)).ask(wire.query('TABLE towns'))).toContain('Complete SELECT 3');
  await proxy.close();
});
