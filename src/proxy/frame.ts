import type { Node, SelectStmt } from '@pgsql/types';
import { TokenCursor } from '../sql/cursor.js';
import { sliceBytes } from '../sql/text.js';
import { tokenize } from '../sql/tokens.js';
import { tag } from '../sql/walk.js';
import { notSupported } from './errors.js';

/** What surrounds the query of PREPARE, DECLARE or COPY, or the arguments of EXECUTE, as the client wrote it. */
export interface Frame {
  readonly opening: string;
  readonly ending: string;
  /** The types that PREPARE declares. */
  readonly typeNames: readonly string[];
}

const NO_FRAME: Frame = { opening: '', ending: '', typeNames: [] };

export function frameOf(node: Node, text: string): Frame {
  if ('DeclareCursorStmt' in node) {
    return { ...NO_FRAME, opening: sliceBytes(text, 0, tokenize(text).find((token) => token.text === 'for')?.end) };
  }
  if ('CopyStmt' in node && node.CopyStmt.query) {
    const cursor = new TokenCursor(text);
    cursor.expect('copy (');
    cursor.textUntil();
    return { ...NO_FRAME, ending: cursor.source(cursor.location) };
  }
  if (!('PrepareStmt' in node || 'ExecuteStmt' in node)) return NO_FRAME;
  const cursor = new TokenCursor(text);
  cursor.next();
  cursor.name();
  const typeNames = 'PrepareStmt' in node && cursor.at('(') ? cursor.list(() => cursor.textUntil(',')) : [];
  if ('PrepareStmt' in node) cursor.expect('as');
  return { ...NO_FRAME, opening: cursor.source(0, cursor.location), typeNames };
}

/** A statement without the parts that can be large. It keeps what routing reads, but nothing that judging would. */
export function outlineOf(statement: Node): Node {
  const { kind, node } = tag(statement);
  switch (kind) {
    case 'SelectStmt':
      return { SelectStmt: node.intoClause ? { intoClause: {} } : {} };
    case 'ExecuteStmt':
      return { ExecuteStmt: { name: node.name, params: node.params?.map(() => ({ A_Star: {} })) } };
    case 'ExplainStmt':
    case 'PrepareStmt':
    case 'DeclareCursorStmt':
    case 'CopyStmt':
    case 'CreateTableAsStmt':
      return { [kind]: { ...node, query: node.query && outlineOf(node.query) } } as Node;
    case 'TransactionStmt':
    case 'FetchStmt':
    case 'DeallocateStmt':
    case 'DiscardStmt':
      return statement;
    default:
      return { [kind]: {} } as Node;
  }
}

export function selectIn(node: Node): SelectStmt {
  let inner: Node | undefined = node;
  if ('ExplainStmt' in node) inner = node.ExplainStmt.query;
  if ('DeclareCursorStmt' in node) inner = node.DeclareCursorStmt.query;
  if ('CopyStmt' in node) inner = node.CopyStmt.query;
  if (inner && 'SelectStmt' in inner) return inner.SelectStmt;
  throw notSupported(
    'this statement cannot hold a private query',
    'Run the SELECT by itself, or directly inside EXPLAIN, PREPARE, DECLARE or COPY ... TO STDOUT.',
  );
}

/** The EXECUTE that a statement is, or that it wraps in EXPLAIN or CREATE TABLE AS. */
export function executeIn(node: Node): Extract<Node, { ExecuteStmt: unknown }>['ExecuteStmt'] | undefined {
  if ('ExecuteStmt' in node) return node.ExecuteStmt;
  const inner =
    'ExplainStmt' in node ? node.ExplainStmt.query : 'CreateTableAsStmt' in node && node.CreateTableAsStmt.query;
  return inner ? executeIn(inner) : undefined;
}
