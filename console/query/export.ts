import type { Table, Value } from '../../src/http/model.js';

/** A spreadsheet would take text that starts so for a formula. */
const FORMULA = /^\s*[=+\-@]|^[\t\r]/;

function field(value: Value, isText: boolean): string {
  if (value === null || !isText) return value ?? '';
  return `"${FORMULA.test(value) ? "'" : ''}${value.replaceAll('"', '""')}"`;
}

/** NULL is an empty field, and text is always quoted. Each interval follows its column. */
export function delimited({ columns, rows }: Table, separator: ',' | '\t'): string {
  const header = columns
    .flatMap(({ name, intervals }) => (intervals ? [name, `${name} low`, `${name} high`] : [name]))
    .map((name) => field(name, true));
  const lines = rows.map((values, row) =>
    columns.flatMap(({ kind, intervals }, index) =>
      [values[index] ?? null, ...(intervals?.[row] ?? [])].map((value) => field(value, kind === 'text')),
    ),
  );
  return [header, ...lines].map((line) => `${line.join(separator)}\r\n`).join('');
}
