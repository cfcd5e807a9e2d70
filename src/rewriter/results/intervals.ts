/** Adds the ends of each result column's interval to a bound query, so that the console need not rewrite its text. */
import { errorBarOf, slopeOf, withNoisedCells } from '../bind/error-bars.js';
import { type Binder, newScope } from '../bind/scope.js';
import { define, extend, nth, ref } from '../plan/build.js';
import type { AggregateOutput, Column, Expr, Plan, Query } from '../plan/nodes.js';
import { columnsOf, columnsRead, isConstant, operatorsOf, partsOf, rewrite, transform } from '../plan/traverse.js';
import { roleFinder } from './roles.js';

/** A statement that ends in this asks for intervals. It is part of the text, so every cache tells the two apart. */
export const INTERVALS_MARK = '\n/* pacsql: with intervals */';

export const endName = (side: 'low' | 'high', position: number): string => `pacsql.${side} ${position + 1}`;

const MAX_INTERVALS = 64;
/** A column that is defined through more others than this gets no interval. */
const MAX_DEFINITIONS = 16;
/** These could fail at an end of the interval, though not at the value. */
const PARTIAL_FUNCTIONS = ['sqrt', 'exp', 'ln', 'log10'];

/** The new columns come last. They read cells that are released anyway, so the price is the same. */
export function withIntervals({ plan, fields }: Query, binder: Binder): Query {
  const cells = visibleCells(plan);
  const scope = newScope(binder);
  scope.collected.aggregates.push(...cells);
  const overOneCell = cellExpressions(plan, new Set(cells.map(({ column }) => column)));
  const ends = fields
    .flatMap(({ column }, position) => overOneCell(column).map((expr) => ({ expr, position })))
    .slice(0, MAX_INTERVALS)
    .flatMap(({ expr, position }) =>
      (['low', 'high'] as const).flatMap((side) => {
        const end = errorBarOf(expr, side, scope);
        return end ? [define(endName(side, position), end)] : [];
      }),
    );
  const carrying = withParts(plan, cells, scope.collected.aggregates.slice(cells.length));
  return {
    plan: carrying.kind === 'sort' ? { ...carrying, input: extend(carrying.input, ends) } : extend(carrying, ends),
    fields: [...fields, ...ends.map(({ column }) => ({ name: column.name, column }))],
  };
}

/** The aggregates of private rows or releases that no later grouping hides. */
function visibleCells(plan: Plan): AggregateOutput[] {
  const isSecret = (part: Plan): boolean => part.kind === 'scan' && part.relation.exposure.kind !== 'public';
  const outputs = operatorsOf(plan).flatMap((part) =>
    part.kind === 'aggregate' && operatorsOf(part.input).some(isSecret) ? part.outputs : [],
  );
  return [...new Set(outputs)].filter(({ column }) => columnsOf(plan).has(column));
}

/** Writes a column out as an expression that rises or falls with one cell. The list is empty if it is not one. */
function cellExpressions(plan: Plan, cells: ReadonlySet<Column>): (column: Column) => Expr[] {
  const roleOf = roleFinder(plan);
  const definitions = new Map(
    operatorsOf(plan)
      .flatMap((part) => (part.kind === 'extend' ? part.definitions : []))
      .map(({ column, expr }) => [column, expr]),
  );
  return (column) => {
    if (roleOf(column) !== 'statistic' || !['N', 'D'].includes(column.type.category)) return [];
    let room = MAX_DEFINITIONS;
    const writtenOut = (expr: Expr): Expr =>
      rewrite(expr, (part) => {
        // A default for a missing cell has no interval.
        if (part.kind === 'form' && part.form === 'coalesce' && part.args.slice(1).every(isConstant))
          return writtenOut(nth(part.args, 0));
        const definition = part.kind === 'column' && roleOf(part.column) !== 'key' && definitions.get(part.column);
        return definition && room-- > 0 ? writtenOut(definition) : undefined;
      });
    const expr = writtenOut(ref(column));
    const noised = withNoisedCells(expr);
    const [cell, other] = columnsRead(noised).filter((read) => roleOf(read) !== 'key');
    const isUnsafe = (part: Expr): boolean =>
      part.kind === 'subquery' || (part.kind === 'call' && PARTIAL_FUNCTIONS.includes(part.routine.name));
    return cell && !other && cells.has(cell) && slopeOf(noised, cell) && !partsOf(expr).some(isUnsafe) ? [expr] : [];
  };
}

/** Has each part come out wherever its cell does: of the grouping, and of the union of any grouping sets. */
function withParts(plan: Plan, cells: readonly AggregateOutput[], parts: readonly AggregateOutput[]): Plan {
  const partsFor = (columns: ReadonlySet<Column>): AggregateOutput[] =>
    parts.filter(({ call, denominator }) =>
      cells.some((cell) => cell.call === call && cell.denominator === denominator && columns.has(cell.column)),
    );
  return transform(plan, (operator) => {
    if (operator.kind === 'aggregate')
      return { ...operator, outputs: [...operator.outputs, ...partsFor(columnsOf(operator))] };
    if (operator.kind !== 'setOperation') return operator;
    const added = partsFor(columnsOf(operator)).map(({ column }) => column);
    const arms = operator.arms.map((arm) => ({ ...arm, columns: [...arm.columns, ...added] }));
    return { ...operator, arms, columns: [...operator.columns, ...added] };
  });
}
