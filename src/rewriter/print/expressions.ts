import { nth } from '../plan/build.js';
import type { AggregateCall, Column, Expr, ExprOf, Frame, Plan, SortKey, WindowOutput } from '../plan/nodes.js';
import { identityOf } from '../plan/traverse.js';
import { withoutLosslessCasts } from '../plan/types.js';
import { valueOf } from './block.js';
import type { CallOrder, Dialect } from './dialect.js';
import { operatorSql, routineSql } from './spell.js';
import type { Value, Values } from './value.js';

export type PrintSubquery = (plan: Plan, outputs: readonly Column[], outer: Values) => { sql: string; values: Value[] };

/** Prints the expressions over one row. */
export class RowPrinter {
  constructor(
    private readonly dialect: Dialect,
    private readonly values: Values,
    private readonly printSubquery: PrintSubquery,
  ) {}

  value(expr: Expr): Value {
    const whole = this.dialect.whole(expr);
    if (whole) return whole;
    switch (expr.kind) {
      case 'column':
        return valueOf(expr.column, this.values);
      case 'subquery':
        return this.subquery(expr);
      case 'parameter':
      case 'ifNoised':
        throw new Error(`a ${expr.kind} was left in the plan`);
      default:
        return this.dialect.operation(
          expr,
          expr.args.map((arg) => this.value(arg)),
        );
    }
  }

  sql(expr: Expr): string {
    return this.value(expr).sql;
  }

  offset(expr: Expr): string {
    return this.dialect.offset(expr, this.value(expr));
  }

  sortKey(expr: Expr): string {
    return this.dialect.sortKey(expr, this.value(expr));
  }

  order(keys: readonly SortKey[], sqlOf = (expr: Expr): string => this.sortKey(expr)): string[] {
    return keys.map(({ expr, descending, nullsFirst }) => {
      const nulls = nullsFirst === descending ? '' : ` NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`;
      return `${sqlOf(expr)}${descending ? ' DESC' : ''}${nulls}`;
    });
  }

  representative(expr: Expr): Value {
    return this.dialect.representative(expr, this.value(expr));
  }

  /** A key that goes to the proxy. */
  releasedKey(expr: Expr): Value {
    return this.dialect.releasedKey(expr, this.representative(expr));
  }

  /** Sort keys that leave only identical rows tied. */
  tieBreakers(columns: Iterable<Column>): string[] {
    return this.dialect.tieBreakers([...columns].map((column) => [column, valueOf(column, this.values)]));
  }

  aggregate(call: AggregateCall, over = ''): Value {
    const filter = call.filter ? ` FILTER (WHERE ${this.sql(call.filter)})` : '';
    const name = routineSql(call.routine);
    const aggregated = call.withinGroup ? call.order.map(({ expr }) => expr) : call.args;
    const direct = call.withinGroup ? call.args.map((arg) => this.sql(arg)).join(', ') : '';
    const values = aggregated.map((expr) => this.value(expr));
    const spell = (args: readonly string[], options?: CallOrder): string => {
      if (call.withinGroup) {
        const keys = this.order(call.order, (expr) => nth(args, aggregated.indexOf(expr)));
        return `${name}(${direct}) WITHIN GROUP (ORDER BY ${keys.join(', ')})${filter}${over}`;
      }
      const list = args.length === 0 && call.routine.kind === 'a' ? '*' : args.join(', ');
      // With DISTINCT, a key must be spelled as the argument is.
      const asArgument = (key: Expr): string =>
        args[
          aggregated.findIndex((arg) => identityOf(withoutLosslessCasts(arg)) === identityOf(withoutLosslessCasts(key)))
        ] ?? this.sortKey(key);
      const written = call.distinct ? this.order(call.order, asArgument) : this.order(call.order);
      const keys = !options ? written : 'sorted' in options ? args : [...written, options.thenBy];
      const order = keys.length > 0 ? ` ORDER BY ${keys.join(', ')}` : '';
      return `${name}(${call.distinct ? 'DISTINCT ' : ''}${list}${order})${filter}${over}`;
    };
    return this.dialect.aggregate(call, values, Object.assign(spell, { isWindow: over !== '' }));
  }

  window(window: WindowOutput, row: Iterable<Column>): Value {
    const { call, partition } = window;
    const untied = this.dialect.withoutTies(window);
    const { frame } = untied ?? window;
    const order = this.order(window.order, (key) => this.dialect.windowOrder(window, key, this.value(key)));
    if (untied) order.push(...this.tieBreakers(row));
    const clauses = [
      partition.length > 0 && `PARTITION BY ${partition.map((key) => this.sortKey(key)).join(', ')}`,
      order.length > 0 && `ORDER BY ${order.join(', ')}`,
      frame && this.frame(frame),
    ];
    return this.aggregate(call, ` OVER (${clauses.filter(Boolean).join(' ')})`);
  }

  private frame({ mode, start, end, exclusion }: Frame): string {
    const [from, to] = [start, end].map(({ edge, offset }) => (offset ? `${this.offset(offset)} ${edge}` : edge));
    return `${mode} BETWEEN ${from} AND ${to} ${exclusion}`.trimEnd();
  }

  private subquery(expr: ExprOf<'subquery'>): Value {
    const { sql, values } = this.printSubquery(expr.plan, expr.outputs, this.values);
    const left = expr.args.map((arg) => this.sql(arg)).join(', ');
    // Postgres hashes NOT IN, but not the `<> ALL` that means the same.
    const isNotIn = !this.dialect.qualifiesOperators && expr.test === 'ALL' && expr.comparison?.operator?.name === '<>';
    const plain = isNotIn
      ? `((${left}) NOT IN (${sql}))`
      : expr.comparison
        ? `((${left}) ${operatorSql(expr.comparison, this.dialect.qualifiesOperators)} ${expr.test} (${sql}))`
        : `(${{ exists: 'EXISTS ', array: 'ARRAY' }[expr.test as string] ?? ''}(${sql}))`;
    return this.dialect.subquery(expr, sql, values, plain);
  }
}
