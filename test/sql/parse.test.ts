import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { loadParser, MAX_NESTING, MAX_QUERY_BYTES, parseStatements } from '../../src/sql/parse.js';
import { Refusal } from '../../src/sql/refusal.js';
import { byteOffset, characterPosition, sliceBytes, splice } from '../../src/sql/text.js';
import { tokenize } from '../../src/sql/tokens.js';
import { forEachChild, forEachNode } from '../../src/sql/walk.js';

beforeAll(() => loadParser());

function refusalOf(text) {
  try {
    parseStatements(text);
  } catch (error) {
    if (error instanceof Refusal) return error.fields;
    throw error;
  }
}

describe('parseStatements', () => {
  test('gives byte extents', () => {
    const text = "SELECT 'é😀';; /* ; */ SELECT 2";
    const pieces = parseStatements(text).map(({ start, end }) => sliceBytes(text, start, end));
    expect(pieces).toEqual(["SELECT 'é😀'", 'SELECT 2']);
  });

  test.each(['', ' ', ';', '-- nothing'])('finds no statement in %j', (text) => {
    expect(parseStatements(text)).toEqual([]);
  });

  test('locates a syntax error in bytes', () => {
    expect(refusalOf("SELECT 'é😀' a b")).toEqual({ sqlstate: '42601', location: 18 });
  });

  test('refuses a zero byte', () => {
    expect(refusalOf('SELECT 1\0; DROP TABLE t')?.sqlstate).toBe('42601');
  });

  test('refuses a query over the length limit', () => {
    expect(refusalOf(`SELECT '${'é'.repeat(MAX_QUERY_BYTES / 2)}'`)?.sqlstate).toBe('54000');
  });

  test.each([
    ['operators', (depth) => `SELECT 1${'+1'.repeat(depth)}`],
    ['subqueries', (depth) => `SELECT ${'(SELECT '.repeat(depth)}1${')'.repeat(depth)}`],
    ['unions', (depth) => `SELECT 1${' UNION SELECT 1'.repeat(depth)}`],
  ])('refuses deeply nested %s, and parses again afterwards', (_, nested) => {
    expect(refusalOf(nested(MAX_NESTING))?.sqlstate).toBe('54001');
    expect(refusalOf(nested(50_000))?.sqlstate).toBe('54001');
    expect(refusalOf(nested(100))).toBeUndefined();
  });

  test('parses or refuses any text', () => {
    const piece = fc.constantFrom(...`SELECT FROM t ( ) , ' " $$ $1 /* */ -- ; é 1 . * E' \\ U& WITH AS`.split(' '));
    const texts = fc.oneof(
      fc.array(piece).map((pieces) => pieces.join(' ')),
      fc.string({ unit: 'binary' }),
    );
    fc.assert(
      fc.property(texts, (text) => (refusalOf(text)?.sqlstate ?? '42601') === '42601'),
      { seed: 1, numRuns: 1000 },
    );
  });
});

test('tokenize leaves out comments and needs no grammar', () => {
  const tokens = tokenize('ALTER /* a */ PU -- b\n "é" 1');
  expect(tokens.map(({ text, start }) => [text, start])).toEqual([
    ['alter', 0],
    ['pu', 14],
    ['"é"', 23],
    ['1', 28],
  ]);
});

describe('walking', () => {
  test('reaches nodes that the parser does not wrap', () => {
    const [{ node }] = parseStatements(`
      WITH w AS (DELETE FROM a RETURNING (SELECT 1 FROM b))
      SELECT DISTINCT sum(1) OVER (ORDER BY (SELECT 1 FROM c)), json_object('k': (SELECT 1 FROM d)) INTO e
      UNION SELECT FROM f`);
    const names = [];
    forEachNode(node, ({ kind, node }) => {
      if (kind === 'RangeVar') names.push(node.relname);
    });
    expect(names.sort()).toEqual(['a', 'b', 'c', 'd', 'e', 'f']);
  });

  test('knows the kind of every bare field that the grammar can produce', () => {
    const declarations = readFileSync(createRequire(import.meta.url).resolve('@pgsql/types/types.d.ts'), 'utf8');
    const interfaces = [...declarations.matchAll(/export interface (\w+) \{([^}]*)\}/g)];
    const kinds = new Set(interfaces.map(([, name]) => name));
    const analysed = /Result$|^(Query|RangeTblEntry|JsonExpr|JsonConstructorExpr|JsonTablePathScan)$/;
    for (const [, kind, body] of interfaces.filter(([, name]) => !analysed.test(name))) {
      for (const [, field, type] of body.matchAll(/(\w+)\??: (\w+);/g)) {
        if (!kinds.has(type) || type === 'Query' || type === 'FuncExpr') continue;
        const seen = [];
        forEachChild({ kind, node: { [field]: { location: 0 } } }, (child) => seen.push(child.kind));
        expect(seen, `${kind}.${field}`).toEqual([type]);
      }
    }
  });
});

describe('text', () => {
  test('splices at byte offsets, insertions first', () => {
    const edits = [
      { start: 3, end: 7, text: 'x' },
      { start: 3, end: 3, text: '(' },
      { start: 7, end: 7, text: ')' },
    ];
    expect(splice('é 😀!', edits)).toBe('é (x)!');
    expect(() => splice('abc', [edits[0], { start: 4, end: 5, text: '' }])).toThrow('overlap');
  });

  test('converts between bytes and characters', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'binary' }), fc.string({ unit: 'binary' }), (before, after) => {
        const characters = [...before].length;
        expect(byteOffset(before + after, characters)).toBe(Buffer.byteLength(before));
        expect(characterPosition(before + after, Buffer.byteLength(before))).toBe(characters + 1);
      }),
      { seed: 1 },
    );
  });
});
