import { Refusal, SqlState } from '../sql/refusal.js';
import { denied } from './model.js';

/** SQL's names for the nodes whose own names would puzzle. */
const SPELLINGS = new Map([
  ['CreateStmt', 'CREATE TABLE'],
  ['ViewStmt', 'CREATE VIEW'],
  ['IndexStmt', 'CREATE INDEX'],
  ['RuleStmt', 'CREATE RULE'],
  ['CreateSeqStmt', 'CREATE SEQUENCE'],
  ['CreateTrigStmt', 'CREATE TRIGGER'],
  ['DefineStmt', 'CREATE'],
  ['RenameStmt', 'ALTER ... RENAME'],
  ['GrantStmt', 'GRANT or REVOKE'],
  ['GrantRoleStmt', 'GRANT or REVOKE'],
  ['VacuumStmt', 'VACUUM or ANALYZE'],
  ['RefreshMatViewStmt', 'REFRESH MATERIALIZED VIEW'],
  ['IntoClause', 'SELECT INTO'],
  ['LockingClause', 'SELECT FOR UPDATE or FOR SHARE'],
]);

const REASONS = new Map([
  ['ListenStmt', "A notification can carry a private row's data."],
  ['LockStmt', 'Locks show what other sessions are doing.'],
  ['LockingClause', 'Row locks show which rows other sessions are using.'],
  ['DoStmt', 'The proxy cannot tell what procedural code reads.'],
  ['CallStmt', 'The proxy cannot tell what a procedure reads.'],
]);

/** For a kind of statement or expression that is not on the analysts' allowlist. */
export function refuseNode(kind: string): Refusal {
  if (!kind.endsWith('Stmt') && !SPELLINGS.has(kind)) {
    return new Refusal(`${kind} is not supported`, { sqlstate: SqlState.featureNotSupported });
  }
  const spelt = kind.replace(/Stmt$/, '').replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
  return refuseCommand(SPELLINGS.get(kind) ?? spelt.toUpperCase(), REASONS.get(kind));
}

export function refuseCommand(command: string, reason = 'Analysts may only read.'): Refusal {
  return denied(`${command} is not allowed for analysts`, reason, 'Ask a member of pacsql_admin to run it.');
}
