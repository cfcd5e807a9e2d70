/** What the rewriter knows of a query. This only picks what to show: the proxy vets the statement itself. */
import type { SelectStmt } from '@pgsql/types';
import type { Catalog } from '../../catalog/model.js';
import { vettingFor } from '../../engine/vetting.js';
import { bindTreeCall } from '../../release/question/calls.js';
import { bind, type BindRequest } from '../../rewriter/bind/binder.js';
import { compile, type CompileOptions } from '../../rewriter/compile.js';
import type { Query } from '../../rewriter/plan/nodes.js';
import { operatorsOf } from '../../rewriter/plan/traverse.js';
import { Refusal, SqlState } from '../../sql/refusal.js';

export interface Asker {
  readonly user: string;
  readonly catalog: Catalog;
  readonly schemas: readonly string[];
}

/** Both take the event loop, which every client shares. */
const MOST_BOUND = { selects: 50, parts: 2000 };
const MOST_COMPILED = { selects: 12, parts: 200 };

function checkSize(most: typeof MOST_BOUND, selects: number, parts: number): void {
  if (selects > most.selects || parts > most.parts)
    throw new Refusal('too large to describe', { sqlstate: SqlState.statementTooComplex });
}

function requestOf(select: SelectStmt, { user, catalog, schemas }: Asker, most: typeof MOST_BOUND): BindRequest {
  const onGrowth = (selects: number, parts: number): void => checkSize(most, selects, parts);
  return { select, catalog, schemas, parameterTypes: [], vetting: vettingFor(catalog, user), onGrowth };
}

/** Undefined if the binder does not take the query, as may happen to one on public tables. */
export function boundQuery(select: SelectStmt, asker: Asker, isRelease = false): Query | undefined {
  const request = requestOf(select, asker, MOST_BOUND);
  const vetting = { ...request.vetting, query: () => undefined };
  try {
    return bind({ ...request, vetting, releaseCalls: isRelease ? bindTreeCall : undefined }).query;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Whether the proxy will refuse a private query for what it says. False if it is too large to tell. */
export function willBeRefused(select: SelectStmt, asker: Asker, mode: CompileOptions['mode']): boolean {
  const request = requestOf(select, asker, MOST_COMPILED);
  function query(bound: Query): void {
    request.vetting.query(bound);
    checkSize(MOST_COMPILED, operatorsOf(bound.plan).filter(({ kind }) => kind === 'scan').length, 0);
  }
  try {
    compile({ ...request, vetting: { ...request.vetting, query } }, { mode, exact: mode === 'pac' });
    return false;
  } catch (error) {
    if (error instanceof Refusal) return error.fields.sqlstate !== SqlState.statementTooComplex;
    throw error;
  }
}
