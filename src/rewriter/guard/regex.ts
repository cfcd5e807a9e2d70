/** A pattern that compiles under one collation can fail under another, and is compiled only when a row reaches it. */
import type { Oid } from '../../sql/values.js';
import { collationOf, DEFAULT_COLLATION, explicitCollation, mergeCollations, nth } from '../plan/build.js';
import type { Expr, ExprOf } from '../plan/nodes.js';
import { isInteger, isText, type Types } from '../plan/types.js';
import { collateSql, operatorSql } from '../print/spell.js';

type Call = ExprOf<'call'>;

/** Its second argument is then the pattern. */
export function isRegexCall({ operator, routine, args: [, pattern] }: Call): boolean {
  const name = operator?.name ?? routine.name;
  return pattern !== undefined && !isInteger(pattern.type) && /^(!?~\*?|regexp_.*|substring)$/.test(name);
}

const written = ({ args }: Call): Oid | undefined => args.map(explicitCollation).find(Boolean);

/** The one collation under which a call is both tried and run. */
export const regexCollation = (call: Call): Oid =>
  written(call) ?? (mergeCollations(call.args.map(collationOf)) || DEFAULT_COLLATION);

/** Makes the call run under that collation, whichever the subject's SQL has. The other arguments are constants. */
export function pinnedSubject(call: Call, sql: string, { catalog }: Types): string {
  const oid = regexCollation(call);
  // COLLATE "default" would pass to a text result and override what it meets. A cstring just sheds any collation.
  return oid === DEFAULT_COLLATION && !written(call) && (isText(call.type) || call.type.element !== 0)
    ? `pg_catalog.textin(pg_catalog.textout(${sql}))`
    : collateSql(sql, oid, catalog);
}

/** Compiles all of a call's patterns. ANY and ALL would stop at the first that settles the answer. */
export function trialOf(call: Call, subject: Expr): Expr {
  if (!call.operator?.quantifier) return { ...call, args: call.args.with(0, subject) };
  const parts = ['(SELECT pg_catalog.bool_or(', ` ${operatorSql(call, true)} p) FROM pg_catalog.unnest(`, ') p)'];
  return { kind: 'template', parts, args: [subject, nth(call.args, 1)], type: call.type, typmod: -1 };
}
