/** Works out which stored groups make up each group of a query. Postgres does it, on released keys alone. */
import type { Finding, ReleasedRows } from '../../measure/model.js';
import type { Cube, Term } from '../../rewriter/cubes/model.js';
import { nth } from '../../rewriter/plan/build.js';
import { arrayParameter } from '../../sql/arrays.js';
import {
  allRows,
  type Field,
  type Parameter,
  type SqlRunner,
  type Statement,
  textParameter,
  TypeOid,
} from '../../sql/values.js';
import { boundOf, fitsIn, periodShown, tellApart } from './calendar.js';
import { Derivation } from './derive.js';
import { isSameFilter, type KeyLabel, type Label, type Names } from './labels.js';
import { Miss } from './misses.js';

export interface Group {
  readonly key: readonly Field[];
  /** Positions among the stored rows. One that a join repeats is listed each time. */
  readonly members: readonly number[];
}

export type Hidden = Pick<Finding, 'hiddenShare' | 'unseenShare'>;

/** Of a view with APPEND BY: the key that holds the period, and the first day that is not closed. */
export interface Closed {
  readonly key: number;
  readonly until: string;
  /** In the closed periods alone. */
  readonly hidden?: Hidden;
}

export interface Regrouped {
  readonly groups: readonly Group[];
  /** The query fixes every stored key, so a group that the store hides is not part of one that it shows. */
  readonly fixesKeys: boolean;
}

export interface Regrouping {
  /** Whatever the values of its constants. */
  readonly fixesKeys: boolean;
  /** It reads no table and no label of an enum, so the same constants give the same groups each time. */
  readonly isRepeatable: boolean;
  /** A miss if some stored group is only partly in the query. */
  run(rows: ReleasedRows, client: SqlRunner): Promise<Regrouped | Miss>;
}

const SET_PATH = `SELECT pg_catalog.current_setting('search_path'), pg_catalog.set_config('search_path', $1, true)`;

const allOf = (conditions: readonly string[]): string => conditions.join(' AND ') || 'true';
const isPresent = (sql: string | undefined): sql is string => sql !== undefined;

/**
 * For a stored stage with the cube's source. A miss unless the query's rows are a union of stored groups, and so is each
 * of its groups. That holds if the query has every stored filter, and its other filters and its keys follow from the
 * stored keys. With `closed`, the query must also keep to those periods. `bound` has the values of the cube's bindings.
 */
export function regrouping(
  cube: Cube,
  bound: readonly Parameter[],
  names: Names,
  stored: Label,
  closed?: Closed,
): Regrouping | Miss {
  const asked = names.label(cube);
  const isApplied = (applied: Label['filters'][number]): boolean =>
    asked.filters.some((filter) => isSameFilter(filter, applied));
  if (!stored.filters.every(isApplied)) return new Miss('storedFilter');
  const further = cube.filters.filter(
    (_, index) => !stored.filters.some((applied) => isSameFilter(nth(asked.filters, index), applied)),
  );
  const derivation = new Derivation(stored.keys, names, [...bound]);
  const [filters, keys] = [
    further.map((term) => derivation.sqlOf(term)),
    cube.keys.map((term) => derivation.sqlOf(term)),
  ];
  const lacking = (reason: 'filter' | 'key', term: Term): Miss =>
    new Miss(isInOtherZone(term, stored, names) ? 'zone' : reason, term);
  if (!filters.every(isPresent)) return lacking('filter', nth(further, filters.indexOf(undefined)));
  if (!keys.every(isPresent)) return lacking('key', nth(cube.keys, keys.indexOf(undefined)));
  const limits = closed && cube.filters.flatMap((term) => derivation.excludes(term, closed.key, closed.until) ?? []);
  if (limits?.length === 0) return new Miss('expired');

  const positions = asked.keys.map(({ name }) => stored.keys.findIndex((key) => key.name === name));
  const isPlain = filters.length + cube.joined.length === 0 && !closed;
  const isSameGrouping = !positions.includes(-1) && new Set(positions).size === stored.keys.length;
  const fixed = [...cube.keys, ...further.flatMap(pinnedBy)];
  const confined = stored.keys.flatMap((key, at) =>
    isFixed(key, fixed, names) ? [] : (derivation.confines(further, at) ?? 'false'),
  );
  if (cube.joined.length > 0) confined.push('false');
  const fixesKeys = confined.length === 0;
  const hasEnums = [...derivation.used.values()].some(({ isEnum }) => isEnum);
  return {
    fixesKeys,
    isRepeatable: cube.joined.length === 0 && !derivation.readsTables && !hasEnums,
    async run(rows, client) {
      if (!(await areLabelsKnown(derivation, rows, client))) return new Miss('enumLabel');
      if (isPlain && isSameGrouping) {
        const groups = rows.map(({ key }, index) => ({
          key: positions.map((at) => key[at] ?? null),
          members: [index],
        }));
        return { groups, fixesKeys };
      }
      if (isPlain && keys.length === 0) return { groups: [{ key: [], members: [...rows.keys()] }], fixesKeys };

      const [used, given] = [[...derivation.used], derivation.parameters];
      const arrays = used.map(([at, type]) =>
        arrayParameter(
          type,
          rows.map(({ key }) => key[at] ?? null),
        ),
      );
      const parameters = [...given, ...arrays];
      const unnested = used.map((_, index) => `, pg_catalog.unnest($${given.length + index + 1})`).join('');
      const from = `(SELECT n${used.map(([at, { cast }]) => `, k${at}${cast} AS k${at}`).join('')}
        FROM ROWS FROM (pg_catalog.generate_series(0, ${rows.length - 1})${unnested})
          AS keys (n${used.map(([at]) => `, k${at}`).join('')})) stored`;

      const { provisos } = derivation;
      const check = provisos.length > 0 ? `WHERE NOT EXISTS (SELECT FROM ${from} WHERE NOT (${allOf(provisos)}))` : '';
      const order = keys.map((_, index) => index + 2).join(', ');
      const sql = `SELECT ${["pg_catalog.string_agg(stored.n::pg_catalog.text, ',')", ...keys].join(', ')}
        FROM ${[from, ...cube.joined].join(', ')} WHERE ${allOf(filters)}
        ${order && `GROUP BY ${order} ORDER BY ${order}`}`;
      const [[verdict] = [], groups = []] = await onCatalogPath(client, [
        { sql: `SELECT ${allOf(confined)}, ${limits?.join(' OR ') ?? 'true'} ${check}`, parameters },
        { sql, parameters },
      ]);
      if (!verdict) return new Miss('cutsPeriod');
      const [isConfined = false, keepsToClosed] = verdict.map((field) => field?.[0] === 1);
      if (!keepsToClosed) return new Miss('expired');
      return {
        groups: groups.map(([members, ...key]) => ({ key, members: members?.toString().split(',').map(Number) ?? [] })),
        fixesKeys: isConfined,
      };
    },
  };
}

/** Whether the term reads a moment of which a stored key has the periods, but in a time zone that is not the session's. */
function isInOtherZone(term: Term, { keys }: Label, names: Names): boolean {
  const terms = new Set([term]);
  for (const { args } of terms) for (const arg of args) terms.add(arg);
  const moments = [...terms].filter(({ type, place }) => place && type.name === 'timestamptz');
  return keys.some(
    ({ calendar }) =>
      calendar &&
      calendar.zone !== names.zone &&
      moments.some((each) => names.base(each, calendar.zone) === calendar.base),
  );
}

/** Guarded SQL names operators bare, and the client's search path may hold others of the same name. */
async function onCatalogPath(client: SqlRunner, statements: readonly Statement[]): Promise<Field[][][]> {
  const setPath = (path: string): Promise<Field[][]> =>
    allRows(client, { sql: SET_PATH, parameters: [textParameter(TypeOid.text, path)] });
  const [[own] = []] = await setPath('pg_catalog, pg_temp');
  // After an error, the end of the transaction puts the path back.
  const results = await Promise.all([
    ...statements.map((statement) => allRows(client, statement)),
    setPath(String(own)),
  ]);
  return results;
}

/** An enum's label may have been renamed since it was stored. */
async function areLabelsKnown({ used }: Derivation, rows: ReleasedRows, client: SqlRunner): Promise<boolean> {
  for (const [at, { cast }] of [...used].filter(([, { isEnum }]) => isEnum)) {
    const sql = `SELECT pg_catalog.unnest(pg_catalog.enum_range(NULL${cast}))`;
    const labels = new Set((await allRows(client, { sql, parameters: [] })).map(String));
    if (rows.some(({ key }) => key[at] && !labels.has(String(key[at])))) return false;
  }
  return true;
}

/** The value that a filter leaves only one choice for. */
function pinnedBy(filter: Term): Term[] {
  const [value, list] = filter.args;
  if (filter.name === 'is null' || (filter.name === '= ANY' && list?.constant?.literals?.length === 1)) return [value!];
  const bound = boundOf(filter);
  return bound?.operator === '=' ? [bound.value] : [];
}

/** Whether rows that agree on these terms agree on the key. A year and a month's name together fix a month. */
function isFixed({ name, calendar }: KeyLabel, fixed: readonly Term[], names: Names): boolean {
  if (fixed.some((term) => names.of(term) === name)) return true;
  const { base, grain } = calendar ?? {};
  if (!grain) return false;
  const fields = fixed.flatMap((term) => {
    const shown = periodShown(term);
    const own = shown && names.calendar(shown.moment);
    return own && own.base === base && fitsIn(own.grain, grain) ? shown.fields : [];
  });
  const isPeriod = (own: KeyLabel['calendar']): boolean => own?.grain === grain && own.base === base;
  return tellApart(fields, grain) || fixed.some((term) => isPeriod(names.calendar(term)));
}
