import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Catalog } from '../../src/catalog/model.js';
import { translatePrivacyStatement } from '../../src/ddl/translate.js';
import { TokenCursor } from '../../src/sql/cursor.js';
import { loadParser, parseStatements } from '../../src/sql/parse.js';
import { quoteName } from '../../src/sql/quote.js';
import { Refusal } from '../../src/sql/refusal.js';
import { splitStatements } from '../../src/sql/split.js';
import { tokenize } from '../../src/sql/tokens.js';
import { ADMIN, ANALYST } from './policy-database.js';

const catalog = { declarations: [], relations: new Map() } as unknown as Catalog;
const translate = (text: string, role = ADMIN) => translatePrivacyStatement(text, { catalog, role });
const texts = (query: string) => splitStatements(query).map(({ text }) => text);

function refusalOf(work: () => unknown) {
  try {
    work();
  } catch (error) {
    if (error instanceof Refusal) return { message: error.message, ...error.fields };
    throw error;
  }
  return undefined;
}

beforeAll(() => loadParser());

describe('splitStatements', () => {
  test.each([
    ['SELECT 1', ['SELECT 1']],
    [' ; -- nothing\n;', []],
    [
      'SET pac_mi = 1/128;SELECT \';\' AS ";" /* ; */, $a$;$a$; ',
      ['SET pac_mi = 1/128', 'SELECT \';\' AS ";" /* ; */, $a$;$a$'],
    ],
    [
      'CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2); END',
      ['CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)', 'END'],
    ],
    ['SELECT begin atomic FROM t; END', ['SELECT begin atomic FROM t', 'END']],
  ])('%j', (query, expected) => expect(texts(query)).toEqual(expected));

  test.each([
    'BEGIN ATOMIC END',
    'BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 1 AS end; SELECT begin atomic FROM t; END',
  ])('keeps the body %s whole', (body) => {
    const create = `CREATE OR REPLACE FUNCTION f() RETURNS int ${body}`;
    expect(texts(`${create}; COMMIT`)).toEqual([create, 'COMMIT']);
  });

  test('gives byte offsets', () =>
    expect(splitStatements("SELECT 'é'; SHOW x")[1]).toEqual({ text: 'SHOW x', offset: 13 }));
});

describe('TokenCursor', () => {
  test.each([
    ['MiXed', 'mixed'],
    ['ÉA', 'Éa'],
    ['"a ""B"""', 'a "B"'],
    ['U&"d\\0061ta"', 'data'],
    ['é'.repeat(40), 'é'.repeat(31)],
  ])('reads the name %s as Postgres does', (typed, name) => expect(new TokenCursor(typed).name()).toBe(name));

  test.each([
    ["'it''s'", "it's"],
    ["E'a\\tb'", 'a\tb'],
    ["'a'\n'b'", 'ab'],
    ["$x$'$x$", "'"],
    ["''", ''],
  ])('reads the string %j', (typed, value) => expect(new TokenCursor(typed).string()).toBe(value));

  test('never takes a quoted name for a keyword', () => expect(new TokenCursor('"set" pu').at('set pu')).toBe(false));
});

describe('translatePrivacyStatement', () => {
  const link = `CALL pacsql.alter_table('"s"."Orders"', 'add privacy_link', ARRAY['a', 'B'], '"c"', ARRAY['x', 'y'])`;

  test.each([
    'ALTER TABLE s."Orders" ADD PRIVACY_LINK (a, "B") REFERENCES c (x, y)',
    '/* a /* nested */ one */ alter\r\n\tpu Table only S . "Orders" add Privacy_Link(A,"B")-- why\nreferences "c"(X,Y) ;',
  ])('%j', (text) =>
    expect(translate(text)).toEqual({
      statements: [link, expect.stringContaining('ownerless')],
      tag: 'ALTER TABLE',
      changesPolicy: true,
    }),
  );

  test('lifts clauses out of CREATE TABLE', () => {
    const text = `CREATE PU TABLE t (PRIVACY_KEY (id), id int, tags int[] DEFAULT ARRAY[1, 2] -- two
      , protected bool, PROTECTED (tags)) PARTITION BY HASH (id)`;
    expect(translate(text)?.statements).toEqual([
      'CREATE TABLE "t" (id int, tags int[] DEFAULT ARRAY[1, 2], protected bool) PARTITION BY HASH (id)',
      `CALL pacsql.alter_table('"t"', 'add privacy_key', ARRAY['id'], NULL, NULL)`,
      `CALL pacsql.alter_table('"t"', 'add protected', ARRAY['tags'], NULL, NULL)`,
      `CALL pacsql.alter_table('"t"', 'set pu', NULL, NULL, NULL)`,
    ]);
  });

  test.each([
    'ALTER TABLE t ADD protected boolean, DROP privacy_key',
    'ALTER TABLE t SET SCHEMA public',
    'ALTER TABLE ALL IN TABLESPACE pu SET TABLESPACE b',
    'ALTER TABLE db.public.t RENAME TO pu',
    'CREATE TABLE pu (privacy_key int, protected numeric(3, 1))',
    'CREATE TABLE pu AS SELECT protected(1)',
    'CREATE TABLE t (privacy_key) AS SELECT 1',
    'ALTER ROLE pacsql_analyst SET search_path = public',
    'ALTER ROLE r SET PRIVACY BUDGET 1',
    'ALTER ROLE r RESET PRIVACY SPENT',
    'SHOW PRIVACY BUDGET',
    'SET ROLE pacsql_analyst',
    'SET SESSION AUTHORIZATION pac_mi',
    "SELECT 'ALTER TABLE t SET PU'",
  ])('leaves %s alone', (text) => expect(translate(text, ANALYST)).toBeUndefined());

  test.each([
    ['ALTER TABLE t ADD PRIVACY_KEY ()', 'syntax error at or near ")"', 31],
    ['ALTER TABLE é ADD PRIVACY_LINK (a)', 'syntax error at end of input', 35],
    ['ALTER TABLE t SET PU now', 'syntax error at or near "now"', 21],
    ['CREATE PU TABLE t (a, PRIVACY_KEY (a)) AS SELECT 1', 'syntax error at or near "AS"', 39],
    ['SET pac_mi 3', 'syntax error at or near "3"', 11],
  ])('points at the fault in %s', (text, message, location) => {
    expect(refusalOf(() => translate(text))).toMatchObject({
      message,
      location,
      sqlstate: '42601',
      hint: expect.any(String),
    });
  });

  test.each([
    'ALTER TABLE t UNSET PU',
    'CREATE PU TABLE t (a int)',
    'DROP PRIVACY ON t',
    'ALTER ROLE alice RESET pac_mi',
  ])('refuses an analyst %s', (text) => expect(refusalOf(() => translate(text, ANALYST))?.sqlstate).toBe('42501'));

  test('refuses more columns than a table can have', () => {
    expect(refusalOf(() => translate(`ALTER TABLE t ADD PROTECTED (${'a,'.repeat(1600)}a)`))?.sqlstate).toBe('54000');
  });
});

describe('fuzzing', () => {
  const options = { seed: 20270101, numRuns: Number(process.env.PACSQL_FUZZ_RUNS ?? 1500) };
  const VALID = [
    'ALTER PU TABLE IF EXISTS s . t ADD PRIVACY_KEY ( a , b ) , SET PU , ADD c int',
    'ALTER TABLE t ADD PRIVACY_LINK ( a ) REFERENCES u ( b ) , SET PRIVACY_PATH ( a )',
    'ALTER TABLE t DROP PROTECTED ( a ) , UNSET PUBLIC',
    'CREATE PU TABLE t ( a numeric ( 1 , 2 ) , PRIVACY_KEY ( a ) ) WITH ( fillfactor = 50 )',
    'SET LOCAL pacsql . pac_mi = 1 / 128',
    "ALTER ROLE r IN DATABASE d SET privacy_seed TO 'x'",
    'SHOW pac_mi ; RESET pac_mi ; SHOW PRIVACY',
    'DROP PRIVACY ON s . t',
  ].map((text) => text.split(' '));
  const ODD = [
    "'",
    '"',
    '""',
    '$$',
    '$1',
    '--',
    '/*',
    '*/',
    '\n',
    '\\',
    '[',
    ']',
    'NULL',
    '1e999',
    '0x1F',
    'é',
    '\0',
    "E'\\''",
    'U&"\\"',
    "b'1'",
    '"a;\'b"',
  ];
  const piece = fc.oneof(
    fc.constantFrom(...VALID.flat()),
    fc.constantFrom(...ODD),
    fc.string({ unit: 'binary', maxLength: 4 }),
  );
  const mutated = fc
    .tuple(
      fc.constantFrom(...VALID),
      fc.array(fc.tuple(fc.nat(24), fc.nat(2), fc.array(piece, { maxLength: 2 })), { maxLength: 3 }),
    )
    .map(([words, edits]) =>
      edits.reduce((text, [at, cut, pieces]) => text.toSpliced(at, cut, ...pieces), words).join(' '),
    );

  test('any input is refused, left alone, or becomes single statements', () => {
    let translated = 0;
    const property = fc.property(mutated, (query) => {
      const produced: string[] = [];
      refusalOf(() => texts(query).forEach((text) => produced.push(...(translate(text)?.statements ?? []))));
      translated += Number(produced.length > 0);
      for (const sql of produced) {
        // A table's ordinary parts are the client's own text, and are Postgres's to judge.
        if (/^(ALTER|CREATE)/.test(sql)) expect(texts(sql)).toHaveLength(1);
        else expect(parseStatements(sql)).toHaveLength(1);
      }
    });
    fc.assert(property, options);
    expect(translated).toBeGreaterThan(options.numRuns / 10);
  });

  test('any name stays a name', () => {
    const name = fc.string({ unit: fc.constantFrom(...`a"'\\;é$ \n-/*😀`), minLength: 1, maxLength: 12 });
    const property = fc.property(name, name, (table, column) => {
      const [sql = ''] =
        translate(`ALTER TABLE ${quoteName(table)} ADD PROTECTED (${quoteName(column)})`)?.statements ?? [];
      const strings = tokenize(sql).filter(({ kind }) => kind === 'string');
      expect(strings.map(({ text }) => new TokenCursor(text).string())).toEqual([
        quoteName(table),
        'add protected',
        column,
      ]);
    });
    fc.assert(property, { ...options, numRuns: 200 });
  });
});
