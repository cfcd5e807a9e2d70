import type { Node } from '@pgsql/types';
import { LRUCache } from 'lru-cache';
import { allOf, mentionsIn, type Mentions } from '../catalog/mentions.js';
import type { Catalog, Role } from '../catalog/model.js';
import { holdsPrivateRows } from '../catalog/roles.js';
import { splitStatements } from '../ddl/split.js';
import { tokenize } from '../ddl/tokens.js';
import { translatePrivacyStatement } from '../ddl/translate.js';
import type { Translation, TranslationContext } from '../ddl/translation.js';
import { judge } from '../gate/judge.js';
import { viewLockingQuery } from '../gate/views.js';
import { translateBudgetStatement } from '../ledger/statements.js';
import type { Command } from '../release/command.js';
import { translateReleaseStatement } from '../release/statements.js';
import { parseStatements } from '../sql/parse.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { splice } from '../sql/text.js';
import { decodeSql, type RawSql } from '../wire/frontend.js';
import { effectOf } from './effect.js';
import { NO_EFFECT, type Effect, type Forward, type QuickRoute } from './route.js';

export type Judgement = ReturnType<typeof judge> | { readonly kind: 'refused'; readonly refusal: Refusal };

/** What one statement's text means for a role under a catalog, whatever the state of the session. */
export type Reading =
  | { readonly kind: 'translation'; readonly translation: Translation }
  | { readonly kind: 'command'; readonly command: Command }
  | {
      readonly kind: 'sql';
      readonly node: Node;
      readonly mentions: Mentions;
      readonly judgement: Judgement;
      /** The judgement holds only under a catalog checked after this has been parsed upstream. */
      readonly lockViews?: string;
    };

export function judgementOf(...statement: Parameters<typeof judge>): Judgement {
  try {
    return judge(...statement);
  } catch (error) {
    if (error instanceof Refusal) return { kind: 'refused', refusal: error };
    throw error;
  }
}

export function forwardOf(node: Node, text: string, sql: string, role: Role): Forward {
  return { kind: 'forward', masked: sql === text ? undefined : sql, effect: effectOf(node, role) };
}

/** With no quote, comment or dollar sign, a run of digits between delimiters can only be an integer literal. */
const PLAIN_SELECT = /^\s*select\s(?!.*(?:--|\/\*))[\w\s,.()*=<>!+\-/%]*(?:;\s*)?$/is;
const INTEGER = /(?<![\w.])\d{1,9}(?![\w.])/g;

/** The same for all plain SELECTs that differ only in literals of type integer. No statement holds a zero byte. */
export function shapeOf(sql: RawSql): string | undefined {
  return sql.length <= MAX_SHAPE_BYTES && PLAIN_SELECT.test(sql) ? sql.replace(INTEGER, '\0') : undefined;
}

const MAX_SHAPE_BYTES = 4096;
const MAX_NAME_BYTES = 63;
const ENTRY_OVERHEAD = 128;

/** Masked text counts for less than a key, as no parse tree is kept of it. */
const MASK_DISCOUNT = 8;

/** Bounded by the length of the statements, which are the keys, and of their masked forms. */
function textCache<T extends object>(maxSize: number, sqlOf: (value: T) => string | undefined): LRUCache<string, T> {
  const sizeCalculation = (value: T, key: string): number =>
    key.length + ENTRY_OVERHEAD + Math.ceil((sqlOf(value)?.length ?? 0) / MASK_DISCOUNT);
  return new LRUCache({ maxSize, maxEntrySize: maxSize / 8, sizeCalculation });
}

/** Reads statements for every session of a proxy, and remembers the results until the catalog changes. */
export class Readings {
  private catalog?: Catalog;
  private readonly forwards = textCache<QuickRoute>(2_000_000, ({ masked }) => masked);
  /** A parse tree is many times the size of its text. */
  private readonly readings = textCache<Reading>(500_000, (reading) =>
    reading.kind === 'sql' && reading.judgement.kind === 'public' ? reading.judgement.sql : undefined,
  );

  constructor(
    private readonly commandOf: (text: string, context: TranslationContext) => Command | undefined,
    private readonly serverEncoding: string,
  ) {}

  /** The route of a whole query string, if it may go upstream whatever the state of the session. */
  forward(sql: RawSql, catalog: Catalog, role: Role): QuickRoute | undefined {
    this.use(catalog);
    const shape = shapeOf(sql);
    const key = `${role.name}\0${sql}`;
    const shapeKey = shape && `${role.name}\0${shape}`;
    const known = (shapeKey ? this.forwards.get(shapeKey) : undefined) ?? this.forwards.get(key);
    if (known) return known;
    const forward = this.combine(decodeSql(sql), catalog, role);
    if (forward) this.forwards.set(shapeKey && forward.masked === undefined ? shapeKey : key, forward);
    return forward;
  }

  /** `text` is one statement. Throws a Refusal if it cannot be understood. */
  read(text: string, catalog: Catalog, role: Role): Reading {
    this.use(catalog);
    const key = `${role.name}\0${text}`;
    const reading = this.readings.get(key) ?? this.interpret(text, { catalog, role });
    this.readings.set(key, reading);
    return reading;
  }

  private use(catalog: Catalog): void {
    if (catalog === this.catalog) return;
    this.catalog = catalog;
    this.forwards.clear();
    this.readings.clear();
  }

  private interpret(text: string, context: TranslationContext): Reading {
    if (this.serverEncoding !== 'UTF8') checkNames(text, this.serverEncoding);
    const command = this.commandOf(text, context);
    if (command) return { kind: 'command', command };
    const translation =
      translateBudgetStatement(text, context) ??
      translateReleaseStatement(text, context) ??
      translatePrivacyStatement(text, context);
    if (translation) return { kind: 'translation', translation };
    const [statement, another] = parseStatements(text);
    if (!statement || another) {
      throw new Refusal('cannot tell where this statement ends', { sqlstate: SqlState.syntaxError });
    }
    const { node } = statement;
    return {
      kind: 'sql',
      node,
      mentions: mentionsIn(node),
      judgement: judgementOf(node, text, context),
      lockViews: viewLockingQuery(node, context),
    };
  }

  private combine(text: string, catalog: Catalog, role: Role): QuickRoute | undefined {
    const pieces = splitStatements(text);
    const edits = [];
    const mentioned: Mentions[] = [];
    let effect = NO_EFFECT;
    for (const piece of pieces) {
      const reading = this.read(piece.text, catalog, role);
      if (reading.kind !== 'sql' || reading.judgement.kind !== 'public' || reading.lockViews) return undefined;
      const { node, judgement, mentions } = reading;
      if (copiesPrivateTable(node, { catalog, role })) return undefined;
      // These depend on the session's prepared statements, and an admin's masks on privacy_noise.
      if (usesPreparedStatement(node) || (role.admin && judgement.sql !== piece.text)) return undefined;
      if (pieces.length === 1) return { ...forwardOf(node, piece.text, judgement.sql, role), mentions };
      mentioned.push(mentions);
      const own = effectOf(node, role);
      if (!canShareQuery(own)) return undefined;
      if (own.kind !== 'none' && effect.kind !== 'change') effect = own;
      edits.push({ start: piece.offset, end: piece.offset + Buffer.byteLength(piece.text), text: judgement.sql });
    }
    const sql = splice(text, edits);
    return { kind: 'forward', masked: sql === text ? undefined : sql, effect, mentions: allOf(mentioned) };
  }
}

/** Other effects need to know whether their own statement succeeded. */
export function canShareQuery({ kind }: Effect): boolean {
  return kind === 'none' || kind === 'transaction' || kind === 'change';
}

/** The EXECUTE that a statement is, or that it wraps in EXPLAIN or CREATE TABLE AS. */
export function executeIn(node: Node): Extract<Node, { ExecuteStmt: unknown }>['ExecuteStmt'] | undefined {
  if ('ExecuteStmt' in node) return node.ExecuteStmt;
  const inner =
    'ExplainStmt' in node ? node.ExplainStmt.query : 'CreateTableAsStmt' in node && node.CreateTableAsStmt.query;
  return inner ? executeIn(inner) : undefined;
}

/** An admin's COPY of a whole table is never noised. Any table of that name counts, whatever the search path. */
export function copiesPrivateTable(node: Node, { catalog, role }: TranslationContext): boolean {
  const name = role.admin && 'CopyStmt' in node && !node.CopyStmt.is_from && node.CopyStmt.relation?.relname;
  return Boolean(name && catalog.relationsByName.get(name)?.some(holdsPrivateRows));
}

function usesPreparedStatement(node: Node): boolean {
  return 'PrepareStmt' in node || executeIn(node) !== undefined;
}

/** In other encodings Postgres folds and shortens names outside ASCII by other rules than the parser's. */
function checkNames(text: string, serverEncoding: string): void {
  const doubtful = tokenize(text).find(({ kind, text: name }) => {
    const mayBeShortened = kind === 'quotedName' && Buffer.byteLength(name) > MAX_NAME_BYTES + '""'.length;
    return (kind === 'word' || mayBeShortened) && /\P{ASCII}|\\/u.test(name);
  });
  if (!doubtful) return;
  throw new Refusal(`this name could be misread in a database whose encoding is ${serverEncoding}`, {
    sqlstate: SqlState.featureNotSupported,
    hint: `Write names outside ASCII in double quotes, and in at most ${MAX_NAME_BYTES} bytes of UTF-8.`,
    location: doubtful.start,
  });
}
