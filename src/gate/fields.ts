import type { Catalog, Routine } from '../catalog/model.js';
import { quoteName } from '../sql/quote.js';
import { Refusal } from '../sql/refusal.js';
import { nameParts } from '../sql/walk.js';
import { takes } from './calls.js';
import { denied, isBuiltIn, perCatalog, type Vetting } from './model.js';
import type { References, Source } from './references.js';
import type { Read } from './relations.js';
import { isAllowed, refuseRoutine } from './routines.js';
import { checkRoutineTypes, checkTypeName } from './types.js';

/** Postgres reads `x.f` as `f(x)` where `x` has no column `f`, and every table has columns that show transactions. */
export function vetFields(references: References, reads: readonly Read[], vetting: Vetting): void {
  const readsTable = reads.some(({ relations }) => relations.some(({ kind }) => kind !== 'view'));
  const vetSystemColumn = (name: string, location?: number): void => {
    if (readsTable && (name === 'xmin' || name === 'xmax')) throw refuseTransactionColumn(name, location);
  };
  for (const name of references.selections) {
    vetSystemColumn(name);
    vetFieldCall(name, () => 'anything', undefined, vetting);
  }
  const vetted = new Set<string>();
  for (const { fields, location } of references.columns) {
    const parts = nameParts(fields);
    const name = parts.at(-1)!;
    vetSystemColumn(name, location);
    const qualifier = parts.at(-2);
    if (qualifier === undefined || vetted.has(`${qualifier}\0${name}`)) continue;
    vetted.add(`${qualifier}\0${name}`);
    vetFieldCall(name, () => holderOf(qualifier, name, references.sources, reads), location, vetting);
  }
}

/** What `x` may be, where `x.f` is not known to be a column. */
type Holder = 'column' | 'row' | 'anything';

function holderOf(qualifier: string, name: string, sources: readonly Source[], reads: readonly Read[]): Holder {
  const meant = sources.filter((source) => (source.name ?? qualifier) === qualifier);
  const tables = new Map(reads.map(({ reference, relations }) => [reference, relations]));
  const lacking = meant.filter(({ columns, relation }) => {
    if (columns.length > 0 || !relation) return !columns.includes(name);
    return !tables.get(relation)?.every((table) => table.columns.some((column) => column.name === name));
  });
  if (meant.length === 0 || lacking.some(({ scalar }) => scalar)) return 'anything';
  return lacking.length > 0 ? 'row' : 'column';
}

function vetFieldCall(name: string, holder: () => Holder, location: number | undefined, vetting: Vetting): void {
  const { catalog } = vetting;
  checkTypeName([name], vetting, () => holder() === 'anything');
  for (const routine of catalog.functionsByName.get(name) ?? []) {
    if (!takes(routine, 1) || (isBuiltIn(routine) && isAllowed(routine))) continue;
    if (holder() === 'column' || (holder() === 'row' && !takesRow(routine, catalog))) continue;
    if (isAllowed(routine)) {
      checkRoutineTypes(routine, vetting);
      continue;
    }
    const { message, fields } = refuseRoutine(routine, catalog);
    const hint = `Postgres may read ".${quoteName(name)}" as a call to it. If you mean a column, name it without a prefix.`;
    throw new Refusal(message, { ...fields, hint, location });
  }
}

const castFromRows = perCatalog((catalog) => {
  const pairs = [...catalog.casts.keys()].map((key) => key.split('>').map(Number));
  return new Set(pairs.filter(([source]) => catalog.types.get(source!)?.kind === 'c').map(([, target]) => target));
});

/** A row fits a composite type, a domain, a pseudo-type, and any type it has a cast to. */
function takesRow({ argumentTypes, variadic }: Routine, catalog: Catalog): boolean {
  const first = argumentTypes.length === 1 && variadic ? variadic : argumentTypes[0]!;
  return 'cdp'.includes(catalog.types.get(first)?.kind ?? 'c') || castFromRows(catalog).has(first);
}

function refuseTransactionColumn(name: string, location: number | undefined): Refusal {
  return denied(
    `cannot read system column "${name}"`,
    'Transaction ids count writes to private tables, and show which public rows those writes refer to.',
    'If this is an alias of your own, give it another name.',
    location,
  );
}
