import type { CopyStmt, InsertStmt, Node, VariableSetStmt } from '@pgsql/types';
import { isPrivacySetting } from '../settings/check.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Oid } from '../sql/values.js';
import { nameParts, tag } from '../sql/walk.js';
import { asPlainSet } from './conditional-set.js';
import { vetExplain } from './explain.js';
import { denied, NEEDS_SCHEMAS, type GateContext, type Mask, type Verdict, type Vetting } from './model.js';
import { maskOncePrivate } from './once-private.js';
import { judgePasswordChange } from './passwords.js';
import { referencesOf, type References } from './references.js';
import type { Read } from './relations.js';
import { checkServerSetting } from './server-settings.js';
import { maskSettingCall } from './setting-calls.js';
import { maskRelations } from './stand-ins.js';
import { refuseCommand, refuseNode } from './statement-kinds.js';
import { checkType, typesRunCode } from './types.js';
import { applyMasks, refuseUnreadable, resolveReads, startVetting, vetQuery } from './vet.js';

export { ANY_ANALYST, type GateContext, type Verdict } from './model.js';

/**
 * Decides where one statement goes, or throws a Refusal. For EXPLAIN, PREPARE, DECLARE and COPY the verdict is that
 * of the query inside. `text` is what the statement's locations point into.
 */
export function judge(statement: Node, text: string, context: GateContext): Verdict {
  try {
    const outcome = judgeStatement(statement, startVetting(context));
    return typeof outcome === 'string' ? { kind: outcome } : { kind: 'public', sql: applyMasks(text, outcome) };
  } catch (error) {
    if (error === NEEDS_SCHEMAS) return { kind: 'needsSchemas' };
    throw error;
  }
}

/** A parameter's declared type acts as a cast does. */
export function checkParameterTypes(types: readonly Oid[], context: GateContext): void {
  if (context.role.admin || !typesRunCode(context.catalog)) return;
  for (const type of types) checkType(type, 'named', startVetting(context));
}

/** A public statement's masks, or what else it is. */
type Outcome = readonly Mask[] | 'private' | 'release';

function judgeStatement(statement: Node, vetting: Vetting): Outcome {
  const { kind, node } = tag(statement);
  if (kind === 'VariableSetStmt') return judgeSet(node, vetting);
  if (vetting.role.admin) return judgeForAdmin(innermost(statement), vetting);
  switch (kind) {
    case 'SelectStmt':
    case 'PrepareStmt':
    case 'ExecuteStmt':
    case 'DeclareCursorStmt':
      return judgeQuery(statement, vetting);
    case 'ExplainStmt': {
      const outcome = judgeQuery(statement, vetting);
      if (typeof outcome !== 'string') vetExplain(node, outcome);
      return outcome;
    }
    case 'CopyStmt':
      return judgeCopy(node, vetting);
    case 'TransactionStmt':
      if (node.kind?.includes('PREPARE')) throw refuseCommand('two-phase commit');
      return judgeModes(node.options, vetting);
    case 'VariableShowStmt':
      refusePrivacySetting(node.name ?? '');
      return [];
    case 'AlterRoleStmt':
      return judgePasswordChange(node, vetting.role);
    case 'DoStmt': {
      const set = asPlainSet(node);
      if (!set) throw refuseNode(kind);
      return [set];
    }
    case 'ClosePortalStmt':
    case 'ConstraintsSetStmt':
    case 'DeallocateStmt':
    case 'DiscardStmt':
    case 'FetchStmt':
    case 'UnlistenStmt':
      return [];
    default:
      throw refuseNode(kind);
  }
}

function judgeQuery(statement: Node, vetting: Vetting): Outcome {
  const references = referencesOf(statement);
  const [other] = references.others;
  if (other) throw refuseNode(other);
  if ('ExecuteStmt' in innermost(statement)) refuseSettingArguments(references);
  const reads = resolveReads(references, vetting);
  return protectedKind(reads) ?? [...vetQuery(references, reads, vetting), ...maskOncePrivate(statement, vetting)];
}

/** Postgres evaluates the arguments first, and then looks the statement's names up again if the path has changed. */
function refuseSettingArguments({ calls }: References): void {
  const call = calls.find(({ funcname }) => nameParts(funcname).at(-1) === 'set_config');
  if (!call) return;
  throw denied(
    'set_config is not allowed in the arguments of EXECUTE',
    'It could change what the prepared statement means after the proxy has checked it.',
    'Use SET before EXECUTE.',
    call.location,
  );
}

function protectedKind(reads: readonly Read[]): 'private' | 'release' | undefined {
  if (reads.some(({ access }) => access.kind === 'private')) return 'private';
  refuseUnreadable(reads);
  return reads.some(({ access }) => access.kind === 'release') ? 'release' : undefined;
}

function judgeCopy(copy: CopyStmt, vetting: Vetting): Outcome {
  if (copy.is_from) throw refuseCommand('COPY FROM');
  if (copy.filename !== undefined) throw refuseCommand('COPY to a file or program', 'It writes on the server.');
  const { relation } = copy;
  if (!relation) return judgeQuery({ CopyStmt: copy }, vetting);
  const references = referencesOf({ RangeVar: relation });
  const reads = resolveReads(references, vetting);
  refuseUnreadable(reads);
  if (reads.every(({ access }) => access.kind === 'open')) return maskRelations(reads, references, vetting);
  throw denied(
    `cannot copy the rows of "${relation.relname}"`,
    'It is private or masked.',
    'Use COPY (SELECT ...) TO STDOUT, with aggregates if the table is private.',
    relation.location,
  );
}

function innermost(statement: Node): Node {
  const { kind, node } = tag(statement);
  const wraps = kind === 'ExplainStmt' || kind === 'PrepareStmt' || kind === 'DeclareCursorStmt' || kind === 'CopyStmt';
  return wraps && node.query ? innermost(node.query) : statement;
}

/** An admin's statements pass, except that their queries are private like anyone's. */
function judgeForAdmin(statement: Node, vetting: Vetting): Outcome {
  if ('InsertStmt' in statement) refuseReleaseSource(statement.InsertStmt, vetting);
  const creation = 'CreateTableAsStmt' in statement ? statement.CreateTableAsStmt : undefined;
  const query = creation?.query ?? statement;
  if (!('SelectStmt' in query) || (creation?.objtype === 'OBJECT_TABLE' && creation.into?.skipData)) return [];
  const references = referencesOf(query);
  const reads = resolveReads(references, vetting);
  if (creation || references.others.includes('IntoClause')) {
    const source = reads.find(({ access }) => access.kind !== 'open');
    if (!source) return [];
    throw denied(
      `cannot make an unprotected copy of "${source.reference.relname}"`,
      'The new relation would hold protected rows with no privacy policy of its own.',
      'Create a plain view; or create the table, declare its privacy and INSERT into it; or SET privacy_noise = off.',
      source.reference.location,
    );
  }
  return (
    protectedKind(reads) ??
    references.calls.flatMap((call) => maskSettingCall(call, references.tableCalls.has(call), vetting) ?? [])
  );
}

/** A write is passed on as it is, and Postgres would count the release's empty table. */
function refuseReleaseSource({ selectStmt, withClause }: InsertStmt, vetting: Vetting): void {
  if (!selectStmt || !('SelectStmt' in selectStmt) || selectStmt.SelectStmt.valuesLists) return;
  const references = referencesOf({ SelectStmt: { withClause, larg: selectStmt.SelectStmt } });
  const release = resolveReads(references, vetting).find(({ access }) => access.kind === 'release')?.reference;
  if (!release) return;
  throw new Refusal(`cannot insert from private release "${release.relname}"`, {
    sqlstate: SqlState.featureNotSupported,
    hint: 'Save the answer with COPY (SELECT ...) TO STDOUT, and load that.',
    location: release.location,
  });
}

/** The modes of BEGIN, SET TRANSACTION and SET SESSION CHARACTERISTICS are settings. */
function judgeModes(modes: readonly Node[] = [], { role }: Vetting): Outcome {
  for (const mode of modes) {
    const { defname, arg } = 'DefElem' in mode ? mode.DefElem : {};
    if (defname && arg) checkServerSetting(defname, constantText(arg), role);
  }
  return [];
}

function judgeSet({ kind, name = '', args = [] }: VariableSetStmt, vetting: Vetting): Outcome {
  const { role } = vetting;
  if (kind === 'VAR_SET_MULTI') {
    if (name === 'TRANSACTION SNAPSHOT' && !role.admin) throw refuseCommand('SET TRANSACTION SNAPSHOT');
    return judgeModes(args, vetting);
  }
  if (kind === 'VAR_RESET_ALL') return [];
  refusePrivacySetting(name);
  checkServerSetting(name, kind === 'VAR_SET_VALUE' ? args.map(constantText).join(', ') : undefined, role);
  return [];
}

function constantText(node: Node): string {
  if (!('A_Const' in node)) return '';
  const { sval, fval, ival } = node.A_Const;
  return sval?.sval ?? fval?.fval ?? (ival ? String(ival.ival ?? 0) : '');
}

/** The privacy grammar takes these statements first, so one that gets here was spelt in a way it did not know. */
function refusePrivacySetting(name: string): void {
  if (!isPrivacySetting(name)) return;
  throw new Refusal(`unsupported form of SET or SHOW for "${name}"`, {
    sqlstate: SqlState.featureNotSupported,
    hint: `Write SET ${name} = value, RESET ${name} or SHOW ${name}.`,
  });
}
