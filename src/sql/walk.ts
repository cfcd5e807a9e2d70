import type { Node } from '@pgsql/types';

type KeysOf<Union> = Union extends unknown ? keyof Union : never;

export type NodeKind = KeysOf<Node>;
export type NodeOf<Kind extends NodeKind> = Extract<Node, Record<Kind, unknown>>[Kind];

/** A parse node as a tagged union, so that `switch (kind)` narrows `node`. */
export type Tagged = { [Kind in NodeKind]: { readonly kind: Kind; readonly node: NodeOf<Kind> } }[NodeKind];

/**
 * The parser writes `{ Kind: { ... } }` only where a field may hold several kinds. Fields of one fixed kind hold the
 * bare node, and are listed here by that kind.
 */
const BARE_FIELDS: { readonly [Kind in NodeKind]?: string } = {
  Alias: `RangeVar.alias JoinExpr.alias JoinExpr.join_using_alias RangeSubselect.alias RangeFunction.alias
    RangeTableFunc.alias JsonTable.alias`,
  BitString: 'A_Const.bsval',
  Boolean: 'A_Const.boolval',
  CollateClause: 'ColumnDef.collClause CreateDomainStmt.collClause',
  CreateStmt: 'CreateForeignTableStmt.base',
  CTECycleClause: 'CommonTableExpr.cycle_clause',
  CTESearchClause: 'CommonTableExpr.search_clause',
  Float: 'A_Const.fval',
  FuncCall: 'CallStmt.funccall',
  GrantStmt: 'AlterDefaultPrivilegesStmt.action',
  InferClause: 'OnConflictClause.infer',
  Integer: 'A_Const.ival',
  IntoClause: 'SelectStmt.intoClause CreateTableAsStmt.into',
  JsonAggConstructor: 'JsonObjectAgg.constructor JsonArrayAgg.constructor',
  JsonBehavior: `JsonFuncExpr.on_empty JsonFuncExpr.on_error JsonTable.on_error JsonTableColumn.on_empty
    JsonTableColumn.on_error`,
  JsonFormat: `JsonReturning.format JsonValueExpr.format JsonIsPredicate.format JsonTableColumn.format
    JsonArrayQueryConstructor.format`,
  JsonKeyValue: 'JsonObjectAgg.arg',
  JsonOutput: `JsonFuncExpr.output JsonParseExpr.output JsonScalarExpr.output JsonSerializeExpr.output
    JsonObjectConstructor.output JsonArrayConstructor.output JsonArrayQueryConstructor.output JsonAggConstructor.output`,
  JsonReturning: 'JsonOutput.returning',
  JsonTablePathSpec: 'JsonTable.pathspec JsonTableColumn.pathspec',
  JsonValueExpr: `JsonArgument.val JsonFuncExpr.context_item JsonTable.context_item JsonKeyValue.value
    JsonParseExpr.expr JsonSerializeExpr.expr JsonArrayAgg.arg`,
  ObjectWithArgs: `CreateOpClassItem.name AlterFunctionStmt.func AlterOperatorStmt.opername CreateCastStmt.func
    CreateTransformStmt.fromsql CreateTransformStmt.tosql`,
  OnConflictClause: 'InsertStmt.onConflictClause',
  PartitionBoundSpec: 'PartitionCmd.bound CreateStmt.partbound',
  PartitionSpec: 'CreateStmt.partspec',
  PublicationTable: 'PublicationObjSpec.pubtable',
  RangeVar: `IntoClause.rel ColumnDef.identitySequence TableLikeClause.relation PartitionCmd.name InsertStmt.relation
    DeleteStmt.relation UpdateStmt.relation MergeStmt.relation AlterTableStmt.relation CopyStmt.relation
    CreateStmt.relation Constraint.pktable CreatePolicyStmt.table AlterPolicyStmt.table CreateTrigStmt.relation
    CreateTrigStmt.constrrel CreateSeqStmt.sequence AlterSeqStmt.sequence IndexStmt.relation RenameStmt.relation
    AlterObjectDependsStmt.relation AlterObjectSchemaStmt.relation AlterOwnerStmt.relation RuleStmt.relation
    CompositeTypeStmt.typevar ViewStmt.view ClusterStmt.relation VacuumRelation.relation RefreshMatViewStmt.relation
    ReindexStmt.relation PublicationTable.relation`,
  ReturningClause: `InsertStmt.returningClause DeleteStmt.returningClause UpdateStmt.returningClause
    MergeStmt.returningClause`,
  RoleSpec: `CreateSchemaStmt.authrole AlterTableCmd.newowner GrantStmt.grantor GrantRoleStmt.grantor
    CreateTableSpaceStmt.owner CreateUserMappingStmt.user AlterUserMappingStmt.user DropUserMappingStmt.user
    AlterRoleStmt.role AlterRoleSetStmt.role AlterOwnerStmt.newowner ReassignOwnedStmt.newrole`,
  SelectStmt: 'SelectStmt.larg SelectStmt.rarg PLAssignStmt.val',
  String: 'A_Const.sval AlterObjectDependsStmt.extname',
  TypeName: `TypeCast.typeName RangeTableFuncCol.typeName ColumnDef.typeName XmlSerialize.typeName JsonOutput.typeName
    JsonTableColumn.typeName CreateStmt.ofTypename CreateDomainStmt.typeName CreateOpClassStmt.datatype
    CreateOpClassItem.storedtype CreateFunctionStmt.returnType FunctionParameter.argType CreateCastStmt.sourcetype
    CreateCastStmt.targettype CreateTransformStmt.type_name`,
  VariableSetStmt: 'AlterRoleSetStmt.setstmt AlterDatabaseSetStmt.setstmt AlterSystemStmt.setstmt',
  WindowDef: 'FuncCall.over JsonAggConstructor.over',
  WithClause: `InsertStmt.withClause DeleteStmt.withClause UpdateStmt.withClause MergeStmt.withClause
    SelectStmt.withClause`,
};

const bareKinds = new Map<string, Map<string, string>>();
for (const [kind, places] of Object.entries(BARE_FIELDS)) {
  for (const place of places.split(/\s+/)) {
    const [parent, field] = place.split('.') as [string, string];
    bareKinds.set(parent, (bareKinds.get(parent) ?? new Map<string, string>()).set(field, kind));
  }
}

/** Undefined for `{}`, which stands for a null entry of a list. */
function unwrap(wrapper: object): Tagged | undefined {
  for (const kind in wrapper) {
    if (kind.charAt(0) > 'Z') throw new Error(`the parse tree holds an unknown bare node with the field "${kind}"`);
    return { kind, node: (wrapper as Record<string, unknown>)[kind] } as Tagged;
  }
  return undefined;
}

export function tag(node: Node): Tagged {
  return unwrap(node) ?? { kind: 'List', node: {} };
}

/** Visits each node directly under `parent`, wrapped or bare, with the name of the field that holds it. */
export function forEachChild(parent: Tagged, visit: (child: Tagged, field: string) => void): void {
  const fields = parent.node as Record<string, unknown>;
  for (const field in fields) {
    const value = fields[field];
    if (typeof value !== 'object' || value === null) continue;
    const bareKind = bareKinds.get(parent.kind)?.get(field);
    if (bareKind) {
      visit({ kind: bareKind, node: value } as Tagged, field);
      continue;
    }
    for (const item of Array.isArray(value) ? (value as object[]) : [value]) {
      const child = unwrap(item);
      if (child) visit(child, field);
    }
  }
}

/** Visits every node, parents first, the root at depth 1. Returning `false` skips a node's children. */
export function forEachNode(tree: Node, visit: (tagged: Tagged, depth: number) => unknown): void {
  const descend = (tagged: Tagged, depth: number): void => {
    if (visit(tagged, depth) !== false) forEachChild(tagged, (child) => descend(child, depth + 1));
  };
  descend(tag(tree), 1);
}

/** The parts of a dotted name, such as `funcname` or `ColumnRef.fields`. A star is given as `*`. */
export function nameParts(nodes: readonly Node[] | undefined): string[] {
  return (nodes ?? []).map((node) => ('String' in node ? (node.String.sval ?? '') : '*'));
}
