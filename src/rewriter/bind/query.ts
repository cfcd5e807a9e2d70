import type { CommonTableExpr, SelectStmt, WithClause } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { collationOf, mergeCollations, newColumn, nth, project, ref, shownBy } from '../plan/build.js';
import type { Column, Query, SetOperation } from '../plan/nodes.js';
import { type Unified, unify } from './coerce.js';
import { bindOrder } from './order.js';
import {
  type Binder,
  type BoundQuery,
  inClause,
  itemsOf,
  locationOf,
  newScope,
  required,
  type Scope,
  unsupported,
} from './scope.js';
import { bindSelect, distinctRows } from './select.js';
import { bindLimits, sorted, targetOrExpression } from './targets.js';

export function bindQuery(select: SelectStmt, binder: Binder, outer: Scope | undefined, setArm: boolean): BoundQuery {
  if (select.intoClause) throw unsupported('SELECT INTO', 'Remove INTO, and save the answer on the client.');
  if (select.lockingClause) throw unsupported('locking rows', 'Remove FOR UPDATE or FOR SHARE.');
  const scope = withCtes(select.withClause, newScope(binder, outer));
  if (!select.valuesLists && !select.larg) return bindSelect(select, scope, setArm);

  const { plan, fields } = select.valuesLists ? bindValues(select, scope) : bindSetOperation(select, scope);
  const ordering = inClause({ ...scope, sources: [{ fields, unqualified: true }] }, 'ORDER BY');
  const targets = fields.map(({ name, column }) => ({ name, expr: ref(column) }));
  const order = bindOrder(select.sortClause, ordering, (node) => targetOrExpression(node, targets, ordering));
  return { plan: sorted({ input: plan, order, distinctOn: [], ...bindLimits(select, scope) }), fields };
}

/** A CTE is bound afresh wherever it is used, in the scope of its definition. */
function withCtes(clause: WithClause | undefined, scope: Scope): Scope {
  let { ctes } = scope;
  for (const node of clause?.ctes ?? []) {
    const definition = (node as { CommonTableExpr: CommonTableExpr }).CommonTableExpr;
    const name = required(definition.ctename);
    if (!('SelectStmt' in required(definition.ctequery))) {
      throw unsupported('a write inside WITH', 'Run it as a statement of its own.', locationOf(definition, scope));
    }
    const visible = clause?.recursive ? new Map(ctes).set(name, { definition, scope: 'recursive' }) : ctes;
    ctes = new Map(ctes).set(name, { definition, scope: { ...scope, ctes: visible } });
  }
  return { ...scope, ctes };
}

function mergedColumn(name: string, common: Unified): Column {
  return newColumn(name, common, {
    collation: mergeCollations(common.args.map(collationOf)),
    shows: common.args.map(shownBy).find((shown) => shown !== undefined),
  });
}

function bindValues(select: SelectStmt, scope: Scope): Query {
  const { binder } = scope;
  const rows = required(select.valuesLists).map((row) =>
    itemsOf(row).map((node) => binder.expr(node, inClause(scope, 'VALUES'))),
  );
  if (new Set(rows.map((row) => row.length)).size > 1) {
    throw new Refusal('VALUES lists must all be the same length', { sqlstate: SqlState.syntaxError });
  }
  const unified = nth(rows, 0).map((_, index) =>
    unify(
      rows.map((row) => nth(row, index)),
      'VALUES',
      binder,
    ),
  );
  const columns = unified.map((common, index) => mergedColumn(`column${index + 1}`, common));
  return {
    plan: { kind: 'values', columns, rows: rows.map((_, row) => unified.map(({ args }) => nth(args, row))) },
    fields: columns.map((column) => ({ name: column.name, column })),
  };
}

function bindSetOperation(select: SelectStmt, scope: Scope): Query {
  const { binder } = scope;
  const keyword = required(select.op).replace('SETOP_', '');
  const sides = [select.larg, select.rarg].map((side) => binder.query(required(side), scope, { setArm: true }));
  const names = nth(sides, 0).fields.map(({ name }) => name);
  if (nth(sides, 1).fields.length !== names.length) {
    throw new Refusal(`each ${keyword} query must have the same number of columns`, { sqlstate: SqlState.syntaxError });
  }
  const unified = names.map((_, index) =>
    unify(
      sides.map((side) => side.untyped?.[index] ?? ref(nth(side.fields, index).column)),
      keyword,
      binder,
    ),
  );
  const columns = unified.map((common, index) => mergedColumn(nth(names, index), common));
  const arms = sides.map((side, arm) =>
    project(
      side.plan,
      unified.map(({ args }) => nth(args, arm)),
    ),
  );
  const operator = (select.all || keyword === 'UNION' ? `${keyword} ALL` : keyword) as SetOperation['operator'];
  const combined: SetOperation = {
    kind: 'setOperation',
    operator,
    arms,
    columns,
    isUnion: keyword === 'UNION' && !select.all,
  };
  const result =
    keyword === 'UNION' && !select.all
      ? distinctRows(
          combined,
          columns.map((column) => ({ name: column.name, expr: ref(column) })),
        )
      : { plan: combined, columns };
  return { plan: result.plan, fields: result.columns.map((column) => ({ name: column.name, column })) };
}
