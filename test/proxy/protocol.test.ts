import fc from 'fast-check';
import { serialize } from 'pg-protocol';
import { describe, expect, test } from 'vitest';
import { message, uint16, uint32 } from '../../src/wire/fields.js';
import { BY_TOWN, OLDER_THAN, REFUSED, useStack } from './fixture.js';
import {
  bind,
  closePortal,
  closeStatement,
  describePortal,
  describeStatement,
  execute,
  flush,
  parse,
  query,
  run,
  sync,
  type WireClient,
} from './wire-client.js';

const context = useStack();

/** Everything that the messages draw, found by following them with a statement whose reply is known. */
async function transcript(client: WireClient, messages: Buffer[]) {
  client.send(...messages, sync, query('ROLLBACK'), query(`SELECT 'the end'`));
  const lines = [...(await client.until('Row the end')), ...(await client.until('Ready'))];
  // Whether columns are described before a statement fails depends on how far it got.
  return lines.filter((line, index) => !(line.startsWith('Columns') && lines[index + 1]?.startsWith('ERROR')));
}

async function expectAsPostgres(...messages: Buffer[]) {
  const [proxied, direct] = await Promise.all([context.exact(), context.direct()]);
  const lines = await transcript(proxied, messages);
  expect(lines).toEqual(await transcript(direct, messages));
  return lines;
}

const EVERY_TYPE = 'SELECT joined, count(*), sum(age::numeric), sum(age::float8) FROM people GROUP BY 1 ORDER BY 1';
const LONG_NAME = 'n'.repeat(63);

describe('a private query draws the same messages as on plain Postgres', () => {
  test.each<[string, Buffer[], string]>([
    ['simple', [query(BY_TOWN)], 'Row Ayr|200'],
    [
      'with comments and semicolons',
      [query(`; /* é; */ ${BY_TOWN} -- ;\n;;`), run(`-- é\n${BY_TOWN};`)],
      'Row Ayr|200',
    ],
    ['described', [parse(OLDER_THAN, 's'), describeStatement('s')], 'Parameters 23'],
    ['with a declared type', [parse(OLDER_THAN, 's', [20]), describeStatement('s')], 'Parameters 20'],
    ['with a text parameter', [run(OLDER_THAN, ['59'])], 'Row 120'],
    ['with a binary parameter', [parse(OLDER_THAN), bind({ values: [uint32(59)] }), execute()], 'Row 120'],
    ['with a NULL parameter', [parse(OLDER_THAN), bind({ values: [null] }), execute()], 'Row 0'],
    ['with a malformed parameter', [run(OLDER_THAN, ['old'])], 'ERROR 22P02'],
    ['with a parameter missing', [run(OLDER_THAN)], 'ERROR 08P01'],
    ['with a parameter, as a simple query', [query(OLDER_THAN)], 'ERROR 42P02'],
    ...[[], [1], [1, 0, 0, 1]].map((formats): [string, Buffer[], string] => [
      `with the result formats [${formats.join()}]`,
      [parse(EVERY_TYPE), bind({ formats }), describePortal(), execute()],
      'Complete SELECT 2',
    ]),
    ['with too few result formats', [parse(EVERY_TYPE), bind({ formats: [1, 0] }), execute()], 'ERROR 08P01'],
    [
      'paged through two portals of one statement',
      [parse(BY_TOWN, 's'), bind({ statement: 's', portal: 'a' }), bind({ statement: 's', portal: 'b' })].concat(
        ['a', 'b', 'a', 'b', 'a'].map((portal) => execute(portal, 2)),
      ),
      'PortalSuspended',
    ],
    [
      'after its statement is closed',
      [parse(BY_TOWN, 's'), bind({ statement: 's' }), closeStatement('s'), execute()],
      'Row Ayr|200',
    ],
    ['after its portal is closed', [parse(BY_TOWN), bind(), closePortal(), execute()], 'ERROR 34000'],
    ['after its transaction ends', [parse(BY_TOWN), bind({ portal: 'p' }), run('COMMIT'), execute('p')], 'ERROR 34000'],
    [
      'when its name is taken',
      [parse(BY_TOWN, 's'), sync, parse('SELECT 1', 's'), sync, bind({ statement: 's' }), execute()],
      'Row Ayr|200',
    ],
    [
      'under a name that Postgres shortens',
      [parse(BY_TOWN, `${LONG_NAME}a`), bind({ statement: `${LONG_NAME}b` }), execute()],
      'Row Ayr|200',
    ],
    ['with a second statement in its Parse', [parse(`${BY_TOWN}; SELECT 1`)], 'ERROR 42601'],
    ['in a failed transaction', [query('BEGIN; SELECT 1/0'), query(BY_TOWN), run(BY_TOWN)], 'ERROR 25P02'],
    ['after an error in its batch', [run('SELECT 1/0'), run(BY_TOWN), query(BY_TOWN)], 'ERROR 22012'],
    ['after DISCARD ALL', [parse(BY_TOWN, 's'), sync, query('DISCARD ALL'), bind({ statement: 's' })], 'ERROR 26000'],
    ['by PREPARE and EXECUTE', [query(`PREPARE p (int) AS ${OLDER_THAN}`), query('EXECUTE p (50 + 9.2)')], 'Row 120'],
    [
      'by PREPARE and Bind',
      [run(`PREPARE p AS ${OLDER_THAN}`), bind({ statement: 'p', values: ['59'] }), execute()],
      'Row 120',
    ],
    [
      'by Parse and EXECUTE',
      [parse(OLDER_THAN, 'p'), parse(`EXECUTE p ('59')`), bind(), describePortal(), execute()],
      'Row 120',
    ],
    ['by EXECUTE with too many arguments', [query(`PREPARE p AS ${BY_TOWN}; EXECUTE p (1)`)], 'Row Ayr|200'],
    ['by EXECUTE with too few arguments', [query(`PREPARE p AS ${OLDER_THAN}; EXECUTE p`)], 'ERROR 42601'],
    ['after DEALLOCATE', [query(`PREPARE p AS ${BY_TOWN}; DEALLOCATE p; EXECUTE p`)], 'ERROR 26000'],
    [
      'by a scrolling cursor',
      [query(`DECLARE "for" SCROLL CURSOR FOR ${BY_TOWN}; FETCH LAST "for"; FETCH BACKWARD 2 "for"; CLOSE "for"`)],
      'Row Cork|200',
    ],
    ['by a cursor with hold', [query(`DECLARE c CURSOR WITH HOLD FOR ${BY_TOWN}`), query('FETCH 2 c')], 'Row Bath|200'],
    [
      'by a cursor with a parameter',
      [query('BEGIN'), run(`DECLARE c CURSOR FOR ${OLDER_THAN}`, ['59']), describePortal('c'), execute('c')],
      'Row 120',
    ],
    ['by a cursor outside a transaction', [query(`DECLARE c CURSOR FOR ${BY_TOWN}`)], 'ERROR 25P01'],
    [
      'by COPY',
      [query(`COPY (${EVERY_TYPE}) TO STDOUT (FORMAT csv, HEADER)`), run(`COPY (${BY_TOWN}) TO STDOUT`)],
      'Complete COPY 3',
    ],
    [
      'by COPY under settings that round and reorder',
      [
        query(`SET extra_float_digits = -14; SET DateStyle = 'SQL, DMY'`),
        query(`COPY (SELECT joined, sum(age::float8)::int, '$1' FROM people GROUP BY 1 ORDER BY 1) TO STDOUT`),
        query('SHOW extra_float_digits'),
      ],
      'CopyData 02/01/2020\t13500\t$1',
    ],
  ])('%s', async (_, messages, telltale) => {
    expect(await expectAsPostgres(...messages)).toContain(telltale);
  });
});

describe('the statements of one Query share an implicit transaction, as on plain Postgres', () => {
  const set = `SET application_name = 'changed'`;
  test.each([
    `${set}; ${BY_TOWN}; SELECT 1/0`,
    `${set}; ${BY_TOWN}; COMMIT; SELECT 1/0`,
    `${set}; ${BY_TOWN}; ROLLBACK; SELECT 1`,
    `${set}; ${BY_TOWN}; BEGIN; SELECT 1`,
    `${set}; ${BY_TOWN}; SAVEPOINT s`,
    `${set}; ${BY_TOWN}; COMMIT AND CHAIN`,
    `${set}; COMMIT; ${BY_TOWN}; SELEKT`,
    `SET LOCAL application_name = 'changed'; ${BY_TOWN}; SHOW application_name`,
    `BEGIN; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; ${BY_TOWN}; SAVEPOINT s; SELECT 1/0`,
    `${BY_TOWN}; VACUUM towns`,
  ])('%s', (sql) => expectAsPostgres(query(sql), query('SHOW application_name')));
});

test('random pipelines of public and private messages draw the same replies as on plain Postgres', async () => {
  const name = fc.constantFrom('', 'a', 'b');
  const sql = fc.constantFrom(
    ...[BY_TOWN, BY_TOWN, 'SELECT sum(age) FROM people', 'TABLE towns', 'SELECT 1/0', 'SELEKT', ''],
    ...['BEGIN', 'COMMIT', 'ROLLBACK', 'SAVEPOINT s', 'ROLLBACK TO s', 'DEALLOCATE a', 'DEALLOCATE ALL'],
    ...[`PREPARE a AS ${BY_TOWN}`, 'PREPARE a AS TABLE towns', `DECLARE b CURSOR WITH HOLD FOR ${BY_TOWN}`, 'CLOSE b'],
  );
  const step = fc.oneof(
    fc
      .tuple(sql, name, name, fc.nat(2))
      .map(([text, statement, portal, rows]) => [
        parse(text, statement),
        bind({ statement, portal }),
        execute(portal, rows),
      ]),
    fc.tuple(sql, name).map(([text, statement]) => [parse(text, statement)]),
    fc.tuple(name, name).map(([statement, portal]) => [bind({ statement, portal }), describePortal(portal)]),
    fc.tuple(name, fc.nat(2)).map(([portal, rows]) => [execute(portal, rows)]),
    name.chain((each) => fc.constantFrom([closeStatement(each)], [closePortal(each)], [describeStatement(each)])),
    fc.array(sql, { minLength: 1, maxLength: 3 }).map((texts) => [sync, query(texts.join(';'))]),
    fc.constantFrom([run('EXECUTE a')], [sync, query('EXECUTE a')], [sync, query('EXECUTE b')]),
    { arbitrary: fc.constantFrom([sync], [sync], [flush]), weight: 3 },
  );
  const [proxied, direct] = await Promise.all([context.exact(), context.direct()]);
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 12, size: 'max' }), async (steps) => {
      const messages = [query('DEALLOCATE ALL; CLOSE ALL'), ...steps.flat()];
      const [ours, theirs] = await Promise.all([transcript(proxied, messages), transcript(direct, messages)]);
      expect(ours, JSON.stringify(messages.map(String))).toEqual(theirs);
    }),
    { seed: 3, numRuns: Number(process.env.PACSQL_PIPELINE_RUNS ?? 150) },
  );
});

describe('refusals', () => {
  test('an error is sent without Sync, the rest is skipped, and an open transaction fails', async () => {
    const client = await context.connect();
    await client.ask(query('BEGIN; SAVEPOINT s'));
    expect(await client.send(run(REFUSED), closePortal()).until('ERROR')).toEqual(['ERROR 42501']);
    expect(await client.ask(closeStatement(), sync)).toEqual(['Ready E']);
    expect(await client.ask(query(REFUSED))).toEqual(['ERROR 25P02', 'Ready E']);
    expect(await client.ask(query('ROLLBACK TO s'))).toEqual(['Complete ROLLBACK', 'Ready T']);
    expect(await client.ask(query(BY_TOWN))).toContain('Complete SELECT 3');
  });

  test('a refusal at Execute is sent at once, and the Close behind it is skipped', async () => {
    const client = await context.connect();
    await client.ask(query('BEGIN'));
    client.send(parse('PREPARE p AS SELECT id FROM people'), bind(), execute(), closePortal());
    expect(await client.until('ERROR')).toEqual(['ParseComplete', 'BindComplete', 'ERROR 42501']);
    expect(await client.ask(sync)).toEqual(['Ready E']);
  });

  test.each([
    [`SELECT 'é😀'; SELECT 'é' FROM FROM`, 'FROM', '42601'],
    [`SELECT 'é😀'; /* é */ SELECT pg_read_file('x')`, 'pg_read_file', '42501'],
    [`SHOW pac_mi; SELECT 'é😀', nonesuch FROM towns`, 'nonesuch', '42703'],
    [`SELECT 'é😀'; PREPARE p AS SELECT sum(nonesuch) FROM people`, 'nonesuch', '42703'],
  ])('the position counts characters in the whole query: %s', async (sql, culprit, sqlstate) => {
    const client = await context.connect();
    await client.ask(query(sql));
    expect(client.error).toMatchObject({
      C: sqlstate,
      P: String([...sql.slice(0, sql.lastIndexOf(culprit))].length + 1),
    });
  });

  test('an error does not point into SQL that the proxy wrote', async () => {
    const client = await context.connect();
    await client.ask(query('SELECT reltuples, nonesuch FROM pg_class'));
    expect(client.error.C).toBe('42703');
    expect(client.error.P).toBeUndefined();
  });

  test.each<[string, Buffer[], string]>([
    ['invalid UTF-8', [message(81, [Buffer.from("SELECT '\xc3'\0", 'latin1')])], '22021'],
    ['FunctionCall', [message(70, [uint32(2026), uint16(0), uint16(0), uint16(0)])], '0A000'],
    ['a statement over the length limit', [query(`SELECT '${'x'.repeat(3_000_000)}'`)], '54000'],
    ['deep nesting', [query(`SELECT 1${' + 1'.repeat(5000)}`)], '54001'],
    ["the proxy's own statement", [bind({ statement: 'pacsql.internal' }), sync], '42939'],
    ["the proxy's own portal", [query('FETCH "pacsql.internal"')], '42939'],
    ['EXPLAIN ANALYZE of a private query', [query(`EXPLAIN ANALYZE ${BY_TOWN}`)], '0A000'],
    ['FETCH from a stand-in', [parse(BY_TOWN), bind({ portal: 'p' }), query('FETCH p')], '0A000'],
    ['an EXECUTE of itself', [parse('EXECUTE loop', 'loop'), query('EXECUTE loop')], '0A000'],
  ])('%s is refused, and the connection survives', async (_, messages, sqlstate) => {
    const client = await context.connect();
    expect((await client.ask(...messages)).slice(-2)).toEqual([`ERROR ${sqlstate}`, 'Ready I']);
    expect(await client.ask(query('SELECT 1'))).toContain('Row 1');
  });
});

describe('releases', () => {
  const logged = async () => (await context.stack.analyst.query('SHOW PRIVACY LOG')).rows.length;

  test('Parse, Describe and Bind are answered on Flush, and spend nothing', async () => {
    const [client, before] = await Promise.all([context.connect(), logged()]);
    client.send(parse(OLDER_THAN), describeStatement(), flush);
    expect(await client.until('Columns')).toEqual(['ParseComplete', 'Parameters 23', 'Columns count:20']);
    expect(await client.ask(bind({ values: ['1'] }), describePortal(), sync)).toEqual([
      'BindComplete',
      'Columns count:20',
      'Ready I',
    ]);
    expect(await client.ask(query(`DECLARE c CURSOR FOR ${BY_TOWN}`))).toEqual(['ERROR 25P01', 'Ready I']);
    expect(await logged()).toBe(before);
  });

  test('a portal pages through one release, with one notice', async () => {
    const [client, before] = await Promise.all([
      context.connect(undefined, { privacy_notice: 'on', privacy_answer_ttl: '0' }),
      logged(),
    ]);
    const lines = await client.ask(parse(BY_TOWN), bind(), execute('', 1), execute('', 1), execute('', 5), sync);
    expect(lines.filter((line) => line.startsWith('Row'))).toHaveLength(3);
    expect(lines.filter((line) => line.startsWith('NOTICE'))).toHaveLength(1);
    expect(await logged()).toBe(before + 1);
  });

  test('EXPLAIN is described and answered by either protocol', async () => {
    const client = await context.connect();
    for (const messages of [
      [query(`EXPLAIN ${BY_TOWN}`)],
      [parse(`EXPLAIN (COSTS off) ${BY_TOWN}`), bind(), describePortal(), execute(), sync],
    ]) {
      expect(await client.ask(...messages)).toEqual(
        expect.arrayContaining(['Columns QUERY PLAN:25', 'Complete EXPLAIN']),
      );
    }
  });
});

describe('packets', () => {
  test('a 1 MB query is answered', async () => {
    const client = await context.connect();
    expect(await client.ask(query(`SELECT length('${'x'.repeat(1_000_000)}')`))).toContain('Row 1000000');
  });

  test('a query is answered even with Terminate right behind it', async () => {
    const client = (await context.connect()).send(query('TABLE towns'), query('TABLE towns'), serialize.end());
    expect((await client.until('closed')).filter((line) => line === 'Complete SELECT 3')).toHaveLength(2);
  });

  test('a batch sent byte by byte draws the same reply', async () => {
    const client = await context.exact();
    const batch = Buffer.concat([run(OLDER_THAN, ['59']), run('SELECT 1'), sync]);
    const whole = await client.ask(batch);
    for (const byte of batch)
      await new Promise((sent) => client.dialogue.socket.write(Buffer.of(byte), () => setImmediate(sent)));
    expect(await client.until('Ready')).toEqual(whole);
  });

  test.each([
    ['an oversized length', Buffer.concat([Buffer.from('Q'), uint32(2 ** 30)])],
    ['an unknown type', message(63)],
    ['a malformed body', message(80, [Buffer.from('no end')])],
  ])('%s ends the connection with an error', async (_, bytes) => {
    expect(await (await context.connect()).ask(bytes)).toEqual(['FATAL 08P01', 'closed']);
  });
});

describe("an admin's COPY FROM STDIN", () => {
  const create = query('CREATE TEMP TABLE loaded (n int)');
  const data = (text: string) => serialize.copyData(Buffer.from(text));
  const copy = 'COPY loaded FROM STDIN';
  test.each<[string, Buffer[]]>([
    ['simple', [query(copy), data('1\n'), data('2\n'), serialize.copyDone()]],
    ['extended, with the early Sync that libpq sends', [run(copy), sync, data('1\n'), serialize.copyDone(), sync]],
    [
      'among other statements',
      [query(`${BY_TOWN}; ${copy}; ${copy}`), data('1\n'), serialize.copyDone(), serialize.copyDone()],
    ],
    ['abandoned', [query(copy), data('1\n'), serialize.copyFail('changed my mind')]],
    ['with bad data', [run(copy), sync, data('one\n'), data('2\n'), serialize.copyDone(), sync]],
  ])('%s', async (_, messages) => {
    expect(await expectAsPostgres(create, ...messages, query('TABLE loaded'))).toContain('CopyInResponse');
  });
});
