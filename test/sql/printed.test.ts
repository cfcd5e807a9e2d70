import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { loadParser } from '../../src/sql/parse.js';
import { dropOutsideQuotes, tokensOf, unquoted, wordsOf } from '../../src/sql/printed.js';
import { quoteName } from '../../src/sql/quote.js';
import { tokenize } from '../../src/sql/tokens.js';

beforeAll(() => loadParser());

test("printed names and strings end where PostgreSQL's scanner ends them", () => {
  const text = fc.string({ unit: fc.constantFrom(...`'"\\ a(=$1é\n-*/`), minLength: 1 });
  const token = fc.oneof(
    text.map(quoteName),
    text.map((value) => `'${value.replaceAll("'", "''")}'`),
    fc.constantFrom('(', ')', '=', 't1', '$12', ','),
  );
  fc.assert(
    fc.property(fc.array(token, { minLength: 1 }), (tokens) => {
      const sql = tokens.join(' ');
      expect(tokenize(sql).map(({ text }) => text)).toEqual(tokens);
      expect(tokensOf(sql)).toEqual(tokens);
      expect(wordsOf(sql)).toEqual(tokens);
      expect(unquoted(sql)).toBe(tokens.map((each) => (/^['"]/.test(each) ? '?' : each)).join(' '));
    }),
    { seed: 4 },
  );
});

test('a pattern is dropped outside quotes only, and its group is kept', () => {
  expect(dropOutsideQuotes(`f(a) || 'f(b)' || "f(c)" || f("d")`, /f\(([^)]*)\)/)).toBe(`a || 'f(b)' || "f(c)" || "d"`);
});
