import type { Node, SelectStmt } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { conjunctsOf, define, extend, filter, literal, nth, ref } from '../plan/build.js';
import type { Column, Definition, Expr, Plan } from '../plan/nodes.js';
import { columnsOf, columnsRead, identityOf, mapOrder, mapWindow } from '../plan/traverse.js';
import { isUnknown } from '../plan/types.js';
import { asCondition, textIfUnknown } from './coerce.js';
import { bindFrom } from './from.js';
import { Groups } from './grouping.js';
import { bindOrder } from './order.js';
import { type BoundQuery, type CallKind, inClause, type Scope, unsupported, visibleFields } from './scope.js';
import { bareName, bindLimits, bindTargets, sorted, type Target, targetOrExpression } from './targets.js';

const EVERY_CALL: CallKind[] = ['aggregate', 'window', 'set-returning'];

/** One SELECT ... FROM, in the order Postgres evaluates it. */
export function bindSelect(select: SelectStmt, enclosing: Scope, setArm: boolean): BoundQuery {
  const { binder, collected } = enclosing;
  const from = bindFrom(select.fromClause, enclosing);
  const scope: Scope = { ...enclosing, sources: from.sources, namedWindows: select.windowClause ?? [] };
  const condition = (node: Node | undefined, clause: string, ...allows: CallKind[]): Expr[] =>
    node ? conjunctsOf(asCondition(binder.expr(node, inClause(scope, clause, ...allows)), clause, binder)) : [];

  const written = bindTargets(select.targetList, inClause(scope, 'SELECT', ...EVERY_CALL));
  const where = condition(select.whereClause, 'WHERE');
  const having = condition(select.havingClause, 'HAVING', 'aggregate');
  const defersTypes = setArm && !select.distinctClause && !select.sortClause;
  const untyped = written.map(({ expr }) => (defersTypes && isUnknown(expr.type) ? expr : undefined));
  const targets = written.map(({ name, expr }, index) => ({
    name,
    expr: untyped[index] ? literal(binder.types.named('text'), null) : textIfUnknown(expr, binder),
  }));
  const outputOr = (clause: string) => (node: Node) =>
    textIfUnknown(targetOrExpression(node, targets, inClause(scope, clause, ...EVERY_CALL)), binder);
  const order = bindOrder(select.sortClause, scope, outputOr('ORDER BY'));
  const distinctOn = (select.distinctClause ?? [])
    .filter((node) => Object.keys(node).length > 0)
    .map(outputOr('DISTINCT ON'));

  const groups = new Groups(select, (node) => bindGroupKey(node, targets, scope));
  const inKeys = new Set(groups.keyExprs.flatMap(columnsRead));
  const early = collected.setCalls.filter(({ column }) => inKeys.has(column));
  const rows = withSetCalls(filter(from.plan, where), early);
  const isGrouped = select.groupClause ?? select.havingClause ?? collected.aggregates[0] ?? collected.groupings[0];
  const overGroups = (expr: Expr): Expr => (isGrouped ? groups.over(rows, expr) : expr);

  const outputs = targets.map(({ name, expr }) => ({ name, expr: overGroups(expr) }));
  const windows = collected.windows.map((window) => mapWindow(window, overGroups));
  const late = collected.setCalls.filter((call) => !early.includes(call));
  const lateCalls = late.map(({ column, expr }) => ({ column, expr: overGroups(expr) }));
  const kept = having.map(overGroups);
  const sort = { order: mapOrder(order, overGroups), distinctOn: distinctOn.map(overGroups) };

  const grouped = isGrouped ? filter(groups.plan(rows, collected), kept) : rows;
  const windowed = windows.reduce((input, output): Plan => ({ kind: 'window', input, output }), grouped);
  const isDistinct = select.distinctClause !== undefined && distinctOn.length === 0;
  const result = (isDistinct ? distinctRows : projectedRows)(withSetCalls(windowed, lateCalls), outputs);
  const overResult = (expr: Expr): Expr => {
    const position = outputs.findIndex((output) => identityOf(output.expr) === identityOf(expr));
    if (position >= 0) return ref(nth(result.columns, position), expr.location);
    if (!isDistinct) return expr;
    throw new Refusal('for SELECT DISTINCT, ORDER BY expressions must appear in select list', {
      sqlstate: SqlState.invalidColumnReference,
      location: expr.location,
    });
  };
  const plan = sorted({
    input: result.plan,
    order: mapOrder(sort.order, overResult),
    distinctOn: sort.distinctOn.map(overResult),
    ...bindLimits(select, scope),
  });
  return { plan, fields: outputs.map(({ name }, index) => ({ name, column: nth(result.columns, index) })), untyped };
}

function bindGroupKey(node: Node, targets: readonly Target[], scope: Scope): Expr {
  const { binder, collected } = scope;
  const inGroupBy = inClause(scope, 'GROUP BY', 'set-returning');
  // Here, unlike in ORDER BY, a column of the input wins over an output of the same name.
  const isInput = visibleFields(scope.sources).some(({ name }) => name === bareName(node));
  const key = textIfUnknown(
    isInput ? binder.expr(node, inGroupBy) : targetOrExpression(node, targets, inGroupBy),
    binder,
  );
  const later = [...collected.aggregates, ...collected.windows, ...collected.groupings];
  if (later.some(({ column }) => columnsRead(key).includes(column))) {
    throw new Refusal('aggregate and window functions are not allowed in GROUP BY', {
      sqlstate: SqlState.groupingError,
      location: key.location,
    });
  }
  return key;
}

/** Set-returning calls in a select list advance side by side, as those of ROWS FROM do. */
function withSetCalls(input: Plan, calls: readonly Definition[]): Plan {
  if (calls.length === 0) return input;
  const columns = calls.map(({ column }) => column);
  const nested = calls.find(({ expr }) => columnsRead(expr).some((column) => columns.includes(column)));
  if (nested) throw unsupported('nesting set-returning functions', 'Call the inner one in FROM.', nested.expr.location);
  const right: Plan = { kind: 'functions', calls: calls.map(({ expr }) => expr), columns, ordinality: false };
  return { kind: 'join', type: 'inner', left: input, right, on: [] };
}

interface Rows {
  readonly plan: Plan;
  readonly columns: readonly Column[];
}

function projectedRows(input: Plan, outputs: readonly Target[]): Rows {
  const definitions: Definition[] = [];
  const columns = outputs.map(({ name, expr }) => {
    // An outer query's column gets a copy, since an outer join around this SELECT may have to blank it.
    if (expr.kind === 'column' && columnsOf(input).has(expr.column)) return expr.column;
    const definition = define(name, expr);
    definitions.push(definition);
    return definition.column;
  });
  return { plan: extend(input, definitions), columns };
}

export function distinctRows(input: Plan, outputs: readonly Target[]): Rows {
  const keys = outputs.map(({ name, expr }) => define(name, expr));
  return { plan: { kind: 'aggregate', input, keys, outputs: [] }, columns: keys.map(({ column }) => column) };
}
