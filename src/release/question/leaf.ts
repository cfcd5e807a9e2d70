/**
 * Restates an aggregate over a release as one over the release's answer. The scan becomes a list of groups, each with
 * its counts, and a count becomes their sum. Conditions on the release alone go into the question. Any other column
 * that is read becomes a key of the groups, so Postgres can join, filter and group them as it would the table's rows.
 */
import { resolveFunction } from '../../rewriter/bind/resolve.js';
import type { Binder } from '../../rewriter/bind/scope.js';
import { conjunctsOf, extend, filter, form, newColumn, plain, ref, template } from '../../rewriter/plan/build.js';
import type { AggregateOutput, Column, Definition, Expr, Plan, PlanOf, Scan } from '../../rewriter/plan/nodes.js';
import {
  columnsRead,
  inputsOf,
  mapOwnExprs,
  outerColumns,
  ownExprs,
  partsOf,
  rewrite,
} from '../../rewriter/plan/traverse.js';
import { isBuiltIn, isNumber } from '../../rewriter/plan/types.js';
import type { Condition, Key, Measure, Question } from '../answer/model.js';
import { typeSql } from '../column-types.js';
import { unsupported } from '../refusals.js';
import { isTreeCall } from './calls.js';
import { Conditions, joined } from './conditions.js';

/** The operators from this one down to a scan of a release, if each treats every row by itself. */
export function spineOf(plan: Plan): Plan[] | undefined {
  if (plan.kind === 'scan') return plan.relation.exposure.kind === 'release' ? [plan] : undefined;
  if (plan.kind === 'sort') return (plan.limit ?? plan.offset ?? plan.distinctOn[0]) ? undefined : withSpine(plan);
  return ['filter', 'extend', 'join'].includes(plan.kind) ? withSpine(plan) : undefined;
}

function withSpine(plan: Plan): Plan[] | undefined {
  const below = inputsOf(plan).map(spineOf).find(Boolean);
  return below && [plan, ...below];
}

function castTo(column: Column, expr: Expr): Expr {
  return { kind: 'template', parts: ['', `::${typeSql(column)}`], type: column.type, typmod: -1, args: [expr] };
}

export class Leaf {
  readonly plan: Plan;
  readonly question: Question;
  private readonly scan: Scan;
  private readonly conditions: Conditions;
  private readonly definitions: readonly Definition[];
  /** At and above an outer join that can blank the release's row, a condition also meets rows that are not units. */
  private readonly blankedAt: number;
  private readonly where: Condition[] = [];
  private readonly keys: Map<Column, Key>;
  private readonly measures = new Map<Column, Measure>();
  /** Grows from the top down. */
  private readonly needed = new Set<Column>();
  private regrouped: boolean;

  /** `first` is the number of the parameter that will hold the answer's first list. */
  constructor(
    aggregate: PlanOf<'aggregate'>,
    private readonly spine: readonly Plan[],
    private readonly binder: Binder,
    private readonly first: number,
  ) {
    this.scan = spine.at(-1) as Scan;
    this.conditions = new Conditions(binder.types);
    this.definitions = spine.flatMap((plan) => (plan.kind === 'extend' ? plan.definitions : []));
    this.blankedAt = spine.findLastIndex(
      (plan, at) =>
        plan.kind === 'join' && (plan.type === 'full' || (plan.type === 'left' && plan.right === spine[at + 1])),
    );
    this.keys = new Map(this.scan.columns.map((column) => [column, { column }]));
    const isPlain = (key: Expr): boolean =>
      this.isOwn(key) && (key.kind === 'column' || isTreeCall(key, 'ancestor') || !columnsRead(key)[0]);
    this.regrouped =
      spine.some(({ kind }) => kind === 'join') || !aggregate.keys.every(({ expr }) => isPlain(this.inline(expr)));

    const sums = aggregate.outputs.map((output) => this.sum(output));
    const grouping = this.reading({ ...aggregate, outputs: sums.map(([output]) => output) });
    this.plan = extend(
      { ...grouping, input: this.descend(0) },
      sums.map(([, result]) => result),
    );
    const [keys, measures] = [[...this.keys.values()], [...this.measures.values()]];
    const [{ regrouped }, { operands }, { relation }] = [this, this.conditions, this.scan];
    const isTotal = aggregate.keys.length === 0 && !regrouped;
    this.question = { relation, where: joined('and', this.where), keys, measures, operands, regrouped, isTotal };
    const beyondSums = measures.find(({ part, quantile }) => part !== 'value' || quantile);
    if (!regrouped || !beyondSums) return;
    const hint = 'Write one FILTER (WHERE ...) for each group, or count in a subquery and join the result.';
    throw unsupported('bounds and percentiles need GROUP BY on plain columns, and no join', hint, beyondSums.location);
  }

  private newList(): Column {
    return newColumn('list', plain(this.binder.types.named('text')));
  }

  private inline(expr: Expr): Expr {
    return rewrite(expr, (part) => {
      const definition = this.definitions.find(({ column }) => part.kind === 'column' && column === part.column);
      return definition && this.inline(definition.expr);
    });
  }

  private isOwn(expr: Expr): boolean {
    const isLookup = (part: Expr): boolean => part.kind === 'subquery' && columnsRead(part).length > 0;
    return columnsRead(expr).every((column) => this.scan.columns.includes(column)) && !partsOf(expr).some(isLookup);
  }

  /** Moves what it can of the conjuncts that stand above `spine[at]` into `asked`, and gives the others. */
  private ask(conjuncts: readonly Expr[], at: number, asked: Condition[]): Expr[] {
    const left = conjuncts.filter((each) => at <= this.blankedAt || !this.isOwn(this.inline(each)));
    for (const each of conjuncts) if (!left.includes(each)) asked.push(this.conditions.read(this.inline(each)));
    this.regrouped ||= left.length > 0;
    return left;
  }

  /** An aggregate of the answer's list, and the original output in terms of it. */
  private sum({ column, call, part, denominator, origin }: AggregateOutput): [AggregateOutput, Definition] {
    const { types } = this.binder;
    const {
      routine,
      args: [argument],
      order: [order],
      location,
    } = call;
    const subject = call.withinGroup ? order?.expr : argument;
    const isPercentile =
      /^percentile_(cont|disc)$/.test(routine.name) && isNumber(argument!.type) && !columnsRead(argument!)[0];
    const ranked = isPercentile ? this.conditions.columnIn(this.inline(subject!)) : undefined;
    const isKnown = ranked
      ? this.scan.columns.includes(ranked) && (part !== 'stderr' || isNumber(ranked.type))
      : routine.name === 'count';
    if (!isKnown || !isBuiltIn(routine) || call.distinct || denominator) {
      const hint =
        'Use count(*), count(column) or a percentile, with FILTER, pacsql.stderr, pacsql.low and pacsql.high.';
      throw unsupported(
        `a private release cannot answer this use of ${denominator ? 'a ratio' : routine.name}`,
        hint,
        location,
      );
    }
    const asked: Condition[] = [];
    const present =
      subject && !(subject.kind === 'literal' && subject.text)
        ? [form('is not null', types.bool, [subject], location)]
        : [];
    const left = this.ask([...(call.filter ? conjunctsOf(call.filter) : []), ...present], 0, asked);
    const quantile = ranked && {
      column: ranked,
      fraction: this.conditions.operand(argument!),
      descending: order!.descending,
    };
    const list = this.newList();
    this.measures.set(list, { part, filter: joined('and', asked), quantile, location });

    // A row that an outer join has blanked counts once.
    const adds = !quantile && part !== 'stderr';
    const args = [
      adds ? template(types.named('numeric'), 'COALESCE(?::pg_catalog.numeric, 1)', [ref(list)]) : ref(list),
    ];
    const { routine: fold, type } = resolveFunction(['pg_catalog', adds ? 'sum' : 'max'], args, this.binder);
    const folded = newColumn(column.name, plain(type));
    const kept = left.length > 0 ? form('and', types.bool, left) : undefined;
    const whole = adds ? template(type, 'pg_catalog.round(COALESCE(?, 0))', [ref(folded)]) : ref(folded);
    return [
      {
        column: folded,
        part: 'value',
        origin,
        call: { routine: fold, type, args, filter: kept, order: [], distinct: false, withinGroup: false },
      },
      { column, expr: castTo(ranked?.type === column.type ? ranked : column, whole) },
    ];
  }

  /** Notes the columns that an operator reads, having made a column of each `pacsql.ancestor`. */
  private reading<P extends Plan>(plan: P): P {
    const asKey = (part: Expr): Expr | undefined => {
      const [subject, depth] = part.args;
      if (isTreeCall(part, 'under') && columnsRead(this.inline(part)).some((column) => this.keys.has(column))) {
        const hint = 'Use it in WHERE or FILTER, with a constant. Group or join by pacsql.ancestor(column, depth).';
        throw unsupported('a private release cannot answer pacsql.under here', hint, part.location);
      }
      const column = isTreeCall(part, 'ancestor') && this.conditions.columnIn(this.inline(subject!));
      if (!column || !this.keys.has(column) || depth?.kind !== 'literal') return undefined;
      const key = { column, depth: Number(depth.text) };
      const [made = newColumn('ancestor', part)] =
        [...this.keys].find(([, each]) => each.column === column && each.depth === key.depth) ?? [];
      this.keys.set(made, key);
      return ref(made);
    };
    const mapped = mapOwnExprs(plan, (expr) => rewrite(expr, asKey));
    for (const column of ownExprs(mapped).flatMap(columnsRead)) this.needed.add(column);
    return mapped;
  }

  private descend(at: number): Plan {
    const plan = this.spine[at]!;
    if (plan.kind === 'filter') {
      const { conjuncts } = this.reading({ ...plan, conjuncts: this.ask(plan.conjuncts, at, this.where) });
      return filter(this.descend(at + 1), conjuncts);
    }
    if (plan.kind === 'extend') {
      const { definitions } = this.reading({
        ...plan,
        definitions: plan.definitions.filter(({ column }) => this.needed.has(column)),
      });
      return extend(this.descend(at + 1), definitions);
    }
    if (plan.kind !== 'join') return plan.kind === 'scan' ? this.lists() : this.descend(at + 1);
    const side = plan.left === this.spine[at + 1] ? 'left' : 'right';
    const dropsRows = plan.type === 'inner' || (plan.type === 'left' && side === 'right');
    if (side === 'left') for (const column of outerColumns(plan.right)) this.needed.add(column);
    const join = this.reading({ ...plan, on: dropsRows ? this.ask(plan.on, at + 1, this.where) : plan.on });
    return { ...join, [side]: this.descend(at + 1) };
  }

  private lists(): Plan {
    const { types } = this.binder;
    for (const column of this.keys.keys()) if (!this.needed.has(column)) this.keys.delete(column);
    // With nothing to list, whether there is a row still matters.
    if (this.keys.size + this.measures.size === 0)
      this.measures.set(this.newList(), { part: 'value', filter: joined('and', []) });
    const texts = [...this.keys.keys()].map((column) => ({
      column,
      list: this.newList(),
    }));
    const columns = [...texts.map(({ list }) => list), ...this.measures.keys()];
    const calls = columns.map((_, index) => {
      const array: Expr = { kind: 'parameter', number: this.first + index, ...plain(types.named('_text')), args: [] };
      return resolveFunction(['pg_catalog', 'unnest'], [array], this.binder);
    });
    return extend(
      { kind: 'functions', calls, columns, ordinality: false },
      texts.map(({ column, list }) => ({ column, expr: castTo(column, ref(list)) })),
    );
  }
}
