import type { CommonTableExpr, SelectStmt } from '@pgsql/types';
import type { Relation } from '../../catalog/model.js';
import { extend, newColumn, nth, plain, ref } from '../plan/build.js';
import type { Expr, Query } from '../plan/nodes.js';
import { operatorsOf, outerColumns } from '../plan/traverse.js';
import { numbered } from '../print/block.js';
import { clientDialect } from '../print/client-dialect.js';
import { Printer } from '../print/printer.js';
import { privatize } from '../privacy/privatize.js';
import { convert } from './coerce.js';
import { resolveFunction } from './resolve.js';
import { namesOf, required, type Scope, unsupported } from './scope.js';

/** Each column repeats the CTE's text, which nesting multiplies. */
const MAX_TEXT = 1_000_000;

/**
 * A recursive CTE over public rows is a constant: the client's connection runs it, where it may fail or never end, and
 * each of its columns becomes an array. Undefined if the CTE does not refer to itself.
 */
export function bindRecursion(definition: CommonTableExpr, scope: Scope, location?: number): Query | undefined {
  const { binder } = scope;
  const { types } = binder;
  const select = (definition.ctequery as { SelectStmt: SelectStmt }).SelectStmt;
  const name = required(definition.ctename);
  const isPlainUnion =
    select.op === 'SETOP_UNION' &&
    !select.withClause &&
    !select.sortClause &&
    !select.limitCount &&
    !select.limitOffset;
  if (scope.ctes.get(name)?.scope !== 'recursive' || !isPlainUnion) return undefined;

  const start = binder.query(required(select.larg), scope);
  const given = namesOf(definition.aliascolnames);
  // Nothing holds the later rows to the first one's type modifier.
  const columns = start.fields.map(({ name, column }, index) =>
    newColumn(given[index] ?? name, plain(column.type), column),
  );
  const workTable: Relation = {
    ...{ oid: 0, schema: '', name: 'so_far', display: name, kind: 'table', exposure: { kind: 'public' } },
    ...{ uniqueKeys: [], parents: [], foreignKeys: [] },
    columns: columns.map(({ type, typmod, collation }, index) => ({
      name: `c${index + 1}`,
      type: type.oid,
      typmod,
      collation,
      notNull: false,
    })),
  };
  const names = columns.map((column) => column.name);
  const ctes = new Map(scope.ctes).set(name, { definition, scope: { workTable, names } });
  const step = binder.query(required(select.rarg), { ...scope, ctes });
  const scans = [start, step].flatMap(({ plan }) => operatorsOf(plan)).filter((plan) => plan.kind === 'scan');
  if (!scans.some(({ relation }) => relation === workTable)) return undefined;
  const isOpen =
    [start, step].every(({ plan }) => outerColumns(plan).length === 0) &&
    scans.every(({ relation }) => relation.exposure.kind === 'public');
  if (!isOpen || definition.search_clause || definition.cycle_clause || step.fields.length !== columns.length) {
    throw unsupported(
      'WITH RECURSIVE over private or outer rows, or with SEARCH or CYCLE,',
      'Recurse over public tables alone, with the same columns on both sides, and join the result to private rows.',
      location,
    );
  }

  const arms = [start, step].map(({ plan, fields }) => {
    const exprs = fields.map(({ column }, index) => convert(ref(column), nth(columns, index).type, binder));
    const checked = privatize(plan, binder, { exact: false, needsUnits: true }).plan;
    const printer = new Printer(clientDialect(() => required<never>(undefined)));
    return `(${printer.select(checked, exprs, (row) => numbered(exprs.map((expr) => row.value(expr))))})`;
  });
  const cte = `WITH RECURSIVE so_far AS (${arms.join(select.all ? ' UNION ALL ' : ' UNION ')})`;
  if (cte.length * columns.length > MAX_TEXT)
    throw unsupported('a WITH RECURSIVE this large', 'Select fewer columns in it, or nest fewer.', location);
  // An array of arrays would come apart, so those travel as text.
  const carried = columns.map((column) =>
    types.arrayOf(column.type) ? column : newColumn(column.name, plain(types.named('text'))),
  );
  const calls = carried.map(({ type }, index) => {
    const value = `c${index + 1}${type === nth(columns, index).type ? '' : '::pg_catalog.text'}`;
    const parts = [`ARRAY(${cte} SELECT ${value} FROM so_far ORDER BY so_far::pg_catalog.text COLLATE "C")`];
    const array: Expr = { kind: 'template', parts, args: [], ...plain(required(types.arrayOf(type))), location };
    return resolveFunction(['pg_catalog', 'unnest'], [array], binder, { location });
  });
  const restored = columns.flatMap((column, index) =>
    column === carried[index] ? [] : [{ column, expr: convert(ref(nth(carried, index)), column.type, binder) }],
  );
  return {
    plan: extend({ kind: 'functions', calls, columns: carried, ordinality: false }, restored),
    fields: columns.map((column) => ({ name: column.name, column })),
  };
}
