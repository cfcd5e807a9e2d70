import type { Node, SelectStmt } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { columnNamed, define, extend, literal, nth, project, ref } from '../plan/build.js';
import type { Column, Definition, Expr, Plan } from '../plan/nodes.js';
import { columnsOf, identityOf, mapOwnExprs, operatorsOf, rewrite, transform } from '../plan/traverse.js';
import { withOwnArguments } from './outer-arguments.js';
import type { Collected } from './scope.js';

/** Each set is a scan of its own. */
const MAX_GROUPING_SETS = 32;

/** The GROUP BY of one SELECT: its keys, the sets they form, and how later clauses come to refer to them. */
export class Groups {
  private readonly keys: Definition[] = [];
  private readonly sets: Set<Definition>[];

  constructor(select: SelectStmt, bindKey: (node: Node) => Expr) {
    const keysOf = (node: Node): Definition[] =>
      'RowExpr' in node ? (node.RowExpr.args ?? []).flatMap(keysOf) : [this.keyFor(bindKey(node))];
    const product = (factors: Definition[][][]): Definition[][] =>
      factors.reduce((sets, factor) => limited(sets.flatMap((set) => factor.map((more) => [...set, ...more]))), [[]]);
    const expand = (node: Node): Definition[][] => {
      if (!('GroupingSet' in node)) return [keysOf(node)];
      const { kind, content = [] } = node.GroupingSet;
      if (kind === 'GROUPING_SET_SETS') return content.flatMap(expand);
      const items = content.map(keysOf);
      if (kind === 'GROUPING_SET_CUBE') return product(items.map((item) => [item, []]));
      return [...items.map((_, dropped) => items.slice(0, items.length - dropped).flat()), []];
    };
    const sets = product((select.groupClause ?? []).map(expand)).map((set) => new Set(set));
    const same = (a: Set<Definition>, b: Set<Definition>): boolean =>
      a.size === b.size && [...a].every((key) => b.has(key));
    this.sets = select.groupDistinct ? sets.filter((set) => sets.find((other) => same(set, other)) === set) : sets;
  }

  get keyExprs(): Expr[] {
    return this.keys.map(({ expr }) => expr);
  }

  /** Restates an expression over the rows of `input` as one over the groups. */
  over(input: Plan, expr: Expr): Expr {
    const replace = (part: Expr): Expr | undefined => {
      const key = this.findKey(part);
      if (key) return ref(key.column, part.location);
      if (part.kind === 'column') return ref(this.grouped(input, part.column, part.location), part.location);
      if (part.kind !== 'subquery') return undefined;
      const outer = (column: Column): Column => this.grouped(input, column, part.location);
      const inExpr = (each: Expr): Expr =>
        rewrite(each, (leaf) => (leaf.kind === 'column' ? ref(outer(leaf.column), leaf.location) : undefined));
      return {
        ...part,
        args: part.args.map((arg) => rewrite(arg, replace)),
        plan: transform(part.plan, (operator) => mapOwnExprs(operator, inExpr)),
      };
    };
    return rewrite(expr, replace);
  }

  /** Call once every later clause has gone through `over`, which may add keys. */
  plan(input: Plan, { aggregates, groupings }: Collected): Plan {
    const flags = (set: Set<Definition>): Definition[] =>
      groupings.map(({ column, args }) => {
        const bits = args.reduce((mask, arg) => mask * 2 + (set.has(this.groupingArgument(arg)) ? 0 : 1), 0);
        return { column, expr: literal(column.type, `${bits}`) };
      });
    const own = withOwnArguments(input, aggregates);
    if (this.sets.length === 1) {
      return extend({ kind: 'aggregate', ...own, keys: this.keys }, flags(nth(this.sets, 0)));
    }
    // An `ifNoised` names its aggregate's column, so the arms and their union share the aggregates' columns.
    const arms = this.sets.map((set) => {
      const keys = new Map([...set].map((key) => [key, define(key.column.name, key.expr)]));
      const values = this.keys.map((key) => {
        const present = keys.get(key);
        return present ? ref(present.column) : { ...literal(key.column.type, null), typmod: key.column.typmod };
      });
      const grouped: Plan = { kind: 'aggregate', ...own, keys: [...keys.values()] };
      return project(grouped, [
        ...values,
        ...aggregates.map(({ column }) => ref(column)),
        ...flags(set).map(({ expr }) => expr),
      ]);
    });
    const columns = [...this.keys, ...aggregates, ...groupings].map(({ column }) => column);
    return { kind: 'setOperation', operator: 'UNION ALL', arms, columns };
  }

  private findKey(expr: Expr): Definition | undefined {
    return this.keys.find((key) => identityOf(key.expr) === identityOf(expr));
  }

  private keyFor(expr: Expr): Definition {
    const existing = this.findKey(expr);
    if (existing) return existing;
    const key = define(expr.kind === 'column' ? expr.column.name : '?column?', expr);
    this.keys.push(key);
    return key;
  }

  private groupingArgument(arg: Expr): Definition {
    const key = this.findKey(arg);
    if (key) return key;
    throw new Refusal('arguments to GROUPING must be grouping expressions of the associated query level', {
      sqlstate: SqlState.groupingError,
      location: arg.location,
    });
  }

  /** A column that is not a key may still be used if its table's primary key is one, as in Postgres. */
  private grouped(input: Plan, column: Column, location?: number): Column {
    if (!columnsOf(input).has(column)) return column;
    const key = this.findKey(ref(column));
    if (key) return key.column;
    const scan = operatorsOf(input).find((each) => each.kind === 'scan' && each.columns.includes(column));
    const isInEverySet = (name: string): boolean => {
      const part = scan?.kind === 'scan' && this.findKey(ref(columnNamed(scan, name)));
      return this.sets.every((set) => part && set.has(part));
    };
    if (scan?.kind !== 'scan' || !scan.relation.primaryKey?.every(isInEverySet)) {
      throw new Refusal(
        `column "${column.name}" must appear in the GROUP BY clause or be used in an aggregate function`,
        {
          sqlstate: SqlState.groupingError,
          location,
        },
      );
    }
    const added = this.keyFor(ref(column, location));
    for (const set of this.sets) set.add(added);
    return added.column;
  }
}

function limited<T>(sets: T[]): T[] {
  if (sets.length <= MAX_GROUPING_SETS) return sets;
  throw new Refusal(`a query on private tables may have at most ${MAX_GROUPING_SETS} grouping sets`, {
    sqlstate: SqlState.statementTooComplex,
    hint: 'List the sets you need with GROUPING SETS.',
  });
}
