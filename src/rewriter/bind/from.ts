import type { Alias, JoinExpr, Node, RangeFunction, RangeVar, SelectStmt } from '@pgsql/types';
import { findRelation } from '../../catalog/names.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { conjunctsOf, define, extend, newColumn, nth, plain, ref, scanOf, SINGLE_ROW } from '../plan/build.js';
import type { Column, Definition, Expr, Join, NamedColumn, Plan, Query } from '../plan/nodes.js';
import { isType } from '../plan/types.js';
import { bindPlainCall } from './calls.js';
import { asCondition, textIfUnknown, unify } from './coerce.js';
import { outputName } from './output-name.js';
import { bindRecursion } from './recursion.js';
import { resolveOperator } from './resolve.js';
import {
  fieldNamed,
  inClause,
  itemsOf,
  locationOf,
  namesOf,
  required,
  type Scope,
  type Source,
  unsupported,
  visibleFields,
} from './scope.js';

export interface From {
  readonly plan: Plan;
  readonly sources: readonly Source[];
}

export function bindFrom(nodes: readonly Node[] | undefined, scope: Scope): From {
  let from: From | undefined;
  for (const node of nodes ?? []) {
    const item = bindItem(node, { ...scope, sources: from?.sources ?? [] });
    from = from
      ? {
          plan: { kind: 'join', type: 'inner', left: from.plan, right: item.plan, on: [] },
          sources: [...from.sources, ...item.sources],
        }
      : item;
  }
  return from ?? { plan: SINGLE_ROW, sources: [] };
}

/** `scope.sources` are the items to the left, which only LATERAL items and functions can see. */
function bindItem(node: Node, scope: Scope): From {
  if ('RangeVar' in node) return bindTable(node.RangeVar, scope);
  if ('JoinExpr' in node) return bindJoin(node.JoinExpr, scope);
  if ('RangeFunction' in node) return bindFunctions(node.RangeFunction, scope);
  if ('RangeSubselect' in node) {
    const { lateral, subquery, alias } = node.RangeSubselect;
    const select = (subquery as { SelectStmt: SelectStmt }).SelectStmt;
    return aliased(scope.binder.query(select, lateral ? scope : { ...scope, sources: [] }), alias);
  }
  const what = 'RangeTableSample' in node ? 'TABLESAMPLE' : `the construct ${Object.keys(node).join()}`;
  throw unsupported(what, 'Use tables, subqueries, joins and functions in FROM.');
}

function renamed(fields: readonly NamedColumn[], names: readonly Node[] | undefined): NamedColumn[] {
  const given = namesOf(names);
  if (given.length > fields.length) {
    throw new Refusal(`table has ${fields.length} columns available but ${given.length} columns specified`, {
      sqlstate: SqlState.invalidColumnReference,
    });
  }
  return fields.map(({ name, column }, index) => ({ name: given[index] ?? name, column }));
}

function aliased(
  { plan, fields }: Query,
  alias: Alias | undefined,
  own: Pick<Source, 'name' | 'schema' | 'value' | 'witness'> = {},
): From {
  const naming = alias ? { name: alias.aliasname } : { name: own.name, schema: own.schema };
  return {
    plan,
    sources: [
      {
        ...naming,
        value: own.value,
        witness: own.witness,
        fields: renamed(fields, alias?.colnames),
        unqualified: true,
      },
    ],
  };
}

function bindTable(table: RangeVar, scope: Scope): From {
  const { binder } = scope;
  const location = locationOf(table, scope);
  const name = required(table.relname);
  const cte = table.schemaname ? undefined : scope.ctes.get(name);
  if (cte) {
    if (cte.scope === 'recursive')
      throw unsupported(
        'WITH RECURSIVE of this form',
        'Write it as one UNION, whose second side refers to it.',
        location,
      );
    if ('workTable' in cte.scope) {
      const plan = scanOf(cte.scope.workTable, binder.types);
      const fields = cte.scope.names.map((each, index) => ({ name: each, column: nth(plan.columns, index) }));
      return aliased({ plan, fields }, table.alias, { name });
    }
    const select = (cte.definition.ctequery as { SelectStmt: SelectStmt }).SelectStmt;
    const { plan, fields } = bindRecursion(cte.definition, cte.scope, location) ?? binder.query(select, cte.scope);
    return aliased({ plan, fields: renamed(fields, cte.definition.aliascolnames) }, table.alias, { name });
  }
  const relation = findRelation(binder.catalog, { schema: table.schemaname, name }, binder.schemas);
  if (!relation) {
    const shown = table.schemaname ? `${table.schemaname}.${name}` : name;
    throw new Refusal(`relation "${shown}" does not exist`, { sqlstate: SqlState.undefinedTable, location });
  }
  const { exposure } = relation;
  if (exposure.kind === 'refused') {
    const fields = { sqlstate: SqlState.insufficientPrivilege, detail: exposure.reason, hint: exposure.hint, location };
    throw new Refusal(`cannot read "${name}"`, fields);
  }
  const isSystem = relation.schema.startsWith('pg_') || relation.schema === 'information_schema';
  if (isSystem || (exposure.kind === 'release' && !binder.readsReleases) || relation.kind === 'sequence') {
    throw unsupported(`reading "${name}"`, 'Query it in a statement of its own.', location);
  }
  if (exposure.kind === 'privateView') {
    binder.vetting.privateView(relation);
    return aliased(binder.expandView(relation), table.alias, relation);
  }
  const hasPolicies = exposure.kind === 'public' && Boolean(relation.rowPolicies?.length);
  if (relation.kind === 'view' || hasPolicies) binder.vetting.publicQuery(relation);
  const plan = scanOf(relation, binder.types, { only: !table.inh, location });
  const fields = relation.columns.map((column, index) => ({ name: column.name, column: nth(plan.columns, index) }));
  const witness = plan.columns[relation.columns.findIndex(({ notNull, generated }) => notNull && !generated?.virtual)];
  return aliased({ plan, fields }, table.alias, { name, schema: relation.schema, witness });
}

function bindFunctions(node: RangeFunction, outer: Scope): From {
  const scope = inClause(outer, 'functions in FROM');
  const { binder } = scope;
  const written = required(node.functions).flatMap((item) => {
    const [call, columnDefinitions] = itemsOf(item);
    if (node.coldeflist || itemsOf(columnDefinitions).length > 0) {
      throw unsupported('a column definition list', 'Extract the fields with ->> and casts.');
    }
    if (!call || !('FuncCall' in call) || namesOf(call.FuncCall.funcname).at(-1) !== 'unnest') return [required(call)];
    return (call.FuncCall.args ?? []).map((arg): Node => ({ FuncCall: { ...call.FuncCall, args: [arg] } }));
  });
  const calls = written.map((call) =>
    'FuncCall' in call ? bindPlainCall(call.FuncCall, scope) : textIfUnknown(binder.expr(call, scope), binder),
  );
  const names = written.map((val) => outputName({ val }));
  const columns = calls.flatMap((call, index): Column[] => {
    const declared = call.kind === 'call' ? call.routine.outputColumns : [];
    const { column } = define(
      declared[0]?.name ?? (calls.length === 1 ? node.alias?.aliasname : undefined) ?? nth(names, index),
      call,
    );
    if (call.kind === 'call' && call.routine.kind !== 'f') {
      throw new Refusal('aggregate functions are not allowed in FROM', { sqlstate: SqlState.groupingError });
    }
    if (declared.length > 1)
      return declared.map((each) => newColumn(each.name, binder.types.throughDomains(each.type), column));
    if (isType(call.type, 'record') || call.type.kind === 'c') {
      throw unsupported(
        'a function that returns rows of a composite type',
        'Use one that returns plain values.',
        call.location,
      );
    }
    return [column];
  });
  if (node.ordinality) columns.push(newColumn('ordinality', plain(binder.types.named('int8'))));
  const plan: Plan = { kind: 'functions', calls, columns, ordinality: node.ordinality ?? false };
  return aliased({ plan, fields: columns.map((column) => ({ name: column.name, column })) }, node.alias, {
    name: names[0],
    value: columns.length === 1 ? columns[0] : undefined,
  });
}

const JOIN_TYPES: Readonly<Record<string, Join['type']>> = { JOIN_LEFT: 'left', JOIN_RIGHT: 'left', JOIN_FULL: 'full' };

function bindJoin(node: JoinExpr, scope: Scope): From {
  const { binder } = scope;
  const type = JOIN_TYPES[required(node.jointype)] ?? 'inner';
  const swapped = node.jointype === 'JOIN_RIGHT';
  const left = bindItem(required(node.larg), scope);
  const lateral = swapped || type === 'full' ? [] : left.sources;
  const right = bindItem(required(node.rarg), { ...scope, sources: [...scope.sources, ...lateral] });
  const sources = [...left.sources, ...right.sources];
  const [leftFields, rightFields] = [visibleFields(left.sources), visibleFields(right.sources)];
  const shared = node.isNatural
    ? leftFields.map(({ name }) => name).filter((name) => rightFields.some((field) => field.name === name))
    : namesOf(node.usingClause);

  const on: Expr[] = [];
  const definitions: Definition[] = [];
  const merged = shared.map((name): NamedColumn => {
    const sides = [leftFields, rightFields].map((fields) => ref(usingColumn(name, fields)));
    on.push(resolveOperator(['='], sides, binder));
    const common = unify(sides, 'JOIN/USING', binder);
    const kept = nth(common.args, swapped ? 1 : 0);
    const value: Expr = type === 'full' ? { kind: 'form', form: 'coalesce', ...common } : kept;
    if (value.kind === 'column' && value.typmod === common.typmod) return { name, column: value.column };
    const definition = define(
      name,
      value.typmod === common.typmod ? value : { kind: 'cast', ...common, args: [value] },
    );
    definitions.push(definition);
    return { name, column: definition.column };
  });
  if (node.quals) {
    const condition = binder.expr(node.quals, inClause({ ...scope, sources }, 'JOIN conditions'));
    on.push(...conjunctsOf(asCondition(condition, 'JOIN/ON', binder)));
  }

  const [first, second] = swapped ? [right, left] : [left, right];
  const join: Join = { kind: 'join', type, left: first.plan, right: second.plan, on, location: on[0]?.location };
  const fields = [...merged, ...[...leftFields, ...rightFields].filter(({ name }) => !shared.includes(name))];
  const joined = aliased({ plan: extend(join, definitions), fields }, node.alias);
  if (node.alias) return joined;
  const usingAlias = node.join_using_alias ? [{ name: node.join_using_alias.aliasname, fields: merged }] : [];
  const qualified = [...sources, ...usingAlias].map((source) => ({ ...source, unqualified: false }));
  return { plan: joined.plan, sources: [...qualified, ...joined.sources] };
}

function usingColumn(name: string, fields: readonly NamedColumn[]): Column {
  const column = fieldNamed(name, fields);
  if (column) return column;
  throw new Refusal(`column "${name}" specified in USING clause does not exist in both tables`, {
    sqlstate: SqlState.undefinedColumn,
  });
}
