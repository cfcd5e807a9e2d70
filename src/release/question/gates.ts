/** Turns conditions into gates, with SQL's three truth values. */
import { allOf, anyOf, not, type Gate } from '../../mechanisms/trees/gate.js';
import { Refusal, SqlState, unreachable } from '../../sql/refusal.js';
import { allRows, type Parameter, type SqlRunner } from '../../sql/values.js';
import type { TypedColumn } from '../column-types.js';
import type { Reader } from '../domains/model.js';
import type { OpenedRelease, OpenedTree } from '../opened.js';
import { invalid, noSuchColumn, tooLarge } from '../refusals.js';
import { operandsOf, type Comparison, type Condition, type Constant } from './conditions.js';

const MAX_VALUES = 1000;

const TRUTH: Reader = { cast: 'pg_catalog.bool', text: (sql) => `${sql}::pg_catalog.text` };

type Values = ReadonlyMap<Condition, readonly (string | null)[]>;

/** Where a condition is true, and where it is false. Elsewhere it is NULL. */
interface Truth {
  readonly yes: Gate;
  readonly no: Gate;
}

export function treeOf(release: OpenedRelease, { name }: Pick<TypedColumn, 'name'>): OpenedTree {
  const tree = release.trees.find(({ columns }) => columns.includes(name));
  if (tree) return tree;
  throw noSuchColumn(name, 'the release', 'Its table was altered after the release was built.');
}

export function outsideTrees(release: OpenedRelease, what: string, location?: number): Refusal {
  return new Refusal(`the private release cannot answer ${what}`, {
    sqlstate: SqlState.featureNotSupported,
    detail: 'It holds counts for the nodes of its declared trees only.',
    hint: `These work, with AND, OR and NOT between conditions: ${release.trees.map(({ domain }) => domain.forms).join('; ')}.`,
    location,
  });
}

export function checkValueCount(count: number): void {
  if (count > MAX_VALUES)
    throw tooLarge(`a question may compare with ${MAX_VALUES} values at most`, 'Split it into several.');
}

function valuesSql(operand: Comparison | Constant, release: OpenedRelease): string {
  const { cast, text } =
    operand.kind === 'constant' ? TRUTH : treeOf(release, operand.column).domain.operand(operand.column.type);
  if (operand.kind === 'constant' || !operand.inArray) {
    return `ARRAY[${operand.values.map((sql) => text(`CAST(${sql} AS ${cast})`)).join(', ')}]`;
  }
  const array = `COALESCE(CAST(${operand.values[0]} AS ${cast}[]), '{NULL}')`;
  return `ARRAY(SELECT ${text('item')} FROM pg_catalog.unnest(${array}) item LIMIT ${MAX_VALUES + 1})`;
}

/** The client's own connection does it, so that literals, parameters and time zones mean what they do anywhere else. */
async function workOut(
  operands: readonly (Comparison | Constant)[],
  release: OpenedRelease,
  { client, parameters }: { readonly client: SqlRunner; readonly parameters: readonly Parameter[] },
): Promise<Values> {
  if (operands.length === 0) return new Map();
  const sql = `SELECT ${operands.map((operand) => `pg_catalog.to_json(${valuesSql(operand, release)})`).join(', ')}`;
  const [row = []] = await allRows(client, { sql, parameters });
  const lists = row.map((field) => JSON.parse(String(field)) as (string | null)[]);
  checkValueCount(lists.flat().length);
  return new Map(operands.map((operand, index) => [operand, lists[index]!]));
}

function compare(comparison: Comparison, release: OpenedRelease, values: readonly (string | null)[]): Truth {
  const { column, operator, delimiter, location } = comparison;
  const { name, domain } = treeOf(release, column);
  if (delimiter !== undefined && delimiter !== domain.delimiter) {
    throw invalid(`tree "${name}" has another delimiter`, 'Leave out the third argument.', location);
  }
  const yes = domain.condition(
    column.name,
    operator,
    values.filter((value) => value !== null),
  );
  if (yes === undefined) throw outsideTrees(release, `this condition on "${column.name}"`, location);
  return { yes, no: values.length === 0 || (!values.includes(null) && not(anyOf([yes, domain.isNull(column.name)]))) };
}

function truthOf(condition: Condition, release: OpenedRelease, values: Values): Truth {
  const certain = (yes: Gate): Truth => ({ yes, no: not(yes) });
  switch (condition.kind) {
    case 'compare':
      return compare(condition, release, values.get(condition)!);
    case 'constant':
      return { yes: values.get(condition)![0] === 'true', no: values.get(condition)![0] === 'false' };
    case 'isNull':
      return certain(treeOf(release, condition.column).domain.isNull(condition.column.name));
    case 'not': {
      const { yes, no } = truthOf(condition.part, release, values);
      return { yes: no, no: yes };
    }
    case 'is': {
      const { yes, no } = truthOf(condition.part, release, values);
      return certain(condition.truth === null ? not(anyOf([yes, no])) : condition.truth ? yes : no);
    }
    case 'and':
    case 'or': {
      const parts = condition.parts.map((part) => truthOf(part, release, values));
      const [forYes, forNo] = condition.kind === 'and' ? [allOf, anyOf] : [anyOf, allOf];
      return { yes: forYes(parts.map(({ yes }) => yes)), no: forNo(parts.map(({ no }) => no)) };
    }
    case 'unanswerable':
      throw outsideTrees(release, 'this condition', condition.location);
    default:
      return unreachable(condition);
  }
}

/** Gives the gate of the units for which one of these conditions is true. */
export async function gateFinder(
  conditions: readonly Condition[],
  release: OpenedRelease,
  execution: Parameters<typeof workOut>[2],
): Promise<(condition: Condition) => Gate> {
  const values = await workOut(conditions.flatMap(operandsOf), release, execution);
  const gates = new Map(conditions.map((condition) => [condition, truthOf(condition, release, values).yes]));
  return (condition) => gates.get(condition)!;
}
