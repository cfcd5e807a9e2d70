/** The rows that a build reads: exactly one for each privacy unit. */
import type { Catalog, Relation } from '../catalog/model.js';
import { unitRows, type UnitRows } from '../engine/unit-rows.js';
import type { SessionState } from '../settings/model.js';
import { parseStatements } from '../sql/parse.js';
import { quoteName, quoteQualified } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Field, Oid, SqlRunner } from '../sql/values.js';
import type { TypedColumn } from './column-types.js';
import { domainOf } from './domains/domain.js';
import type { Domain } from './domains/model.js';
import type { Declaration, Recipe, Tree } from './model.js';
import { withoutLocation } from './refusals.js';
import { resolveTree, treeColumn } from './resolve-trees.js';

export interface Source {
  readonly relation: Relation;
  readonly unitTable: Relation;
  /** For each tree. */
  readonly columns: readonly (readonly TypedColumn[])[];
  readonly labelType?: Oid;
  /** Looks the trees up. */
  open(runner: SqlRunner): Promise<OpenSource>;
}

export interface OpenSource {
  readonly trees: readonly Tree[];
  readonly domains: readonly Domain[];
  /** Yields the columns named in `unit` and `keys`, and `label` if one was asked for. */
  readonly sql: string;
  readonly unit: readonly string[];
  readonly keys: readonly string[];
  /** One tree's keys, from a row that starts with `keys`. */
  keysOf(tree: number, row: readonly Field[]): readonly Field[];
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
  label?: string,
): Source {
  checkPrivate(relation);
  const { catalog } = context;
  const columns = declared.map((tree) => tree.columns.map((name) => treeColumn(tree.kind, relation, name, catalog)));
  const flat = columns.flat();
  const sortKeys = pick?.kind === 'first' ? pick.keys : [];
  const wanted = [
    ...flat.map(({ name }) => quoteName(name)),
    ...sortKeys.map(({ sql }) => sql),
    ...(label === undefined ? [] : [label]),
  ];
  const rows = rowsOf(wanted, relation, context);
  checkUnprotected(declared, rows);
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
      own.map(({ type }, index) => domains[tree]!.key(output(starts[tree]! + index), type)),
    );
    const keys = keySql.map((_, index) => `key_${index}`);
    const unit = rows.unitColumns.map((_, index) => `unit_${index}`);
    const values = [
      ...rows.unitColumns.map((column, index) => `source.${quoteName(column)} AS ${unit[index]}`),
      ...keySql.map((sql, index) => `${sql} AS ${keys[index]}`),
      ...(label === undefined ? [] : [`${output(-1)} AS label`]),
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
    return {
      trees,
      domains,
      sql,
      unit,
      keys,
      keysOf: (tree, row) => row.slice(starts[tree], starts[tree]! + columns[tree]!.length),
    };
  }

  return {
    relation,
    unitTable: rows.unitTable,
    columns,
    labelType: label === undefined ? undefined : rows.columns.at(-1)!.type,
    open,
  };
}
