import type { Node } from '@pgsql/types';
import { allOf, type Mentions } from '../catalog/mentions.js';
import type { Role } from '../catalog/model.js';
import { holdsPrivateRows } from '../catalog/roles.js';
import type { TranslationContext } from '../ddl/translation.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { splitStatements, type StatementText } from '../sql/split.js';
import { splice, type Edit } from '../sql/text.js';
import { effectOf } from './effect.js';
import { relocated } from './errors.js';
import { executeIn } from './frame.js';
import type { Reading } from './reading.js';
import { NO_EFFECT, type Effect, type Forward, type QuickRoute } from './route.js';

export function forwardOf(node: Node, text: string, sql: string, role: Role): Forward {
  const startsLate = 'CopyStmt' in node || 'DeclareCursorStmt' in node || 'ExplainStmt' in node;
  const isNeverCached = !role.admin && ('SelectStmt' in node || 'DeclareCursorStmt' in node || 'ExplainStmt' in node);
  const masked = sql === text ? undefined : sql;
  return { kind: 'forward', masked, effect: effectOf(node, role), startsLate, isNeverCached };
}

/** An admin's COPY of a whole table is never noised. Any table of that name counts, whatever the search path. */
export function copiesPrivateTable(node: Node, { catalog, role }: TranslationContext): boolean {
  const name = role.admin && 'CopyStmt' in node && !node.CopyStmt.is_from && node.CopyStmt.relation?.relname;
  return Boolean(name && catalog.relationsByName.get(name)?.some(holdsPrivateRows));
}

/** Other effects need to know whether their own statement succeeded. */
export function canShareQuery({ kind }: Effect): boolean {
  return kind === 'none' || kind === 'transaction' || kind === 'change';
}

/**
 * The route of a whole query string, if it may go upstream whatever the state of the session. Throws a syntax error
 * in any of its statements, since as in Postgres that stops them all.
 */
export function forwardWhole(
  text: string,
  context: TranslationContext,
  read: (statement: string) => Reading,
): QuickRoute | undefined {
  const pieces = splitStatements(text);
  const edits: Edit[] = [];
  const mentioned: Mentions[] = [];
  let effect = NO_EFFECT;
  for (const piece of pieces) {
    const route = forwardPiece(piece, context, read);
    if (pieces.length === 1) return route;
    if (!route || route.lock !== undefined || !canShareQuery(route.effect)) continue;
    mentioned.push(route.mentions);
    if (route.effect.kind !== 'none' && effect.kind !== 'change') effect = route.effect;
    const end = piece.offset + Buffer.byteLength(piece.text);
    if (route.masked !== undefined) edits.push({ start: piece.offset, end, text: route.masked });
  }
  if (mentioned.length < pieces.length) return undefined;
  const masked = edits.length > 0 ? splice(text, edits) : undefined;
  return { kind: 'forward', masked, effect, mentions: allOf(mentioned) };
}

function forwardPiece(
  { text, offset }: StatementText,
  context: TranslationContext,
  read: (text: string) => Reading,
): QuickRoute | undefined {
  let reading: Reading;
  try {
    reading = read(text);
  } catch (error) {
    if (!(error instanceof Refusal) || error.fields.sqlstate === SqlState.syntaxError) throw relocated(error, offset);
    return undefined;
  }
  if (reading.kind !== 'sql' || reading.judgement.kind !== 'public' || reading.snapshotCheck) return undefined;
  const { node, judgement, mentions } = reading;
  const { role } = context;
  if (copiesPrivateTable(node, context)) return undefined;
  // These depend on the session's prepared statements, and an admin's masks on privacy_noise.
  if ('PrepareStmt' in node || executeIn(node) || (role.admin && judgement.sql !== text)) return undefined;
  return { ...forwardOf(node, text, judgement.sql, role), mentions, lock: reading.locks.ifPublic };
}
