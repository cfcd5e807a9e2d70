/** The rows that a build reads: exactly one for each privacy unit. */
import type { Catalog, Relation, Type } from '../catalog/model.js';
import { restrictedAmong } from '../engine/grants.js';
import { unitRows, type UnitRows } from '../engine/unit-rows.js';
import type { SessionState } from '../settings/model.js';
import { parseStatements } from '../sql/parse.js';
import { quoteName, quoteQualified } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { TypeOid, type Oid, type SqlRunner } from '../sql/values.js';
import { elementOf, isLtree, type TypedColumn } from './column-types.js';
import type { Work } from './command.js';
import { domainOf } from './domains/domain.js';
import { isLabelType, labelList } from './domains/label-text.js';
import type { Domain } from './domains/model.js';
import type { Declaration, Recipe, Tree } from './model.js';
import { tooLarge, withoutLocation } from './refusals.js';
import { resolveTree, treeColumn } from './resolve-trees.js';

export interface Source {
  readonly relation: Relation;
  readonly unitTable: Relation;
  /** Every analyst may aggregate the whole of its private tables. */
  readonly isForAnalysts: boolean;
  readonly publicTables: readonly Oid[];
  /** For each tree. */
  readonly columns: readonly (readonly TypedColumn[])[];
  /** Looks the trees up. */
  open(runner: SqlRunner): Promise<OpenSource>;
}

export interface OpenSource {
  readonly trees: readonly Tree[];
  readonly domains: readonly Domain[];
  /** Yields the columns named in `unit` and `keys`, and `label` if one was asked for. Arrays are JSON text. */
  readonly sql: string;
  readonly unit: readonly string[];
  readonly keys: readonly string[];
}

/** What LEARN reads after FOR: a condition, or an array of nodes. The trees' columns may then be arrays too. */
export interface Label {
  readonly sql: string;
  readonly isSet: boolean;
}

interface Context {
  readonly catalog: Catalog;
  readonly session: SessionState;
}

function checkPrivate({ name, exposure }: Relation): void {
  if (exposure.kind === 'private' || exposure.kind === 'privateView') return;
  throw new Refusal(`"${name}" is not a private table or a view of one`, {
    sqlstate: SqlState.wrongObjectType,
    ...(exposure.kind === 'refused'
      ? { detail: exposure.reason, hint: exposure.hint }
      : { hint: 'Declare it with SET PU or ADD PRIVACY_LINK first.' }),
  });
}

/** The other kinds of tree have public nodes, and publish no value from the data. */
function checkUnprotected(trees: readonly Declaration[], rows: UnitRows): void {
  const publishes = trees.flatMap(({ kind, columns }) =>
    columns.map(() => ['hierarchy', 'path', 'ltree'].includes(kind)),
  );
  const name = rows.columns.find(({ shows }, index) => publishes[index] && shows !== undefined)?.shows;
  if (name === undefined) return;
  throw new Refusal(`cannot release the values of protected column "${name}"`, {
    sqlstate: SqlState.insufficientPrivilege,
    detail: 'This kind of tree publishes each value that enough units share.',
    hint: 'Use a RANGE, INET or PARENT tree, whose nodes are public.',
  });
}

/** The type of the nodes in a set. Undefined for a condition. */
function checkLabel({ isSet }: Label, { columns }: UnitRows, catalog: Catalog): Type | undefined {
  const { type, shows } = columns.at(-1)!;
  const element = elementOf(catalog.types.get(type)!, catalog);
  if (!(isSet ? element && (isLabelType(element) || isLtree(element)) : type === TypeOid.bool)) {
    const wanted = isSet ? 'an array of text, integers, numeric, dates, uuid, an enum or ltree' : 'of type boolean';
    throw new Refusal(`the ${isSet ? 'set' : 'condition'} after FOR must be ${wanted}`, {
      sqlstate: SqlState.datatypeMismatch,
    });
  }
  if (!isSet || shows === undefined) return element;
  throw new Refusal(`cannot release the values of protected column "${shows}"`, {
    sqlstate: SqlState.insufficientPrivilege,
    detail: 'A split names one of the values in the array.',
  });
}

function rowsOf(expressions: readonly string[], relation: Relation, context: Context): UnitRows {
  const text = `SELECT ${expressions.map((sql) => `(${sql})`).join(', ')} FROM ${quoteQualified(relation)}`;
  try {
    const { node } = parseStatements(text)[0]!;
    return unitRows({ select: 'SelectStmt' in node ? node.SelectStmt : {}, text, ...context });
  } catch (error) {
    throw withoutLocation(error);
  }
}

export function planSource(
  relation: Relation,
  { trees: declared, pick }: Recipe,
  context: Context,
  label?: Label,
): Source {
  checkPrivate(relation);
  const { catalog } = context;
  const columns = declared.map((tree) =>
    tree.columns.map((name) => treeColumn(tree.kind, relation, name, catalog, label?.isSet)),
  );
  const flat = columns.flat();
  const sortKeys = pick?.kind === 'first' ? pick.keys : [];
  const wanted = [
    ...flat.map(({ name }) => quoteName(name)),
    ...sortKeys.map(({ sql }) => sql),
    ...(label === undefined ? [] : [label.sql]),
  ];
  const rows = rowsOf(wanted, relation, context);
  checkUnprotected(declared, rows);
  const nodeType = label && checkLabel(label, rows, catalog);
  if (!rows.oneRowEach && !pick) {
    throw new Refusal(`"${relation.name}" may hold several rows for one privacy unit`, {
      sqlstate: SqlState.objectNotInPrerequisiteState,
      detail: 'Each unit is counted once, at one node of each tree.',
      hint: 'Say which row stands for the unit, with PICK FIRST BY expression or PICK RANDOM, or use a view grouped by the unit.',
    });
  }
  const output = (index: number): string => `source.${quoteName(rows.columns.at(index)!.column)}`;

  async function open(runner: SqlRunner): Promise<OpenSource> {
    const trees: Tree[] = [];
    for (const [index, tree] of declared.entries())
      trees.push(await resolveTree(tree, columns[index]![0]!, catalog, runner));
    const domains = trees.map(domainOf);
    const starts = columns.map((own) => flat.indexOf(own[0]!));
    const keySql = columns.flatMap((own, tree) =>
      own.map(({ type }, index) => {
        const [sql, element] = [output(starts[tree]! + index), elementOf(type, catalog)];
        return element ? labelList(sql, element) : domains[tree]!.key(sql, type);
      }),
    );
    const keys = keySql.map((_, index) => `key_${index}`);
    const unit = rows.unitColumns.map((_, index) => `unit_${index}`);
    const values = [
      ...rows.unitColumns.map((column, index) => `source.${quoteName(column)} AS ${unit[index]}`),
      ...keySql.map((sql, index) => `${sql} AS ${keys[index]}`),
      ...(label === undefined ? [] : [`${nodeType ? labelList(output(-1), nodeType) : output(-1)} AS label`]),
    ].join(', ');
    // Ties are broken by all that is read from the row, so the choice cannot turn on where other units' rows lie.
    const order =
      pick?.kind === 'random'
        ? ['random()']
        : [
            ...sortKeys.map((key, index) => `${output(flat.length + index)} ${key.order}`),
            ...keys,
            ...(label === undefined ? [] : ['label']),
          ];
    const sql = rows.oneRowEach
      ? `SELECT ${values} FROM (${rows.sql}) source`
      : `SELECT DISTINCT ON (${unit.join(', ')}) ${values} FROM (${rows.sql}) source ORDER BY ${[...unit, ...order].join(', ')}`;
    return { trees, domains, sql, unit, keys };
  }

  const isForAnalysts = !restrictedAmong(rows.tables, 'pacsql_analyst', catalog);
  const publicTables = rows.tables.filter((oid) => catalog.relations.get(oid)?.exposure.kind !== 'private');
  return { relation, unitTable: rows.unitTable, isForAnalysts, publicTables, columns, open };
}

/** Keeps the exact counts from running the proxy out of memory. Only the admin who asks sees it take effect. */
const MAX_ENTRIES = 16_000_000;

/** An open source, in one snapshot. */
export interface Reading extends OpenSource {
  readonly runner: SqlRunner;
  /** To be told how many counts and nodes are held in memory. Stops the scan if they are too many. */
  holding(entries: number): void;
}

export function withSource<Result>(
  source: Source,
  work: Work,
  read: (reading: Reading) => Promise<Result>,
): Promise<Result> {
  const overflow = new AbortController();
  const holding = (entries: number): void => {
    if (entries <= MAX_ENTRIES) return;
    const hint = 'Use fewer trees, lower heights or larger steps.';
    overflow.abort(tooLarge(`the trees have over ${MAX_ENTRIES} nodes and combinations of values`, hint));
  };
  return work.snapshots.withSnapshot(work.session, AbortSignal.any([work.signal, overflow.signal]), async (runner) =>
    read({ ...(await source.open(runner)), runner, holding }),
  );
}
