import { pino } from 'pino';
import { serialize } from 'pg-protocol';
import { beforeAll, expect, test, vi } from 'vitest';
import type { Catalog, Role } from '../../src/catalog/model.js';
import { newCounters } from '../../src/proxy/counters.js';
import { DEFAULT_LIMITS } from '../../src/proxy/limits.js';
import { Readings } from '../../src/proxy/readings.js';
import type { Services } from '../../src/proxy/services.js';
import { Session } from '../../src/proxy/session.js';
import { loadParser } from '../../src/sql/parse.js';
import { Refusal } from '../../src/sql/refusal.js';
import { encodeCommandComplete, encodeError } from '../../src/wire/backend.js';
import { message, uint16, uint32 } from '../../src/wire/fields.js';
import { Backend } from '../../src/wire/protocol.js';
import { parse, query, run, summarise, sync } from './wire-client.js';

beforeAll(() => loadParser());

const role: Role = { name: 'dba', admin: true, revocations: [], defaults: new Map() };
const catalog = { serverEncoding: 'UTF8', roles: new Map([[role.name, role]]) } as unknown as Catalog;
const ready = (status: string) => message(Backend.readyForQuery, [Buffer.from(status)]);

/** A session with no socket: the test plays both the client and Postgres. */
function openSession(cache: Partial<Services['catalog']> = {}) {
  const [toClient, toUpstream, log] = [[] as Buffer[], [] as Buffer[], [] as string[]];
  const logger = pino({ level: 'debug' }, { write: (line) => log.push(line) });
  const onEnd = vi.fn();
  const workers = { run: vi.fn() };
  const engine = { prepare: vi.fn() };
  const session = new Session(
    {
      toClient: (bytes) => toClient.push(bytes),
      toUpstream: (bytes) => toUpstream.push(bytes),
      cancelUpstream: () => Promise.resolve(),
      onProgress: () => undefined,
      onEnd,
    },
    {
      catalog: {
        current: catalog,
        holds: () => true,
        invalidate: () => undefined,
        fresh: async () => catalog,
        freshFor: async () => catalog,
        ...cache,
      },
      readings: new Readings(() => undefined, workers),
      workers,
      engines: { private: engine, release: engine },
      serverEncoding: 'UTF8',
      limits: DEFAULT_LIMITS,
      counters: newCounters(),
      logger,
    },
    { role, logger },
  );
  return { session, toClient, toUpstream, log, onEnd };
}

test('public traffic goes on at once, byte for byte, in one write each way', () => {
  const { session, toClient, toUpstream } = openSession();
  const batch = Buffer.concat([run('SELECT /* é */ 1'), sync]);
  session.fromClient(batch);
  expect(toUpstream).toEqual([batch]);
  const row = message(Backend.dataRow, [uint16(1), uint32(1), Buffer.from('1')]);
  const acknowledgements = [message(Backend.parseComplete), message(Backend.bindComplete)];
  const reply = Buffer.concat([...acknowledgements, row, encodeCommandComplete('SELECT 1'), ready('I')]);
  session.fromUpstream(reply);
  expect(toClient).toEqual([reply]);
});

test('an unexpected exception fails the batch upstream, and its text reaches neither the client nor the log', async () => {
  const { session, toClient, toUpstream, log } = openSession({
    current: undefined,
    fresh: () => Promise.reject(new TypeError('swordfish\n    at swordfish')),
  });
  session.fromClient(parse('SELECT 1', 's'));
  await session.settled();
  expect(Buffer.concat(toUpstream).toString()).toContain('statement refused by pacsql');
  session.fromUpstream(encodeError(new Refusal('no such column', { sqlstate: '42703' }), 'ERROR'));
  expect(toClient.map(summarise)).toEqual(['ERROR XX000']);
  expect(log.join()).toContain('session.test.ts');
  expect([...toClient, ...log].join()).not.toContain('swordfish');
});

test('a client that sends without limit is asked to wait', () => {
  const pipelining = openSession().session;
  pipelining.fromClient(Buffer.concat(Array(20_000).fill(sync)));
  expect(pipelining.congested).toBe(true);
  pipelining.fromUpstream(Buffer.concat(Array(20_000).fill(ready('I'))));
  expect(pipelining.congested).toBe(false);

  const blocked = openSession({ current: undefined, fresh: () => new Promise(() => undefined) }).session;
  blocked.fromClient(query('SELECT 1'));
  expect(blocked.congested).toBe(false);
  blocked.fromClient(query(' '.repeat(100_000)));
  expect(blocked.congested).toBe(true);
});

test('no error is written into the middle of a row', () => {
  const { session, toClient, onEnd } = openSession();
  const halfRow = message(Backend.dataRow, [Buffer.alloc(100)]).subarray(0, 50);
  session.fromClient(query('SELECT 1'));
  session.fromUpstream(halfRow);
  session.upstreamClosed();
  session.fromClient(serialize.end());
  expect(toClient).toEqual([halfRow]);
  expect(onEnd).toHaveBeenCalledOnce();
});
