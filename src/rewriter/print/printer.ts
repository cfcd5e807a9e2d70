import { quoteName, quoteQualified } from '../../sql/quote.js';
import { unreachable } from '../../sql/refusal.js';
import { nth, ref } from '../plan/build.js';
import type { Column, Expr, Join, Plan, PlanOf, Measure, Scan, SetOperation, Sort } from '../plan/nodes.js';
import { columnsOf, columnsRead, inputsOf, outerColumns, ownExprs, partsOf, standsAlone } from '../plan/traverse.js';
import { type Block, type Item, numbered, overItem, render, valueOf } from './block.js';
import type { Dialect } from './dialect.js';
import { RowPrinter } from './expressions.js';
import { retypedSql } from './spell.js';
import { oneOf, typedValue, type Value, type Values } from './value.js';

/** Longer expressions get a column of their own, so that using them twice does not double the text. */
const MAX_INLINED = 1000;

type Needed = ReadonlySet<Column>;

/** Prints one SQL statement from a plan. Equal plans give equal text. */
export class Printer {
  private aliases = 0;
  /** The operators whose rows an outer join can replace with NULLs. */
  private readonly blanked = new Set<Plan>();

  constructor(private readonly dialect: Dialect) {}

  /** A SELECT over the plan's rows. `items` may read the columns that `exprs` do. */
  select(plan: Plan, exprs: readonly Expr[], items: (row: RowPrinter) => readonly Item[]): string {
    const needed = new Set(exprs.flatMap(columnsRead));
    const whole = this.block(plan, needed, new Map());
    // A guard may move a value into a subquery, where a window or an aggregate would mean something else.
    const isPlain = !this.dialect.isGuarded && exprs.every((expr) => expr.kind === 'column');
    const block = isPlain ? whole : this.open(whole, needed);
    return render(block, items(this.row(block, new Map())));
  }

  private readonly subquery = (
    plan: Plan,
    outputs: readonly Column[],
    outer: Values,
  ): { sql: string; values: Value[] } => {
    const block = this.block(plan, new Set(outputs), outer);
    const values = outputs.map((column) => valueOf(column, block.values.has(column) ? block.values : outer));
    return { sql: render(block, numbered(values)), values };
  };

  private row(block: Pick<Block, 'values'>, outer: Values): RowPrinter {
    return new RowPrinter(this.dialect, new Map([...outer, ...block.values]), this.subquery);
  }

  private alias(): string {
    return `t${++this.aliases}`;
  }

  private wrap(block: Block, needed: Needed, prefix = ''): Block {
    const columns = [...block.values].filter(([column]) => needed.has(column));
    return overItem(`${prefix}(${render(block, numbered(columns.map(([, value]) => value)))})`, this.alias(), columns);
  }

  private open(block: Block, needed: Needed): Block {
    return block.closed ? this.wrap(block, needed) : block;
  }

  private block(plan: Plan, wanted: Needed, outer: Values): Block {
    const needed = new Set([...wanted, ...ownExprs(plan).flatMap(columnsRead)]);
    switch (plan.kind) {
      case 'scan':
        return this.scan(plan, wanted);
      case 'values':
        return this.values(plan, outer);
      case 'functions':
        return this.functions(plan, outer);
      case 'measure':
        return this.measure(plan, wanted);
      case 'setOperation':
        return this.setOperation(plan, outer);
      case 'join':
        return this.join(plan, needed, outer);
      case 'filter':
      case 'extend':
      case 'aggregate':
      case 'window':
      case 'sort':
        return this.unary(plan, this.open(this.block(plan.input, needed, outer), needed), wanted, outer);
      default:
        return unreachable(plan);
    }
  }

  private unary(
    plan: PlanOf<'filter' | 'extend' | 'aggregate' | 'window' | 'sort'>,
    input: Block,
    wanted: Needed,
    outer: Values,
  ): Block {
    const row = this.row(input, outer);

    switch (plan.kind) {
      case 'filter':
        return { ...input, where: [...input.where, ...plan.conjuncts.map((conjunct) => row.sql(conjunct))] };
      case 'extend': {
        const exprs = plan.definitions.map((definition) => this.dialect.defined(definition));
        const added = plan.definitions.map(({ column }, index) => [column, row.value(nth(exprs, index))] as const);
        // Inlined into an aggregate, a value of the outer row alone would move the aggregate to the outer query.
        const readsOuter = exprs.flatMap(columnsRead).some((column) => !input.values.has(column));
        // A COLLATE clause overrides other collations only until it has become a column's.
        const collates = exprs.flatMap(partsOf).some(({ kind }) => kind === 'collate');
        const closed = readsOuter || collates || added.some(([, { sql }]) => sql.length > MAX_INLINED);
        return { ...input, values: new Map([...input.values, ...added]), computes: true, closed };
      }
      case 'aggregate': {
        const keys = plan.keys.map(({ column, expr }) => [column, row.representative(expr)] as const);
        const outputs = plan.outputs.map(({ column, call }) => [column, row.aggregate(call)] as const);
        const isImplied = keys.length === 0 && plan.outputs.some(({ column }) => wanted.has(column));
        const grouping = isImplied ? [] : [`GROUP BY ${keys.map(([, { sql }]) => sql).join(', ') || '()'}`];
        // Moved into HAVING, a condition would compute an aggregate that holds a subquery again for each mention.
        // Any column may turn out to hold one, once the planner has flattened the blocks around this.
        const isFenced = this.dialect.isGuarded && outputs.length > 0;
        const tail = [...grouping, ...(isFenced ? ['OFFSET 0'] : [])].join(' ');
        return { ...input, values: new Map([...keys, ...outputs]), tail, closed: true };
      }
      case 'window': {
        const read = [...input.values.keys()].filter(
          (column) => wanted.has(column) || ownExprs(plan).some((expr) => columnsRead(expr).includes(column)),
        );
        const values = new Map(input.values).set(plan.output.column, row.window(plan.output, read));
        return { ...input, values, closed: true };
      }
      case 'sort': {
        const passedOn = [...input.values.keys()].filter((column) => wanted.has(column));
        const ties = this.dialect.breaksTiesIn(plan) ? row.tieBreakers(passedOn) : [];
        return { ...input, ...sortClauses(plan, row, ties), closed: true };
      }
    }
  }

  private scan(scan: Scan, wanted: Needed): Block {
    const alias = this.alias();
    const columns = scan.columns.filter((column) => wanted.has(column));
    this.dialect.scan(scan, columns, this.blanked.has(scan));
    const value = (column: Column): Value => {
      const sql = `${alias}.${quoteName(column.name)}`;
      const declared = scan.relation.columns[scan.columns.indexOf(column)];
      return typedValue(declared && declared.type !== column.type.oid ? retypedSql(sql, column) : sql, column);
    };
    return {
      from: `${scan.only ? 'ONLY ' : ''}${scan.relation.schema ? quoteQualified(scan.relation) : scan.relation.name} ${alias}`,
      where: [],
      values: new Map(columns.map((column) => [column, value(column)])),
    };
  }

  private values({ columns, rows }: PlanOf<'values'>, outer: Values): Block {
    if (columns.length === 0) return { where: [], values: new Map() };
    const row = this.row({ values: new Map() }, outer);
    const cells = rows.map((exprs) => exprs.map((expr) => row.value(expr)));
    const list = cells.map((values) => `(${values.map(({ sql }) => sql).join(', ')})`).join(', ');
    return this.named(
      `(VALUES ${list})`,
      columns.map((column, index) => [
        column,
        oneOf(
          '',
          cells.map((values) => nth(values, index)),
        ),
      ]),
    );
  }

  private functions(plan: PlanOf<'functions'>, outer: Values): Block {
    const row = this.row({ values: new Map() }, outer);
    const call = (expr: Expr): string => {
      const sql = row.sql(expr);
      // Only a function call may stand in FROM.
      return expr.kind === 'call' && (expr.routine.returnsSet || expr.routine.outputColumns.length > 1)
        ? sql
        : `COALESCE(${sql})`;
    };
    const calls =
      this.dialect.functionRows(plan)?.map((array) => `pg_catalog.unnest(${array})`) ?? plan.calls.map(call);
    const item = `ROWS FROM (${calls.join(', ')})${plan.ordinality ? ' WITH ORDINALITY' : ''}`;
    return this.named(
      item,
      plan.columns.map((column) => [column, typedValue('', column)]),
    );
  }

  private named(item: string, columns: readonly (readonly [Column, Value])[]): Block {
    const block = overItem(item, this.alias(), columns);
    return { ...block, from: `${block.from}(${columns.map((_, index) => `c${index + 1}`).join(', ')})` };
  }

  private measure(measure: Measure, wanted: Needed): Block {
    const all = [...columnsOf(measure)];
    // With no column wanted, the number of groups still matters.
    const columns = all.filter((column, index) => wanted.has(column) || index < Math.min(1, measure.keys.length));
    if (columns.length === 0) return { where: [], values: new Map() };
    const arrays = columns.map((column) => this.dialect.released(measure, column));
    const item = `ROWS FROM (${arrays.map(({ array }) => `pg_catalog.unnest(${array})`).join(', ')})`;
    const block = this.named(
      item,
      columns.map((column) => [column, typedValue('', column)]),
    );
    const values = columns.map(
      (column, index) => [column, nth(arrays, index).value(valueOf(column, block.values).sql)] as const,
    );
    return { ...block, values: new Map(values), computes: true };
  }

  private setOperation({ operator, arms, columns }: SetOperation, outer: Values): Block {
    const selects = arms.map((arm) => this.subquery(arm.plan, arm.columns, outer));
    const merged = columns.map(
      (column, index) =>
        [
          column,
          oneOf(
            '',
            selects.map(({ values }) => nth(values, index)),
          ),
        ] as const,
    );
    const sides = selects.map(({ sql }) => (operator === 'UNION ALL' ? sql : this.represented(sql, merged, outer)));
    return overItem(`(${sides.map((sql) => `(${sql})`).join(` ${operator} `)})`, this.alias(), merged);
  }

  /** INTERSECT and EXCEPT keep any one of equal rows, so those must be identical before they meet. */
  private represented(select: string, columns: readonly (readonly [Column, Value])[], outer: Values): string {
    const block = overItem(`(${select})`, this.alias(), columns);
    const row = this.row(block, outer);
    const values = columns.map(([column]) => row.representative(ref(column)));
    const isSame = columns.every(([column], index) => nth(values, index).sql === valueOf(column, block.values).sql);
    return isSame ? select : render(block, numbered(values));
  }

  private blank(plan: Plan): void {
    // What an aggregate reads is not passed on as it is stored.
    if (this.blanked.has(plan) || plan.kind === 'aggregate') return;
    this.blanked.add(plan);
    for (const input of inputsOf(plan)) this.blank(input);
  }

  private join(join: Join, wanted: Needed, outer: Values): Block {
    const lateral = outerColumns(join.right).filter((column) => columnsOf(join.left).has(column));
    const needed = new Set([...wanted, ...lateral]);
    const side = (block: Block, isolate: boolean, prefix?: string): Block =>
      isolate || block.closed || !block.from ? this.wrap(block, needed, prefix) : block;
    const isPlain = (block: Block): boolean => !block.computes && (join.type === 'left' || block.where.length === 0);

    for (const plan of { inner: [], left: [join.right], full: [join.left, join.right] }[join.type]) this.blank(plan);
    const first = this.block(join.left, needed, outer);
    const left = side(first, join.type === 'full' && !isPlain(first));
    const second = this.block(join.right, needed, new Map([...outer, ...left.values]));
    const right =
      lateral.length > 0 ? side(second, true, 'LATERAL ') : side(second, join.type !== 'inner' && !isPlain(second));

    const values = new Map([...left.values, ...right.values]);
    const row = this.row({ values }, outer);
    const on = [...join.on.map((conjunct) => row.sql(conjunct)), ...right.where].join(' AND ') || 'true';
    const keyword = { inner: 'JOIN', left: 'LEFT JOIN', full: 'FULL JOIN' }[join.type];
    // Its rows were counted as a whole. The planner could make it an inner join, and bring private rows to one side first.
    const isFenced = this.dialect.isGuarded && join.type === 'full' && standsAlone(join);
    return {
      ...(isFenced && { tail: 'OFFSET 0', closed: true }),
      from: `${left.from} ${keyword} ${right.isJoin ? `(${right.from})` : right.from} ON ${on}`,
      where: left.where,
      values,
      isJoin: true,
      computes: left.computes ?? right.computes,
    };
  }
}

function sortClauses(sort: Sort, row: RowPrinter, ties: readonly string[]): Pick<Block, 'distinct' | 'tail'> {
  const distinct = sort.distinctOn.map((key) => row.sortKey(key));
  const order = [...row.order(sort.order), ...(ties.length > 0 ? [...distinct, ...ties] : [])];
  const limit = sort.limit && row.offset(sort.limit);
  const clauses = [
    order.length > 0 && `ORDER BY ${order.join(', ')}`,
    sort.offset && `OFFSET ${row.offset(sort.offset)}`,
    limit && (sort.withTies ? `FETCH FIRST (${limit}) ROWS WITH TIES` : `LIMIT ${limit}`),
  ];
  return {
    distinct: distinct.length > 0 ? `DISTINCT ON (${distinct.join(', ')})` : undefined,
    tail: clauses.filter(Boolean).join(' '),
  };
}
