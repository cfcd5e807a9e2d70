import type { Node, TransactionStmt } from '@pgsql/types';
import type { Role } from '../catalog/model.js';
import { tag } from '../sql/walk.js';
import { NO_EFFECT, type Effect } from './route.js';

/** What running a forwarded statement means for the proxy. */
export function effectOf(statement: Node, role: Role): Effect {
  const tagged = tag(statement);
  const change: Effect = role.admin ? { kind: 'change', of: 'catalog' } : NO_EFFECT;
  switch (tagged.kind) {
    case 'TransactionStmt':
      return { kind: 'transaction', action: transactionAction(tagged.node) };
    case 'CopyStmt':
      return tagged.node.is_from && tagged.node.filename === undefined ? { kind: 'copyIn' } : NO_EFFECT;
    case 'DeclareCursorStmt':
      return { kind: 'declare', portal: tagged.node.portalname ?? '' };
    case 'FetchStmt':
      return { kind: 'fetch', portal: tagged.node.portalname ?? '' };
    case 'DeallocateStmt':
      return { kind: 'deallocate', name: tagged.node.name };
    case 'DiscardStmt':
      return tagged.node.target === 'DISCARD_ALL' ? { kind: 'deallocate' } : NO_EFFECT;
    case 'SelectStmt':
      return tagged.node.intoClause ? change : NO_EFFECT;
    case 'VariableSetStmt':
    case 'VariableShowStmt':
    case 'ClosePortalStmt':
      return NO_EFFECT;
    default:
      return change;
  }
}

function transactionAction({ kind, chain }: TransactionStmt): 'begin' | 'commit' | 'rollback' | 'inner' {
  if (kind === 'TRANS_STMT_BEGIN' || kind === 'TRANS_STMT_START') return 'begin';
  if (chain) return 'inner';
  if (kind === 'TRANS_STMT_COMMIT' || kind === 'TRANS_STMT_PREPARE') return 'commit';
  return kind === 'TRANS_STMT_ROLLBACK' ? 'rollback' : 'inner';
}
