import { Refusal, SqlState } from '../../sql/refusal.js';

const SYSTEM_COLUMNS = new Set(['ctid', 'xmin', 'xmax', 'cmin', 'cmax', 'tableoid']);
/** As in Postgres, whose hint this imitates. */
const MAX_EDITS = 3;

export interface Candidate {
  readonly table?: string;
  readonly name: string;
}

export function unknownColumn(
  path: readonly string[],
  candidates: readonly Candidate[],
  { location, hasWritten }: { readonly location?: number; readonly hasWritten: boolean },
): Refusal {
  const name = path.at(-1) ?? '';
  if (SYSTEM_COLUMNS.has(name)) {
    return new Refusal(`system column "${name}" is not supported in a query on private tables`, {
      sqlstate: SqlState.featureNotSupported,
      detail: "It tells where or when a row was written, which depends on other individuals' rows.",
      hint: "Use the table's key.",
      location,
    });
  }
  const scored = candidates.map((each) => ({ ...each, edits: editsBetween(name, each.name) }));
  const fewest = Math.min(MAX_EDITS, name.length / 2, ...scored.map(({ edits }) => edits));
  const near = scored
    .filter(({ edits }) => edits <= fewest)
    .map((each) => `the column "${[each.table ?? [], each.name].flat().join('.')}"`);
  const hints = [
    near.length > 0 && near.length <= 2 && `Perhaps you meant to reference ${near.join(' or ')}.`,
    hasWritten && 'If this transaction added it, COMMIT first: private tables are read on another connection.',
  ];
  return new Refusal(`column ${path.length > 1 ? path.join('.') : `"${name}"`} does not exist`, {
    sqlstate: SqlState.undefinedColumn,
    hint: hints.filter(Boolean).join(' ') || undefined,
    location,
  });
}

function editsBetween(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++)
      next.push(Math.min(next[j]! + 1, row[j + 1]! + 1, row[j]! + Number(a[i] !== b[j])));
    row = next;
  }
  return row[b.length]!;
}
