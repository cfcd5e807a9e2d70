import { FIRST_USER_OID } from '../../catalog/fingerprint.js';
import { arrayParameter, float8Array } from '../../sql/arrays.js';
import { float8Field, TypeOid, type Field, type Oid, type Parameter } from '../../sql/values.js';
import { quoteName } from '../../sql/quote.js';
import type { Measurement } from '../model.js';

/** What every probe of one measurement is printed from. */
export interface ProbeOptions {
  readonly measurement: Measurement;
  /** Whether units are grouped by `pu_hash`. Differential privacy has no worlds. */
  readonly hasWorlds: boolean;
  /** With the guards off, no unit is left out and no total is rounded. */
  readonly guarded: boolean;
  /** The pass's secret key, as an int8. */
  readonly key: Buffer;
  /** The most groups that a unit counts in, if a setting gives that. */
  readonly groupLimit: number | undefined;
}

/** Adds a bind parameter and gives the SQL for it. `name` stands for it in EXPLAIN. */
export type Bind = (name: string, parameter: Parameter) => string;

/** The options, and the parameters of the one statement being printed. */
export interface Probe extends ProbeOptions {
  readonly bind: Bind;
  readonly keySql: string;
}

export type ProbeSql = (probe: Probe) => string;

/** Whether a unit may be in several groups. */
export function overlaps({ keys, unit }: Measurement): boolean {
  return keys.length > 0 && !unit.oneGroupEach && !unit.oneRowEach;
}

export function startProbe(options: ProbeOptions, bind: Bind): Probe {
  return { ...options, bind, keySql: bind('key', { type: TypeOid.int8, format: 'binary', value: options.key }) };
}

/** The rows that a probe reads, and the groups they fall in. */
export interface Scope {
  readonly from: string;
  readonly keys: readonly string[];
  readonly keyTypes: readonly Oid[];
  /** Numbers that were given for each group. */
  readonly given: readonly string[];
}

export function sourceColumn({ column }: { readonly column: string }): string {
  return `source.${quoteName(column)}`;
}

export function named(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}${index}`);
}

export function positions(count: number): string {
  return Array.from({ length: count }, (_, index) => index + 1).join(', ');
}

/** Sets a query off as a subquery. It is not indented, since a literal in it may hold a line break. */
export function subquery(sql: string, alias: string): string {
  return `(\n${sql}\n) AS ${alias}`;
}

/**
 * Ends a subquery whose columns must be worked out once, not again at each use. Unquoted, the zero would be cast,
 * and the planner would take it for a real offset, which rules out parallel workers.
 */
export const FENCE = "OFFSET '0'";

export function allGroups({ measurement }: Probe): Scope {
  const { source, keys } = measurement;
  return {
    from: subquery(source, 'source'),
    keys: keys.map(sourceColumn),
    keyTypes: keys.map(({ type }) => type.oid),
    given: [],
  };
}

/**
 * Only groups that are being shown. Their one key is their position in `groups`, from 1. Each list in `given` has a
 * number for each of them.
 */
export function shownGroups(
  probe: Probe,
  groups: readonly { readonly key: readonly Field[] }[],
  given: readonly (readonly number[])[] = [],
  { from, keys, keyTypes }: Scope = allGroups(probe),
): Scope {
  const { bind, measurement } = probe;
  if (keys.length === 0) {
    const scalar = ([value = 0]: readonly number[]): string =>
      bind('given', { type: TypeOid.float8, format: 'binary', value: float8Field(value) });
    return { from, keys: ['1::int4'], keyTypes: [TypeOid.int4], given: given.map(scalar) };
  }
  const arrays = [
    ...measurement.keys.map(({ type }, index) =>
      bind(
        'shown',
        arrayParameter(
          type,
          groups.map(({ key }) => key[index] ?? null),
        ),
      ),
    ),
    ...given.map((values) => bind('given', float8Array(values))),
  ];
  const [keyNames, givenNames] = [named('key', keys.length), named('given', given.length)];
  const shown = `unnest(${arrays.join(', ')}) WITH ORDINALITY AS shown (${[...keyNames, ...givenNames].join(', ')}, place)`;
  const matches = keys.map((key, index) => {
    const plain = keyTypes[index]! < FIRST_USER_OID && groups.every((group) => group.key[index] !== null);
    // Equality of arrays is slower, but it matches NULL to NULL, needs no operator on the path, and can be hashed.
    return plain ? `${key} = shown.key${index}` : `ARRAY[${key}] = ARRAY[shown.key${index}]`;
  });
  return {
    from: `${from}\nJOIN ${shown} ON ${matches.join(' AND ')}`,
    keys: ['shown.place::int4'],
    keyTypes: [TypeOid.int4],
    given: givenNames.map((name) => `shown.${name}`),
  };
}
