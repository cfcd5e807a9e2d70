import type { Catalog, Routine } from '../catalog/model.js';
import { groupBy } from '../catalog/rows.js';
import { nameParts } from '../sql/walk.js';
import { takes } from './calls.js';
import { amended, denied, isBuiltIn, perCatalog, type Vetting } from './model.js';
import type { References, Source } from './references.js';
import type { Read } from './relations.js';
import { isAllowed, refuseRoutine } from './routines.js';
import { checkRoutineTypes, checkTypeName } from './types.js';

/** Postgres reads `x.f` as `f(x)` where `x` has no column `f`, and every table has columns that show transactions. */
export function vetFields(references: References, reads: readonly Read[], vetting: Vetting): void {
  if (reads.some(({ relations }) => relations.some(({ kind }) => kind !== 'view'))) vetSystemColumns(references);
  for (const name of references.selections) vetFieldCall(name, () => 'anything', undefined, vetting);

  let holders: Holders | undefined;
  const vetted = new Set<string>();
  for (const { fields = [], location } of references.columns) {
    if (fields.length < 2) continue;
    const [qualifier, name] = nameParts(fields).slice(-2) as [string, string];
    const key = `${qualifier}\0${name}`;
    if (vetted.has(key)) continue;
    vetted.add(key);
    vetFieldCall(name, () => (holders ??= holdersOf(references.sources, reads))(qualifier, name), location, vetting);
  }
}

/** What the `x` of `x.f` may be. `column` if it certainly has a column `f`. */
type Holder = 'column' | 'row' | 'anything';
type Holders = (qualifier: string, name: string) => Holder;

function holdersOf(sources: readonly Source[], reads: readonly Read[]): Holders {
  const sourcesByName = groupBy(sources, ({ name }) => name);
  const tables = new Map(reads.map(({ reference, relations }) => [reference, relations]));
  const anyNameMayBeScalar = sourcesByName.get(undefined)?.some(({ scalar }) => scalar);
  return (qualifier, name) => {
    const lacking = sourcesByName.get(qualifier)?.filter(({ columns, relation }) => {
      if (columns.length > 0 || !relation) return !columns.includes(name);
      return !tables.get(relation)?.every((table) => table.columns.some((column) => column.name === name));
    });
    if (!lacking || anyNameMayBeScalar || lacking.some(({ scalar }) => scalar)) return 'anything';
    return lacking.length > 0 ? 'row' : 'column';
  };
}

function vetFieldCall(name: string, holder: () => Holder, location: number | undefined, vetting: Vetting): void {
  const { catalog } = vetting;
  checkTypeName([name], vetting, () => holder() === 'anything');
  for (const routine of catalog.functionsByName.get(name) ?? []) {
    if (!takes(routine, 1) || (isBuiltIn(routine) && isAllowed(routine))) continue;
    if (holder() === 'column' || (holder() === 'row' && !takesRow(routine, catalog))) continue;
    if (!isAllowed(routine)) {
      const hint = `Postgres may read .${name} as a call to it. If you mean a column, name it without a prefix.`;
      throw amended(refuseRoutine(routine, catalog), { hint, location });
    }
    checkRoutineTypes(routine, vetting);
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

/** A column can be written `xmax`, `(t).xmax` or `xmax(t)`. */
function vetSystemColumns({ columns, selections, calls }: References): void {
  for (const { fields, location } of columns) vetColumnName(nameParts(fields).at(-1), location);
  for (const { funcname, location } of calls) vetColumnName(nameParts(funcname).at(-1), location);
  for (const name of selections) vetColumnName(name, undefined);
}

function vetColumnName(name: string | undefined, location: number | undefined): void {
  if (!/^[xc]m(in|ax)$/.test(name ?? '')) return;
  throw denied(
    `cannot read system column "${name}"`,
    'Transaction and command ids count writes to private tables, and show which public rows those writes refer to.',
    'If this is an alias of your own, give it another name.',
    location,
  );
}
