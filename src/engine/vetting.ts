import type { Catalog } from '../catalog/model.js';
import { ANY_ANALYST, checkParameterTypes, judge } from '../gate/judge.js';
import { checkRoutine } from '../gate/routines.js';
import type { BindRequest } from '../rewriter/bind/binder.js';
import { unsupported, type Vetting } from '../rewriter/bind/scope.js';
import { INTERVALS_MARK, withIntervals } from '../rewriter/results/intervals.js';
import { parseStatements } from '../sql/parse.js';
import { quoteQualified } from '../sql/quote.js';
import { checkGrants, checkSchema } from './grants.js';
import type { QueryRequest } from './model.js';

/** The public parts of a private query are held to the rules for an analyst's public statements, whoever asks. */
export function vettingFor(catalog: Catalog, asker: string): Vetting {
  const role = { ...ANY_ANALYST, name: asker };
  return {
    routine: (routine) => checkRoutine(routine, catalog),
    type: ({ oid }) => checkParameterTypes([oid], { catalog, role }),
    privateView: (view) => checkSchema(view, catalog, asker),
    query: (query) => checkGrants(query, catalog, asker),
    publicQuery(relation) {
      const text = `SELECT * FROM ${quoteQualified(relation)}`;
      for (const { node } of parseStatements(text)) {
        const verdict = judge(node, text, { catalog, role, schemas: ['pg_catalog'] });
        if (verdict.kind === 'public' && verdict.sql === text) continue;
        throw unsupported(
          `view "${relation.name}", which reads masked statistics,`,
          'Query it in a statement of its own.',
        );
      }
    },
  };
}

export function bindRequestOf(request: Omit<QueryRequest, 'text'> & { readonly text?: string }): BindRequest {
  const { select, text, parameterTypes, catalog, session, onGrowth } = request;
  const { schemas, role, hasUncommittedWrites: hasWritten } = session;
  const amend = text?.endsWith(INTERVALS_MARK) ? withIntervals : undefined;
  return { select, parameterTypes, catalog, schemas, hasWritten, amend, onGrowth, vetting: vettingFor(catalog, role) };
}
