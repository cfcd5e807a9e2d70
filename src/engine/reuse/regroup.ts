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
import { boundOf } from './calendar.js';
import { Derivation } from './derive.js';
import { isSameFilter, type Label, type Names } from './labels.js';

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

export interface Regrouping {
  /** The query fixes every stored key, so a group that the store hides is not part of one that it shows. */
  readonly fixesKeys: boolean;
  /** Undefined if some stored group is only partly in the query. */
  run(rows: ReleasedRows, client: SqlRunner): Promise<Group[] | undefined>;
}

const SET_PATH = `SELECT pg_catalog.current_setting('search_path'), pg_catalog.set_config('search_path', $1, true)`;

const isPresent = (sql: string | undefined): sql is string => sql !== undefined;

/**
 * Undefined unless the query's rows are a union of stored groups, and so is each of its groups. That holds if both
 * have one source, the query has every stored filter, and its other filters and its keys follow from the stored keys.
 * With `closed`, the query must also keep to those periods. `bound` has the values of the cube's bindings.
 */
export function regrouping(
  cube: Cube,
  bound: readonly Parameter[],
  names: Names,
  stored: Label,
  closed?: Closed,
): Regrouping | undefined {
  const asked = names.label(cube);
  const isApplied = (applied: Label['filters'][number]): boolean =>
    asked.filters.some((filter) => isSameFilter(filter, applied));
  if (asked.source !== stored.source || !stored.filters.every(isApplied)) return undefined;
  const further = cube.filters.filter(
    (_, index) => !stored.filters.some((applied) => isSameFilter(nth(asked.filters, index), applied)),
  );
  const derivation = new Derivation(stored.keys, names, [...bound]);
  const [filters, keys] = [
    further.map((term) => derivation.sqlOf(term)),
    cube.keys.map((term) => derivation.sqlOf(term)),
  ];
  if (!filters.every(isPresent) || !keys.every(isPresent)) return undefined;
  const limits = closed && cube.filters.flatMap((term) => derivation.excludes(term, closed.key, closed.until) ?? []);
  if (limits?.length === 0) return undefined;

  const positions = asked.keys.map(({ name }) => stored.keys.findIndex((key) => key.name === name));
  const isPlain = filters.length + cube.joined.length === 0 && !closed;
  const isSameGrouping = !positions.includes(-1) && new Set(positions).size === stored.keys.length;
  return {
    fixesKeys: cube.joined.length === 0 && fixesKeys([...cube.keys, ...further.flatMap(pinnedBy)], stored, names),
    async run(rows, client) {
      if (!(await areLabelsKnown(derivation, rows, client))) return undefined;
      if (isPlain && isSameGrouping) {
        return rows.map(({ key }, index) => ({ key: positions.map((at) => key[at] ?? null), members: [index] }));
      }
      if (isPlain && keys.length === 0) return [{ key: [], members: [...rows.keys()] }];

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
      const checks = [
        ...(provisos.length > 0 ? [`NOT EXISTS (SELECT FROM ${from} WHERE NOT (${provisos.join(' AND ')}))`] : []),
        ...(limits ? [`(${limits.join(' OR ')})`] : []),
      ];
      const order = keys.map((_, index) => index + 2).join(', ');
      const sql = `SELECT ${["pg_catalog.string_agg(stored.n::pg_catalog.text, ',')", ...keys].join(', ')}
        FROM ${[from, ...cube.joined].join(', ')} WHERE ${filters.join(' AND ') || 'true'}
        ${order && `GROUP BY ${order} ORDER BY ${order}`}`;
      const [isSure = [], groups = []] = await onCatalogPath(client, [
        { sql: `SELECT WHERE ${checks.join(' AND ') || 'true'}`, parameters },
        { sql, parameters },
      ]);
      if (isSure.length === 0) return undefined;
      return groups.map(([members, ...key]) => ({ key, members: members?.toString().split(',').map(Number) ?? [] }));
    },
  };
}

/** Guarded SQL names operators bare, and the client's search path may hold others of the same name. */
async function onCatalogPath(client: SqlRunner, statements: readonly Statement[]): Promise<Field[][][]> {
  const setPath = (path: string): Promise<Field[][]> =>
    allRows(client, { sql: SET_PATH, parameters: [textParameter(TypeOid.text, path)] });
  const [[own] = []] = await setPath('pg_catalog, pg_temp');
  const results = [];
  for (const statement of statements) results.push(await allRows(client, statement));
  // After an error, the end of the transaction does this.
  await setPath(String(own));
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

function fixesKeys(fixed: readonly Term[], stored: Label, names: Names): boolean {
  return stored.keys.every(({ name, calendar }) =>
    fixed.some((term) => {
      const own = names.calendar(term);
      return names.of(term) === name || (!!own?.grain && own.base === calendar?.base && own.grain === calendar.grain);
    }),
  );
}
