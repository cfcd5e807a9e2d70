import type { RangeVar } from '@pgsql/types';
import type { Relation, RowPolicy } from '../catalog/model.js';
import { findRelation } from '../catalog/names.js';
import { quoteQualified } from '../sql/quote.js';
import { Refusal, SqlState, unreachable } from '../sql/refusal.js';
import { ANY_ANALYST, denied, NEEDS_SCHEMAS, visible, type Vetting } from './model.js';
import { isHarmless } from './routines.js';
import { treatmentOf, type Treatment } from './system-relations.js';

export type Access =
  | Exclude<Treatment, { kind: 'refused' }>
  | { readonly kind: 'private' }
  | { readonly kind: 'release' }
  | { readonly kind: 'refused'; readonly refusal: Refusal };

/** One name in a FROM clause. */
export interface Read {
  readonly reference: RangeVar;
  /** What it may stand for. There are several only where it makes no difference which. */
  readonly relations: readonly Relation[];
  readonly access: Access;
  /** Set if the search path chose among relations that are treated differently. */
  readonly chosenSchema?: string;
}

const OPEN: Access = { kind: 'open' };

export function resolveRead(reference: RangeVar, vetting: Vetting): Read {
  const { catalog, schemas } = vetting;
  const { relname: name = '', schemaname: schema } = reference;
  const relations = visible(catalog.relationsByName.get(name), schema, undefined);
  const [first] = relations;
  if (!first) return { reference, relations, access: unknownAccess(reference, vetting) };

  const access = accessTo(first, vetting);
  const certain = schema !== undefined || (relations.length === 1 && first.schema === 'pg_catalog');
  const indifferent =
    (access.kind === 'open' || access.kind === 'private' || access.kind === 'release') &&
    relations.every((other) => other === first || accessTo(other, vetting).kind === access.kind);
  if (certain || indifferent) return { reference, relations, access };

  if (!schemas) throw NEEDS_SCHEMAS;
  const chosen = findRelation(catalog, { name }, schemas);
  if (!chosen) return { reference, relations: [], access: unknownAccess(reference, vetting) };
  return { reference, relations: [chosen], access: accessTo(chosen, vetting), chosenSchema: chosen.schema };
}

/** An admin may mean a temporary table, or one that the open transaction made. */
function unknownAccess({ schemaname, relname }: RangeVar, { role }: Vetting): Access {
  if (role.admin) return OPEN;
  const name = schemaname === undefined ? relname : `${schemaname}.${relname}`;
  const refusal = new Refusal(`relation "${name}" does not exist`, { sqlstate: SqlState.undefinedTable });
  return { kind: 'refused', refusal };
}

function accessTo(relation: Relation, vetting: Vetting): Access {
  const { exposure } = relation;
  switch (exposure.kind) {
    case 'private':
    case 'privateView':
      return { kind: 'private' };
    case 'release':
      return { kind: 'release' };
    case 'refused':
      if (vetting.role.admin && relation.schema === 'pacsql') return OPEN;
      return refused(relation, exposure.reason, exposure.hint);
    case 'public':
      return vetting.role.admin ? OPEN : analystAccess(relation, vetting);
    default:
      return unreachable(exposure);
  }
}

function analystAccess(relation: Relation, vetting: Vetting): Access {
  const treatment = treatmentOf(relation);
  if (treatment?.kind === 'refused') {
    return refused(relation, 'It is not among the system catalogs known to show nothing about private rows.');
  }
  if (treatment) return treatment;
  for (const policy of relation.rowPolicies ?? []) {
    const used = mayApply(policy, vetting) && unvettedPart(policy, vetting);
    if (!used) continue;
    return refused(
      relation,
      `Its row policy "${policy.name}" uses ${used}, so private rows may decide which of its rows show.`,
      'Ask a DBA to limit that policy to other roles, and query the table itself rather than a view of it.',
    );
  }
  // A view runs with its owner's rights, so Postgres would not stop what it reads.
  const fault = relation.kind === 'view' && vetting.faultIn(relation.definition!, ['pg_catalog']);
  if (!fault) return OPEN;
  return refused(
    relation,
    `In its definition, ${fault.message}.`,
    'Query the tables that it reads, or ask a DBA to change it.',
  );
}

/** A verdict outlasts SET ROLE. Beneath a view, the policies that apply are those for its owner, who may be anybody. */
function mayApply({ roles }: RowPolicy, { catalog, role }: Vetting): boolean {
  return role.name === ANY_ANALYST.name || catalog.rights.mayActAs(role.name, roles);
}

/** The name of something that a policy reads or calls, and that an analyst could not. */
function unvettedPart({ reads, calls }: RowPolicy, vetting: Vetting): string | undefined {
  const { relations, functionsByName } = vetting.catalog;
  const tables = reads.flatMap((oid) => relations.get(oid) ?? []);
  const routines = calls.flatMap(({ oid, name }) => functionsByName.get(name)?.find((it) => it.oid === oid) ?? []);
  const part =
    tables.find((table) => vetting.faultIn(`TABLE ${quoteQualified(table)}`)) ??
    routines.find((routine) => !isHarmless(routine, vetting));
  return part && `${part.schema}.${part.name}`;
}

function refused({ name }: Relation, detail: string, hint?: string): Access {
  return { kind: 'refused', refusal: denied(`cannot read "${name}"`, detail, hint) };
}
