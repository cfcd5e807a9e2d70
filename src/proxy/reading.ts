import type { Node } from '@pgsql/types';
import type { Catalog } from '../catalog/model.js';
import { mentionsIn, type Mentions } from '../catalog/mentions.js';
import { translatePrivacyStatement } from '../ddl/translate.js';
import type { Translation, TranslationContext } from '../ddl/translation.js';
import { judge } from '../gate/judge.js';
import { locksOf, type Locks } from '../gate/locks.js';
import { readAsServerDoes } from '../gate/older-grammar.js';
import { snapshotCheck } from '../gate/once-private.js';
import { translateBudgetStatement } from '../ledger/statements.js';
import type { Command } from '../release/command.js';
import { translateReleaseStatement } from '../release/statements.js';
import { parseStatements } from '../sql/parse.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { frameOf, type Frame } from './frame.js';
import { checkNames } from './server-names.js';

export type Judgement = ReturnType<typeof judge> | { readonly kind: 'refused'; readonly refusal: Refusal };

export interface SqlReading {
  readonly kind: 'sql';
  /** Of a long statement, only the outline. */
  readonly node: Node;
  readonly frame: Frame;
  readonly mentions: Mentions;
  readonly judgement: Judgement;
  readonly locks: Locks;
  /** This must first give NULL in the client's transaction. */
  readonly snapshotCheck?: string;
}

/** What one statement's text means for a role under a catalog, whatever the state of the session. */
export type Reading =
  | { readonly kind: 'translation'; readonly translation: Translation }
  | { readonly kind: 'command'; readonly command: Command }
  | SqlReading;

export type CommandReader = (text: string, context: TranslationContext) => Command | undefined;

/** `text` is one statement. Throws a Refusal if it cannot be understood. */
export function interpret(text: string, context: TranslationContext, commandOf: CommandReader): Reading {
  const { serverEncoding } = context.catalog;
  if (serverEncoding !== 'UTF8') checkNames(text, serverEncoding);
  const command = commandOf(text, context);
  if (command) return { kind: 'command', command };
  const translation =
    translateBudgetStatement(text, context) ??
    translateReleaseStatement(text, context) ??
    translatePrivacyStatement(text, context);
  if (translation) return { kind: 'translation', translation };
  const node = soleStatement(text, context.catalog);
  return {
    kind: 'sql',
    node,
    frame: frameOf(node, text),
    mentions: mentionsIn(node),
    judgement: judgementOf(node, text, context),
    locks: locksOf(node, context),
    snapshotCheck: snapshotCheck(node, context),
  };
}

export function soleStatement(text: string, catalog: Catalog): Node {
  const [statement, another] = parseStatements(text);
  if (!statement || another) {
    throw new Refusal('cannot tell where this statement ends', { sqlstate: SqlState.syntaxError });
  }
  readAsServerDoes(statement.node, text, catalog);
  return statement.node;
}

export function judgementOf(...statement: Parameters<typeof judge>): Judgement {
  try {
    return judge(...statement);
  } catch (error) {
    if (error instanceof Refusal) return { kind: 'refused', refusal: error };
    throw error;
  }
}
