import type { Alias, ColumnRef, FuncCall, Node, RangeFunction, RangeVar, TypeName, WithClause } from '@pgsql/types';
import { forEachChild, nameParts, tag, type NodeKind, type Tagged } from '../sql/walk.js';
import { words } from './model.js';

/** Everything in a statement that names an object or could reach one. */
export interface References {
  /** Names in FROM that are not those of a CTE in scope. */
  readonly relations: RangeVar[];
  readonly sources: Source[];
  readonly calls: FuncCall[];
  /** The calls that stand directly in FROM. */
  readonly tableCalls: Set<FuncCall>;
  readonly operators: OperatorUse[];
  readonly types: TypeName[];
  readonly columns: ColumnRef[];
  /** Names given with AS to the columns of a select list. */
  readonly aliases: string[];
  /** Each `name` of `(expression).name`. */
  readonly selections: string[];
  /** Columns of USING clauses; `*` for a natural join. */
  readonly joinColumns: string[];
  /** Kinds of node that do more than read, or that the gate does not know. Their contents are not collected. */
  readonly others: NodeKind[];
  readonly sqlJson: NodeKind[];
}

/** An item of a FROM clause. */
export interface Source {
  /** Absent where Postgres makes one up. */
  readonly name: string | undefined;
  /** Column names given in the statement. */
  readonly columns: readonly string[];
  readonly relation?: RangeVar;
  /** A function's result may be a bare value rather than a row. */
  readonly scalar?: boolean;
  /** Its row holds the columns of other sources. */
  readonly isJoin?: boolean;
}

export interface OperatorUse {
  readonly name: readonly string[];
  /** Not spelt out, as in CASE or IN, so a view's definition does not show its schema. */
  readonly implied: boolean;
  readonly location: number | undefined;
}

/** Nodes that name nothing and call nothing by themselves. */
const INERT = words(`
  A_ArrayExpr A_Const A_Indices A_Star Alias BitString BoolExpr Boolean BooleanTest CaseWhen CoalesceExpr CollateClause
  ColumnDef CommonTableExpr CopyStmt CTESearchClause DeclareCursorStmt DefElem ExecuteStmt ExplainStmt Float GroupingFunc
  GroupingSet Integer List MinMaxExpr NamedArgExpr NullTest ParamRef PrepareStmt RangeTableFuncCol
  RangeTableSample RowExpr SQLValueFunction String TypeCast WindowDef XmlExpr XmlSerialize`);

const SQL_JSON = words(`
  JsonAggConstructor JsonArgument JsonArrayAgg JsonArrayConstructor JsonArrayQueryConstructor JsonBehavior JsonFormat
  JsonFuncExpr JsonIsPredicate JsonKeyValue JsonObjectAgg JsonObjectConstructor JsonOutput JsonParseExpr JsonReturning
  JsonScalarExpr JsonSerializeExpr JsonTableColumn JsonTablePathSpec JsonValueExpr`);

export function referencesOf(tree: Node): References {
  const found: References = {
    relations: [],
    sources: [],
    calls: [],
    tableCalls: new Set(),
    operators: [],
    types: [],
    columns: [],
    aliases: [],
    selections: [],
    joinColumns: [],
    others: [],
    sqlJson: [],
  };
  collect(tag(tree), undefined, found);
  return found;
}

/** The CTEs in scope: the first `count` of one WITH clause, then those around it. */
interface Scope {
  readonly positions: ReadonlyMap<string | undefined, number>;
  readonly count: number;
  readonly outer: Scope | undefined;
}

function inScope(name: string | undefined, scope: Scope | undefined): boolean {
  if (!scope) return false;
  return (scope.positions.get(name) ?? Infinity) < scope.count || inScope(name, scope.outer);
}

function collect(tagged: Tagged, scope: Scope | undefined, found: References): void {
  if (!note(tagged, scope, found)) {
    found.others.push(tagged.kind);
    return;
  }
  const clause = tagged.kind === 'SelectStmt' ? tagged.node.withClause : undefined;
  const inner = clause ? collectCtes(clause, scope, found) : scope;
  forEachChild(tagged, (child) => {
    if (child.node !== clause) collect(child, inner, found);
  });
}

/** A CTE sees only those before it, unless the clause is RECURSIVE. */
function collectCtes({ ctes = [], recursive }: WithClause, outer: Scope | undefined, found: References): Scope {
  const positions = new Map(ctes.map((cte, at) => ['CommonTableExpr' in cte ? cte.CommonTableExpr.ctename : '', at]));
  ctes.forEach((cte, at) => collect(tag(cte), { positions, count: recursive ? ctes.length : at, outer }, found));
  return { positions, count: ctes.length, outer };
}

/** Records what one node refers to. False for a node of any other kind. */
function note({ kind, node }: Tagged, scope: Scope | undefined, found: References): boolean {
  const imply = (name: string, location?: number): number =>
    found.operators.push({ name: [name], implied: true, location });
  switch (kind) {
    case 'ResTarget':
      if (node.name !== undefined) found.aliases.push(node.name);
      return true;
    case 'ColumnRef':
      found.columns.push(node);
      break;
    case 'RangeVar': {
      const isCte = node.schemaname === undefined && inScope(node.relname, scope);
      if (!isCte) found.relations.push(node);
      found.sources.push({ ...aliased(node.alias, node.relname), relation: isCte ? undefined : node });
      break;
    }
    case 'SelectStmt':
      // Its ORDER BY can use this name.
      if (node.valuesLists && node.sortClause) found.sources.push(aliased(undefined, '*VALUES*'));
      break;
    case 'RangeSubselect':
      found.sources.push(aliased(node.alias));
      break;
    case 'RangeTableFunc':
      found.sources.push(aliased(node.alias, 'xmltable'));
      break;
    case 'JsonTable':
      found.sources.push(aliased(node.alias, 'json_table'));
      found.sqlJson.push(kind);
      break;
    case 'RangeFunction':
      noteTableFunction(node, found);
      break;
    case 'JoinExpr':
      for (const alias of [node.alias, node.join_using_alias])
        if (alias) found.sources.push({ ...aliased(alias), isJoin: true });
      if (node.isNatural || node.usingClause) imply('=');
      for (const name of node.isNatural ? ['*'] : nameParts(node.usingClause)) found.joinColumns.push(name);
      break;
    case 'FuncCall':
      found.calls.push(node);
      break;
    case 'A_Indirection':
      for (const step of node.indirection ?? []) if ('String' in step) found.selections.push(step.String.sval ?? '');
      break;
    case 'TypeName':
      found.types.push(node);
      break;
    case 'A_Expr':
      if (node.kind?.includes('BETWEEN')) for (const name of ['<', '<=', '>', '>=']) imply(name, node.location);
      else
        found.operators.push({
          name: nameParts(node.name),
          implied: node.kind !== 'AEXPR_OP',
          location: node.location,
        });
      break;
    case 'SubLink':
      if (node.operName)
        found.operators.push({ name: nameParts(node.operName), implied: true, location: node.location });
      else if (node.testexpr) imply('=', node.location);
      break;
    case 'CaseExpr':
      if (node.arg) imply('=', node.location);
      break;
    case 'SortBy':
      if (node.useOp) found.operators.push({ name: nameParts(node.useOp), implied: false, location: node.location });
      break;
    case 'CTECycleClause':
      for (const name of ['=', '<>']) imply(name, node.location);
      break;
    default:
      if (SQL_JSON.has(kind)) found.sqlJson.push(kind);
      else return INERT.has(kind);
  }
  return true;
}

function aliased(alias: Alias | undefined, fallback?: string): Source {
  return { name: alias?.aliasname ?? fallback, columns: nameParts(alias?.colnames) };
}

function noteTableFunction({ alias, functions = [] }: RangeFunction, found: References): void {
  const calls = functions.flatMap((entry) => ('List' in entry ? (entry.List.items?.slice(0, 1) ?? []) : []));
  for (const call of calls) if ('FuncCall' in call) found.tableCalls.add(call.FuncCall);
  const [first] = calls;
  const ownName = first && 'FuncCall' in first ? nameParts(first.FuncCall.funcname).at(-1) : undefined;
  found.sources.push({ ...aliased(alias, ownName), scalar: true });
}
