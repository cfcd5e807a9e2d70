import type { Node } from '@pgsql/types';
import { FIRST_USER_OID } from '../catalog/fingerprint.js';
import { NO_MENTIONS, mentions, type Mentions } from '../catalog/mentions.js';
import type { Catalog } from '../catalog/model.js';
import type { Translation } from '../ddl/translation.js';
import { checkParameterTypes } from '../gate/judge.js';
import { statementEntry } from '../ledger/entries.js';
import { referencesOf } from '../gate/references.js';
import type { Command } from '../release/command.js';
import type { SessionState } from '../settings/model.js';
import { readSessionState } from '../settings/session.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { StatementText } from '../sql/split.js';
import { allRows, type Oid } from '../sql/values.js';
import { admit } from './admission.js';
import { within } from './errors.js';
import { copiesPrivateTable, forwardOf } from './forwarding.js';
import { executeIn } from './frame.js';
import { logChangeOn } from './logging.js';
import { routeExecute, routePrepare } from './prepared-sql.js';
import { routePrivate } from './private-query.js';
import { soleStatement, type Judgement, type SqlReading } from './reading.js';
import { NO_COLUMNS, NO_EFFECT, type Effect, type Handled, type Route } from './route.js';
import { execute, patienceOf, type Scope, type Turn } from './turn.js';

/** Routes one statement under a catalog that was checked after this call. Nothing is run or charged. */
export async function route(turn: Turn, text: string, parameterTypes: readonly Oid[]): Promise<Route> {
  try {
    return await routeFreshly(turn, text, parameterTypes);
  } catch (error) {
    if (error instanceof Refusal) turn.channel.services.counters.statements.refused++;
    throw error;
  }
}

export async function splitQuery(turn: Turn, text: string): Promise<StatementText[]> {
  const { catalog: cache, readings } = turn.channel.services;
  return readings.split(text, { catalog: cache.current ?? (await cache.fresh()), patience: patienceOf(turn) });
}

async function routeFreshly(turn: Turn, text: string, parameterTypes: readonly Oid[]): Promise<Route> {
  const { channel } = turn;
  const under = async (catalog: Catalog): Promise<Route> => routeIn(scopeOf(turn, catalog), text, parameterTypes);
  // The catalog seldom changes, so the statement is routed under the last one while that is checked.
  const last = channel.services.catalog.current;
  const checking = channel.freshCatalog(last && (await mentionsOf(turn, last, text, parameterTypes)));
  const [checked, guess] = await Promise.allSettled([checking, last && under(last)]);
  if (checked.status === 'rejected') throw checked.reason;
  turn.channel.exchange.throwIfFailed();
  if (checked.value !== last) return under(checked.value);
  if (guess.status === 'rejected') throw guess.reason;
  return guess.value ?? under(last);
}

/** Undefined for a privacy statement, and for one that cannot be read: those may depend on anything. */
async function mentionsOf(
  turn: Turn,
  catalog: Catalog,
  text: string,
  types: readonly Oid[],
): Promise<Mentions | undefined> {
  const { readings } = turn.channel.services;
  try {
    const scope = scopeOf(turn, catalog);
    const [piece] = await readings.split(text, scope);
    if (!piece) return NO_MENTIONS;
    const reading = await readings.read(piece.text, scope);
    const userTypes = types.filter((oid) => oid >= FIRST_USER_OID).map((oid) => catalog.types.get(oid)?.name);
    if (reading.kind !== 'sql' || !userTypes.every((name) => name !== undefined)) return undefined;
    const { relations, words } = reading.mentions;
    return userTypes.length === 0 ? reading.mentions : mentions(relations, [...words, ...userTypes]);
  } catch (error) {
    return error instanceof Refusal && error.fields.sqlstate === SqlState.syntaxError ? NO_MENTIONS : undefined;
  }
}

function scopeOf(turn: Turn, catalog: Catalog): Scope {
  const role = admit(turn.channel.user, catalog);
  let session: Promise<SessionState> | undefined;
  const scope: Scope = {
    ...turn,
    catalog,
    role,
    patience: patienceOf(turn),
    session: () => (session ??= readSessionState(turn.channel.exchange, role)),
    route: (text, parameterTypes) => routeFreshly(turn, text, parameterTypes),
  };
  return scope;
}

/** `text` may hold comments and semicolons, but only one statement. */
async function routeIn(scope: Scope, text: string, parameterTypes: readonly Oid[]): Promise<Route> {
  checkParameterTypes(parameterTypes, { catalog: scope.catalog, role: scope.role });
  const [piece, another] = await scope.channel.services.readings.split(text, scope);
  if (!piece) return { kind: 'forward', effect: NO_EFFECT };
  if (another) {
    throw new Refusal('cannot insert multiple commands into a prepared statement', { sqlstate: SqlState.syntaxError });
  }
  return within(piece.offset, () => routeStatement(scope, piece.text, parameterTypes));
}

async function routeStatement(scope: Scope, text: string, parameterTypes: readonly Oid[]): Promise<Route> {
  const { catalog, role } = scope;
  const reading = await scope.channel.services.readings.read(text, scope);
  if (reading.kind === 'translation') return routeTranslation(scope, reading.translation, text, parameterTypes);
  if (reading.kind === 'command') return routeCommand(scope, reading.command, text, parameterTypes);

  const { node } = reading;
  if (scope.channel.changes.release) refuseBeforeCommit(soleStatement(text, scope.catalog), scope);
  const verdict = await settle(scope, reading, text, reading.judgement);
  if ('PrepareStmt' in node) return routePrepare(scope, node.PrepareStmt.name ?? '', reading.frame, text);
  const lock = verdict.kind === 'public' ? reading.locks.ifPublic : reading.locks.ifPrivate;
  if (lock !== undefined) {
    await scope.channel.lock(lock);
    const locked = await scope.channel.freshCatalog(await mentionsOf(scope, catalog, text, parameterTypes));
    if (locked !== catalog) return routeIn(scopeOf(scope, locked), text, parameterTypes);
  }
  if (reading.snapshotCheck) await checkSnapshot(scope, reading.snapshotCheck);
  if (verdict.kind !== 'public') return routePrivate(scope, verdict.kind, { reading, text, parameterTypes });
  const forward = forwardOf(node, text, verdict.sql, role);
  if (verdict.exact || copiesPrivateTable(node, scope)) {
    return { ...forward, exact: statementEntry(role.name, (await scope.session()).role, text) };
  }
  return executeIn(node) ? routeExecute(scope, reading, verdict.sql, forward.effect) : forward;
}

/** An old snapshot holds the rows that were deleted before their table was made public. */
async function checkSnapshot({ channel }: Scope, sql: string): Promise<void> {
  const [[name] = []] = await allRows(channel.exchange, { sql, parameters: [] });
  if (!name) return;
  throw new Refusal(`${String(name)} was not yet public when this transaction began`, {
    sqlstate: SqlState.serializationFailure,
    hint: 'End the transaction, and try again.',
  });
}

type Verdict = Extract<Judgement, { kind: 'public' | 'private' | 'release' }> & {
  /** It would have been noised or refused, but for `privacy_noise = off`. */
  readonly exact?: boolean;
};

/** Completes a judgement with what it needs to know of the session. */
async function settle(scope: Scope, reading: SqlReading, text: string, judgement: Judgement): Promise<Verdict> {
  const { channel, role } = scope;
  if (judgement.kind === 'needsSchemas') {
    const { schemas } = await scope.session();
    const final = await channel.services.readings.judge(reading, text, scope, schemas);
    if (final.kind === 'needsSchemas') throw new Error('a verdict needs the search path that it was given');
    return settle(scope, reading, text, final);
  }
  // A release has no rows to forward a query to, with or without noise.
  if (judgement.kind === 'release' || (judgement.kind === 'public' && judgement.sql === text)) return judgement;
  if (role.admin && !(await scope.session()).settings.privacy_noise) {
    const exact = judgement.kind !== 'public' && !('VariableSetStmt' in reading.node) && !executeIn(reading.node);
    return { kind: 'public', sql: text, exact };
  }
  if (judgement.kind === 'refused') throw judgement.refusal;
  return judgement;
}

/** Until it commits, a new release would pass for an ordinary empty table, and Postgres would count no rows. */
function refuseBeforeCommit(node: Node, { catalog }: Scope): void {
  if (!('SelectStmt' in node || 'DeclareCursorStmt' in node || 'CopyStmt' in node)) return;
  const doubtful = referencesOf(node).relations.find(
    ({ relname = '' }) => !catalog.relationsByName.get(relname)?.every(({ oid }) => oid < FIRST_USER_OID),
  );
  if (!doubtful) return;
  throw new Refusal('cannot query tables in a transaction that has created a private release', {
    sqlstate: SqlState.activeTransaction,
    detail: 'A release can be read only once it is committed.',
    hint: 'COMMIT first.',
    location: doubtful.location,
  });
}

function effectOn(of: 'policy' | 'release', { changesPolicy }: { readonly changesPolicy: boolean }): Effect {
  return changesPolicy ? { kind: 'change', of } : NO_EFFECT;
}

function routeTranslation(
  { channel }: Scope,
  translation: Translation,
  text: string,
  parameterTypes: readonly Oid[],
): Handled {
  const last = translation.statements.at(-1) ?? '';
  return {
    kind: 'handled',
    counted: 'privacy',
    // Only a query has columns to describe. Any other statement may rely on those before it having run.
    standIn: translation.statements.length === 1 || /^\s*(select|with|show|values)\b/i.test(last) ? last : NO_COLUMNS,
    parameterTypes,
    async run() {
      if (translation.changesPolicy) await logChangeOn(channel, text);
      for (const sql of translation.statements.slice(0, -1)) {
        await channel.exchange.stream({ sql, parameters: [] }, () => undefined);
      }
      const finished = await translation.finish?.(channel.exchange, (line) => channel.notice(line));
      return {
        statement: finished ?? { sql: last, parameters: [] },
        tag: translation.tag,
        effect: effectOn('policy', translation),
      };
    },
  };
}

function routeCommand(scope: Scope, command: Command, text: string, parameterTypes: readonly Oid[]): Handled {
  const { channel } = scope;
  const notice = (line: string): void => {
    channel.notice(line);
    channel.client.flush();
  };
  return {
    kind: 'handled',
    counted: 'privacy',
    standIn: command.shape ?? NO_COLUMNS,
    parameterTypes,
    async run() {
      const session = await scope.session();
      const statement = await execute(scope, [], ({ signal, client }) =>
        command.run({ session, signal, client, notice }),
      );
      // One that returns rows stores nothing.
      if (command.shape === undefined) await logChangeOn(channel, text);
      return { statement, tag: command.tag, effect: effectOn('release', command) };
    },
  };
}
