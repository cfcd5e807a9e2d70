import type { Type } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type { Expr, ExprOf } from '../plan/nodes.js';
import { isCitext, isType, type Types } from '../plan/types.js';
import { MAX_REPEATED } from '../print/copies.js';
import type { Value } from '../print/value.js';

/** One call over private rows, for a rule to spell so that it cannot fail. */
export interface Site {
  readonly call: ExprOf<'call'>;
  /** The function's name, or the operator's symbol. */
  readonly name: string;
  readonly args: readonly Value[];
  readonly types: Types;
  /** The call as written, on other arguments. */
  spell(args: readonly (Value | string)[]): Value;
  /** Demands that these arguments are constants which the call accepts, whatever rows there are. */
  requireConstant(...positions: number[]): void;
  /** The same, where `trial` makes what is tried from the call on those constants and samples of the rest. */
  requireTrial(positions: readonly number[], trial: (call: ExprOf<'call'>) => Expr): void;
  /** Demands that a constant argument meets a condition, in which `?` stands for it. */
  requireThat(position: number, condition: string, requirement: string): void;
}

/** Gives nothing if the call is not of a form that the rule knows. */
export type Rule = (site: Site) => Value | undefined;

export function rulesFor<R = Rule>(names: string, rule: NoInfer<R>): Record<string, NoInfer<R>> {
  return Object.fromEntries(names.split(' ').map((name) => [name, rule]));
}

export const asWritten: Rule = (site) => site.spell(site.args);

export const typeAt = (site: Site, position: number): Type => (site.call.args[position] as Expr).type;

export function cannotGuard(
  what: string,
  location?: number,
  hint = 'See the list of functions in the analyst guide.',
): Refusal {
  return new Refusal(`${what} cannot be used on private rows`, {
    sqlstate: SqlState.featureNotSupported,
    detail: 'Only expressions that cannot fail are run on them, since an error would show that some row exists.',
    hint,
    location,
  });
}

const PLAIN_SCALARS = [
  ...['bool', 'int2', 'int4', 'int8', 'float4', 'float8', 'numeric', 'money', 'oid'],
  ...['date', 'time', 'timetz', 'timestamp', 'timestamptz', 'interval'],
  ...['text', 'varchar', 'bpchar', 'name', 'bytea', 'bit', 'varbit', 'uuid', 'inet', 'cidr', 'macaddr'],
];

/** Values that can be compared, hashed and printed without any error. */
export function isPlainScalar(type: Type): boolean {
  return type.kind === 'e' || isCitext(type) || isType(type, ...PLAIN_SCALARS);
}

/** `value` if it lies strictly between the bounds, else NULL. It is evaluated once, and NaN counts as too high. */
export function between(value: Value, type: string, low: number | string, high: number | string): string {
  const [from, to] = [`'${low}'::${type}`, `'${high}'::${type}`];
  return `NULLIF(NULLIF(LEAST(GREATEST(${value.sql}, ${from}), ${to}), ${from}), ${to})`;
}

/** SQL that uses each value several times. */
export function reusing(values: readonly Value[], body: (...names: string[]) => string): string {
  if (values.every(({ sql }) => sql.length <= MAX_REPEATED)) return body(...values.map(({ sql }) => sql));
  const items = values.map(({ sql }, index) => `${sql} AS v${index}`).join(', ');
  return `(SELECT ${body(...values.map((_, index) => `once.v${index}`))} FROM (SELECT ${items} OFFSET 0) once)`;
}

/** The value of a number written in plain decimals. Postgres reads other forms, such as 1_000, unlike JavaScript. */
export function writtenNumber(expr: Expr | undefined): number | undefined {
  const isPlain = expr?.kind === 'literal' && expr.typmod === -1 && /^-?\d+(\.\d+)?$/.test(expr.text ?? '');
  return isPlain ? Number(expr.text) : undefined;
}

/** `value` where it meets a condition, else NULL. */
export function where(value: Value, condition: (name: string) => string): Value {
  return { ...value, sql: reusing([value], (name) => `CASE WHEN ${condition(name)} THEN ${name} END`) };
}
