import type { Additive, Aggregate, Input } from '../../measure/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { isRow, nth } from '../plan/build.js';
import type { AggregateCall, AggregateOutput, Expr, Plan } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { isBuiltIn, isInteger, isType } from '../plan/types.js';
import type { Item } from '../print/block.js';
import type { RowPrinter } from '../print/expressions.js';
import { asNumber, type NumberInput } from './inputs.js';

const SPREADS: Readonly<Record<string, { readonly kind: 'variance' | 'stddev'; readonly sample: boolean }>> = {
  variance: { kind: 'variance', sample: true },
  var_samp: { kind: 'variance', sample: true },
  var_pop: { kind: 'variance', sample: false },
  stddev: { kind: 'stddev', sample: true },
  stddev_samp: { kind: 'stddev', sample: true },
  stddev_pop: { kind: 'stddev', sample: false },
};

const afterGrouping = (name: string): string =>
  `Group by the value in a subquery, and apply ${name} to the groups that it releases.`;

const HINTS: Readonly<Record<string, string>> = {
  bool_or: 'Use count(*) FILTER (WHERE ...).',
  bool_and: 'Use count(*) FILTER (WHERE NOT ...).',
  every: 'Use count(*) FILTER (WHERE NOT ...).',
  ...Object.fromEntries(['string_agg', 'array_agg', 'min', 'max'].map((name) => [name, afterGrouping(name)])),
  mode: 'Group by the value and order by count(*).',
};

function notReleased(call: AggregateCall, hint?: string): Refusal {
  const exprs = [...call.args, ...(call.withinGroup ? call.order.map(({ expr }) => expr) : [])];
  const shown = `${call.routine.name}(${call.distinct ? 'DISTINCT ' : ''}${exprs.map(({ type }) => type.display).join(', ')})`;
  return new Refusal(`${shown} cannot be released over private rows`, {
    sqlstate: SqlState.featureNotSupported,
    detail: 'There is no way to add noise to it that hides each individual.',
    hint:
      hint ??
      HINTS[call.routine.name] ??
      'Use count, sum, avg, min, max, stddev, variance, covar_samp, corr or a percentile, of numbers or times.',
    location: call.location,
  });
}

export interface CellPlace {
  readonly cell: number;
  /** Decimal places that the exact answer could have. */
  readonly scale?: number;
  readonly inMonths?: boolean;
}

/** Makes a constant float8 a parameter of the measurement, and gives its position. */
export type PassFraction = (expr: Expr) => number;

/** Turns SQL aggregates into the mechanism's, sharing inputs and cells between equal ones. */
export class Cells {
  readonly inputs: Input[] = [];
  readonly items: Item[] = [];
  readonly aggregates: Aggregate[] = [];
  /** By position, the inputs that are a `numeric` expression as it stands, with no guard or filter. */
  readonly decimals = new Map<number, Expr>();

  constructor(
    private readonly rows: Plan,
    private readonly row: RowPrinter,
    private readonly passFraction: PassFraction,
  ) {}

  place(output: AggregateOutput): CellPlace {
    const { call, denominator } = output;
    const aggregate: Aggregate = denominator
      ? { kind: 'ratio', numerator: this.additive(call), denominator: this.additive(denominator) }
      : this.aggregate(call);
    const known = this.aggregates.findIndex((other) => JSON.stringify(other) === JSON.stringify(aggregate));
    const keepsScale =
      ['sum', 'min', 'max'].includes(aggregate.kind) || (aggregate.kind === 'quantile' && !aggregate.continuous);
    const input = keepsScale && 'input' in aggregate ? this.inputs[aggregate.input ?? -1] : undefined;
    return {
      cell: known < 0 ? this.aggregates.push(aggregate) - 1 : known,
      scale: input?.kind === 'number' ? input.scale : undefined,
      inMonths: [...call.args, ...call.order.map(({ expr }) => expr)].some((expr) => this.row.value(expr).inMonths),
    };
  }

  private additive(call: AggregateCall): Additive {
    const [arg] = call.args;
    if (call.routine.name === 'sum') return { kind: 'sum', input: this.number(call, nth(call.args, 0)) };
    return { kind: call.ofUnits ? 'countUnits' : 'count', input: this.presence(call, arg) };
  }

  private aggregate(call: AggregateCall): Aggregate {
    const { name } = call.routine;
    if (!isBuiltIn(call.routine)) throw notReleased(call);
    if (call.distinct && !['count', 'min', 'max'].includes(name)) throw notReleased(call, afterGrouping(name));
    const first = (): Expr => nth(call.args, 0);
    switch (name) {
      case 'count':
        if (!call.distinct || call.ofUnits) return this.additive(call);
        return {
          kind: 'countDistinct',
          input: this.input(
            { kind: 'opaque', ...(isRow(first()) && { isRow: true }) },
            this.row.representative(first()).sql,
            call,
            first(),
          ),
        };
      case 'sum':
        return this.additive(call);
      case 'avg':
      case 'min':
      case 'max':
        return { kind: name, input: this.number(call, first()) };
      case 'covar_pop':
      case 'covar_samp':
        return { kind: 'covariance', inputs: this.pair(call), sample: name === 'covar_samp' };
      case 'corr':
        return { kind: 'correlation', inputs: this.pair(call) };
      case 'regr_slope':
        return { kind: 'regression', inputs: this.pair(call), part: 'slope' };
      case 'regr_intercept':
        return { kind: 'regression', inputs: this.pair(call), part: 'intercept' };
      case 'regr_r2':
        return { kind: 'regression', inputs: this.pair(call), part: 'r2' };
      case 'regr_avgy':
      case 'regr_avgx':
        return { kind: 'avg', input: nth(this.pair(call), Number(name === 'regr_avgx')) };
      case 'regr_count':
        return { kind: 'count', input: this.pair(call)[0] };
      case 'percentile_cont':
      case 'percentile_disc': {
        const { expr, descending } = nth(call.order, 0);
        if (!isType(first().type, 'float8')) throw notReleased(call, 'List the fractions one by one: ARRAY[$1, $2].');
        const written = literalNumber(first());
        const fraction = written >= 0 && written <= 1 ? written : { parameter: this.passFraction(first()) };
        return {
          kind: 'quantile',
          input: this.number(call, beforeCastToFloat(expr)),
          fraction,
          descending,
          continuous: name === 'percentile_cont',
          ranking: call.ranking,
        };
      }
      default: {
        const spread = SPREADS[name];
        if (!spread) throw notReleased(call);
        return { ...spread, input: this.number(call, first()) };
      }
    }
  }

  private presence(call: AggregateCall, arg: Expr | undefined): number | undefined {
    if (arg && !isNeverNull(arg, this.rows))
      return this.input({ kind: 'opaque' }, `NULLIF(num_nonnulls(${this.row.sql(arg)}), 0)`, call);
    return call.filter && this.input({ kind: 'opaque' }, 'true', call);
  }

  private numberOf(call: AggregateCall, arg: Expr): NumberInput {
    const number = asNumber(this.row.value(arg), arg.type);
    if (!number) throw notReleased(call);
    return number;
  }

  private number(call: AggregateCall, arg: Expr): number {
    const { sql, ...traits } = this.numberOf(call, arg);
    // A guard may have to turn an extreme value into NULL.
    const isUnguarded = [this.row.sql(arg), `${this.row.sql(arg)}::int4`].includes(sql);
    const position = this.input(traits, sql, call, isUnguarded ? arg : undefined);
    if (isUnguarded && !call.filter && traits.type === 'numeric') this.decimals.set(position, arg);
    return position;
  }

  private pair(call: AggregateCall): [number, number] {
    const numbers = call.args.map((arg) => this.numberOf(call, arg));
    const [x, y] = numbers.map(({ sql, ...traits }, index) =>
      this.input(traits, `CASE WHEN ${nth(numbers, 1 - index).sql} IS NOT NULL THEN ${sql} END`, call),
    );
    return [x as number, y as number];
  }

  /** `source`, if given, is NULL exactly when `sql` is. */
  private input(
    traits: { kind: 'opaque' } | Omit<NumberInput, 'sql'>,
    value: string,
    call: AggregateCall,
    source?: Expr,
  ): number {
    const sql = call.filter ? `CASE WHEN ${this.row.sql(call.filter)} THEN ${value} END` : value;
    const known = this.items.findIndex((item, index) => item.sql === sql && this.inputs[index]?.kind === traits.kind);
    if (known >= 0) return known;
    const column = `x${this.items.length + 1}`;
    this.items.push({ sql, name: column });
    const nullable = call.filter !== undefined || !source || !isNeverNull(source, this.rows);
    return this.inputs.push({ ...traits, column, nullable }) - 1;
  }
}

/** `percentile_cont` takes floats, but the search is shorter, and its answers rounder, if it knows the decimal places. */
function beforeCastToFloat(expr: Expr): Expr {
  const inner = expr.kind === 'cast' && isType(expr.type, 'float8') ? nth(expr.args, 0) : expr;
  return isInteger(inner.type) || isType(inner.type, 'numeric') ? inner : expr;
}

function literalNumber(expr: Expr): number {
  if (expr.kind === 'cast' && expr.typmod === -1 && !isInteger(expr.type)) return literalNumber(nth(expr.args, 0));
  return expr.kind === 'literal' && expr.typmod === -1 && expr.text?.trim() ? Number(expr.text) : NaN;
}
