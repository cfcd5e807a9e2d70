import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import type { Catalog } from '../../src/catalog/model.js';
import { interpret } from '../../src/proxy/reading.js';
import { shapeOf } from '../../src/proxy/readings.js';
import { Registry } from '../../src/proxy/registry.js';
import { loadParser } from '../../src/sql/parse.js';
import { tokenize } from '../../src/sql/tokens.js';
import { rawSql } from '../../src/wire/frontend.js';

beforeAll(() => loadParser());
const shape = (sql: string) => shapeOf(rawSql(sql));

test('statements that differ only in integers share a shape, and names keep their digits', () => {
  expect(shape('SELECT a1 FROM t2 WHERE id = 17;')).toBe(shape('SELECT a1 FROM t2 WHERE id = 4;'));
  expect(shape('SELECT a FROM t1')).not.toBe(shape('SELECT a FROM t2'));
  expect(shape('SELECT f(1)')).not.toBe(shape('SELECT f(3000000000)'));
});

test.each([
  `SELECT * FROM "t 1"`,
  `SELECT '1'`,
  'SELECT $1',
  'SELECT é1',
  'SELECT 1 -- 2',
  'SELECT 1; SET a = 1',
  'SET a = 1',
])('%s has no shape', (sql) => expect(shape(sql)).toBeUndefined());

test("whatever a shape blanks is, to Postgres's scanner, an integer by itself", () => {
  const piece = fc.constantFrom(...'1 23 0 e E x _ t . + - / * ( ) , ; \n'.split(' '), ' ', ' ');
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
      const sql = `SELECT ${pieces.join('')}`;
      const blanked = shape(sql);
      const [tokens, others] = [sql, blanked?.replaceAll('\0', '987') ?? sql].map((text) => {
        try {
          return tokenize(text).map((token) => (/^\d+$/.test(token.text) ? 'integer' : token.text));
        } catch {
          return 'unreadable';
        }
      });
      expect(others).toEqual(tokens);
    }),
    { seed: 4, numRuns: 5000 },
  );
});

test('in a database that is not UTF8, names outside ASCII must be quoted and short', () => {
  const catalog = { serverEncoding: 'LATIN1' } as Catalog;
  const admin = { name: 'dba', admin: true, revocations: [], defaults: new Map() };
  const read = (sql: string) => () => interpret(sql, { catalog, role: admin }, () => undefined);
  expect(read(`SELECT 'É' AS "É"`)()).toMatchObject({ kind: 'sql' });
  expect(read('SELECT 1 AS É')).toThrow('could be misread');
  expect(read(`SELECT 1 AS "${'É'.repeat(32)}"`)).toThrow('could be misread');
});

test.for([
  ['EUC_JP', `"${'é'.repeat(21)}a"`, `"${'é'.repeat(21)}"`],
  ['EUC_TW', `"${'乂'.repeat(16)}"`, `"${'乂'.repeat(15)}"`],
  ['EUC_JP', '"¦"', '"￤"'],
  ['LATIN1', `U&"${'!00e9'.repeat(32)}" UESCAPE '!'`, '"¦"'],
])('in %s, %s could be taken for another name', ([serverEncoding, doubtful, sure]) => {
  const role = { name: 'dba', admin: true, revocations: [], defaults: new Map() };
  const read = (name?: string) =>
    interpret(`SELECT 1 AS ${name}`, { catalog: { serverEncoding } as Catalog, role }, () => undefined);
  expect(() => read(doubtful)).toThrow('could be misread');
  expect(read(sure)).toMatchObject({ kind: 'sql' });
});

test('in a database that is not UTF8, statements and portals need ASCII names', () => {
  const registry = (serverEncoding: string) => new Registry({ batch: 0 }, { maxBytes: 1e6, serverEncoding }, () => 0);
  const name = `${'é'.repeat(31)}ab`;
  expect(() => registry('LATIN1').change(name, 1)).toThrow('needs an ASCII name');
  const names = registry('UTF8');
  names.change(name, 1)(true);
  expect(names.get(name.slice(0, -1))).toBe(1);
});
