import { guardedDialect } from '../guard/dialect.js';
import { nth } from '../plan/build.js';
import type { AggregateCall, AggregateOutput, Column, Query, Measure } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { memoized, operatorsOf } from '../plan/traverse.js';
import type { Types } from '../plan/types.js';
import { routineSql } from '../print/spell.js';
import { carrierOf } from '../stages/key-carrier.js';
import type { Binding } from '../stages/model.js';
import { Placeholders, type Stages } from '../stages/stages.js';
import { type Cube, type CubeCell, type Cubes, HOLE, type Term } from './model.js';
import { Rows } from './rows.js';
import { Indescribable, Terms } from './terms.js';

/** Call it once the query has been printed, so that `stages` is complete. */
export function describeCubes(query: Query, stages: Stages, types: Types): Cubes<Binding> {
  const cubeOf = memoized((measure: Measure): Cube<Binding> | undefined => {
    if (measure.keys.some(({ expr }) => carrierOf(expr.type, types).type !== expr.type)) return undefined;
    const placeholders = new Placeholders();
    const dialect = guardedDialect({
      types,
      constants: stages.constants,
      parameter: (constant, type) => placeholders.for({ constant, type: type.oid }),
      released: (inner, column) => stages.column(inner, column, placeholders),
    });
    try {
      const terms = new Terms(new Rows(measure.input), types, dialect);
      const { source, filters } = terms;
      const keys = measure.keys.map(({ expr }) => terms.of(expr));
      const cells = measure.outputs.map((output) => cellOf(output, measure, terms));
      const isReusable = !terms.readsResults && !measure.wanted;
      return { source, filters, keys, cells, joined: terms.joined, bindings: placeholders.bindings, isReusable };
    } catch (error) {
      if (error instanceof Indescribable) return undefined;
      throw error;
    }
  });

  const operators = operatorsOf(query.plan, 'closed');
  const keysShown = (column: Column): Term[] => {
    for (const operator of operators) {
      if (operator.kind === 'measure' && operator.keys.some((key) => key.column === column)) {
        return cubeOf(operator)?.keys.filter((_, index) => nth(operator.keys, index).column === column) ?? [];
      }
      const expr = operator.kind === 'extend' && operator.definitions.find((each) => each.column === column)?.expr;
      if (expr) return expr.kind === 'column' ? keysShown(expr.column) : [];
      if (operator.kind !== 'setOperation' || !operator.columns.includes(column)) continue;
      const fromArms = operator.arms.map((arm) => nth(arm.columns, operator.columns.indexOf(column)));
      const keys = fromArms.map((each) => (each === column ? [] : keysShown(each)));
      return keys.every(({ length }) => length > 0) ? keys.flat() : [];
    }
    return [];
  };

  return {
    stages: stages.list.map(({ stage, measure, places }) => {
      const cube = cubeOf(measure);
      const outputOf = (cell: number): number => places.findIndex((place) => place.cell === cell);
      return cube && { ...cube, cells: stage.measurement.aggregates.map((_, cell) => nth(cube.cells, outputOf(cell))) };
    }),
    fields: query.fields.map(({ name, column }) => ({ name, keys: keysShown(column) })),
    finishesOnTables: operators.some(({ kind }) => kind === 'scan'),
    tables: [...new Set(operatorsOf(query.plan).flatMap((scan) => (scan.kind === 'scan' ? [scan.relation.oid] : [])))],
  };
}

function cellOf({ call, denominator }: AggregateOutput, { input }: Measure, terms: Terms): CubeCell {
  const aggregate = (each: AggregateCall, name = each.routine.name): CubeCell => {
    const { distinct, filter, order, withinGroup } = each;
    const countsRows = name === 'count' && !distinct && each.args.every((arg) => isNeverNull(arg, input));
    const args = countsRows ? [] : each.args.map(terms.of);
    const sorted = withinGroup ? order : [];
    const list = `${distinct ? 'DISTINCT ' : ''}${args.map(() => HOLE).join(', ') || '*'}`;
    const within = sorted.map(({ descending }) => ` WITHIN GROUP (ORDER BY ${HOLE}${descending ? ' DESC' : ''})`);
    const sql = `${routineSql({ schema: each.routine.schema, name })}(${list})${within.join('')}`;
    const whole = terms.made(sql, [...args, ...sorted.map(({ expr }) => terms.of(expr))], { name, sql });
    const addsUp = !distinct && (name === 'count' || name === 'sum');
    const quotient = name === 'avg' ? ([aggregate(each, 'sum'), aggregate(each, 'count')] as const) : undefined;
    const rows = quotient && aggregate({ ...each, args: [] }, 'count').term;
    if (!filter) return { term: whole, addsUp, quotient, rows };
    const where = terms.of(filter);
    const term = terms.made('filter', [whole, where], { name, sql: `${HOLE} FILTER (WHERE ${HOLE})` });
    return { term, addsUp, quotient, rows, part: addsUp ? { of: whole, where } : undefined };
  };
  if (!denominator) return aggregate(call);
  const quotient = [aggregate(call), aggregate(denominator)] as const;
  const parts = quotient.map(({ term }) => term);
  return { term: terms.made('ratio', parts, { name: 'ratio' }), addsUp: false, quotient };
}
