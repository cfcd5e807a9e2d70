/** What the binder knows of a query's columns. This only picks what to show: the proxy vets the statement itself. */
import type { SelectStmt } from '@pgsql/types';
import type { Catalog } from '../../catalog/model.js';
import { vettingFor } from '../../engine/vetting.js';
import { bindTreeCall } from '../../release/question/calls.js';
import { bind } from '../../rewriter/bind/binder.js';
import type { Query } from '../../rewriter/plan/nodes.js';
import { Refusal, SqlState } from '../../sql/refusal.js';

export interface Asker {
  readonly user: string;
  readonly catalog: Catalog;
  readonly schemas: readonly string[];
}

/** Binding takes the event loop, which every client shares. */
const MOST = { selects: 50, parts: 2000 };

/** Undefined if the binder does not take the query, as may happen to one on public tables. */
export function boundQuery(
  select: SelectStmt,
  { user, catalog, schemas }: Asker,
  isRelease = false,
): Query | undefined {
  try {
    return bind({
      select,
      catalog,
      schemas,
      parameterTypes: [],
      vetting: { ...vettingFor(catalog, user), query: () => undefined },
      releaseCalls: isRelease ? bindTreeCall : undefined,
      onGrowth(selects, parts) {
        if (selects > MOST.selects || parts > MOST.parts)
          throw new Refusal('too large to describe', { sqlstate: SqlState.statementTooComplex });
      },
    }).query;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
