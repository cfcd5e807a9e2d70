import type { Node, ResTarget, SelectStmt } from '@pgsql/types';
import type { Catalog, Relation, Type } from '../../catalog/model.js';
import { parseStatements } from '../../sql/parse.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type { Oid } from '../../sql/values.js';
import { nth } from '../plan/build.js';
import type { Expr, Query } from '../plan/nodes.js';
import { memoized } from '../plan/traverse.js';
import { isUnknown, Types } from '../plan/types.js';
import { castTo, checkValueType } from './casts.js';
import { bindExpression } from './expression.js';
import { bindQuery } from './query.js';
import { type Binder, newScope, required, type Scope, type Vetting } from './scope.js';

/** Both are counted with every CTE and view written out in full. */
const MAX_SELECTS = 200;
const MAX_EXPRESSION_PARTS = 20_000;

export interface BindRequest {
  readonly select: SelectStmt;
  readonly parameterTypes: readonly Oid[];
  readonly catalog: Catalog;
  readonly schemas: readonly string[];
  readonly vetting: Vetting;
  /** The client's transaction has, so it may have made columns that the catalog lacks. */
  readonly hasWritten?: boolean;
  /** Told how large the statement has grown, with CTEs and views written out. It may throw to stop the work. */
  readonly onGrowth?: (selects: number, parts: number) => void;
  /** Given for a question about private releases. Binds the calls that only they have, and leaves the rest. */
  readonly releaseCalls?: (node: Node, scope: Scope) => Expr | undefined;
  /** Adds to the bound query, before it is vetted. */
  readonly amend?: (query: Query, binder: Binder) => Query;
}

export interface BoundStatement {
  readonly query: Query;
  readonly parameterTypes: readonly Type[];
  readonly binder: Binder;
}

const definitionOf = memoized((view: Relation): SelectStmt => {
  const [statement] = parseStatements(required(view.definition));
  return (required(statement).node as { SelectStmt: SelectStmt }).SelectStmt;
});

function generationOf({ name, columns }: Relation, column: string): Node {
  const text = columns.find((each) => each.name === column)?.generated?.expression;
  if (text === undefined) {
    throw new Refusal(`another transaction has locked "${name}"`, {
      sqlstate: SqlState.objectNotInPrerequisiteState,
      hint: 'Try again when it has ended.',
    });
  }
  const { node } = nth(parseStatements(`SELECT ${text}`), 0);
  const [target] = required((node as { SelectStmt: SelectStmt }).SelectStmt.targetList);
  return required((target as { ResTarget: ResTarget }).ResTarget.val);
}

/** BETWEEN and CASE repeat an operand, so the size of a bound expression can be far above that of its text. */
const sizeOf: (expr: Expr) => number = memoized((expr: Expr) => expr.args.reduce((size, arg) => size + sizeOf(arg), 1));

function tooComplex(limit: number, what: string): Refusal {
  return new Refusal(`a query on private tables may hold at most ${limit} ${what}`, {
    sqlstate: SqlState.statementTooComplex,
    detail: 'Each use of a CTE or a view counts in full.',
    hint: 'Split the query, or pass a long list as one array.',
  });
}

/** Resolves every name and type in a SELECT as Postgres would, without asking it. */
export function bind(request: BindRequest): BoundStatement {
  const { select, catalog, schemas, vetting, releaseCalls, parameterTypes: declared } = request;
  const types = new Types(catalog);
  const parameterTypes = declared
    .map((oid) => catalog.types.get(oid))
    .map((type) => (type && isUnknown(type) ? undefined : type));
  const used = { selects: 0, parts: 0 };
  const binderFor = (view?: Relation): Binder => {
    const binder: Binder = {
      catalog,
      types,
      vetting,
      hasWritten: request.hasWritten ?? false,
      readsReleases: releaseCalls !== undefined,
      parameterTypes,
      view,
      schemas: view ? ['pg_catalog'] : schemas,
      expr(node, scope) {
        const expr = releaseCalls?.(node, scope) ?? bindExpression(node, scope);
        const parts = Math.max(++used.parts, sizeOf(expr));
        request.onGrowth?.(used.selects, parts);
        if (parts > MAX_EXPRESSION_PARTS) {
          throw tooComplex(MAX_EXPRESSION_PARTS, 'values and operators');
        }
        return expr;
      },
      query(query, outer, options) {
        if (++used.selects > MAX_SELECTS) throw tooComplex(MAX_SELECTS, 'subqueries');
        request.onGrowth?.(used.selects, used.parts);
        return bindQuery(query, binder, outer, options?.setArm ?? false);
      },
      expandView(relation) {
        const inside = binderFor(relation);
        const { plan, fields } = inside.query(definitionOf(relation), newScope(inside));
        return {
          plan,
          fields: relation.columns.map(({ name }, index) => ({ name, column: nth(fields, index).column })),
        };
      },
      expandColumn({ relation, columns }, column) {
        const inside = binderFor(relation);
        const fields = columns.map((each) => ({ name: each.name, column: each }));
        const scope = { ...newScope(inside), sources: [{ fields, unqualified: true }] };
        return castTo(inside.expr(generationOf(relation, column.name), scope), column, inside);
      },
    };
    return binder;
  };
  const binder = binderFor();
  const written = binder.query(select, newScope(binder));
  const query = request.amend?.(written, binder) ?? written;
  vetting.query(query);
  const settled = Array.from(parameterTypes, (type, index) => {
    if (type) return checkValueType(type, binder);
    throw new Refusal(`could not determine data type of parameter $${index + 1}`, {
      sqlstate: SqlState.indeterminateDatatype,
      hint: `Give it one with a cast, as in $${index + 1}::text.`,
    });
  });
  return { query, parameterTypes: settled, binder };
}
