import type { Oid } from '../sql/values.js';
import type { AggregateGrant, Relation, Requirement, Rights } from './model.js';
import type { RelationFacts } from './objects.js';
import { PUBLIC, RoleGraph, type Access } from './roles.js';
import { groupBy, reach } from './rows.js';
import type { StoredPolicy } from './stored-policy.js';

type Part = Parameters<Rights['toUse']>[1];

function covers({ columns }: AggregateGrant, part: Part): boolean {
  return !columns || part === 'any' || (part !== 'whole' && columns.includes(part.column));
}

/** GRANT AGGREGATE, under PostgreSQL's rules for roles and schemas. */
export function buildRights(
  access: Access,
  facts: readonly RelationFacts[],
  relations: ReadonlyMap<Oid, Relation>,
  { grants, declarations }: StoredPolicy,
): Rights {
  const graph = new RoleGraph(access);
  const accounts = new Map(access.accounts.map((account) => [account.name, account]));
  const users = new Map(access.schemaUsers.map(({ schema, holders }) => [schema, holders]));
  const sources = new Map(facts.map(({ oid, sources }) => [oid, sources]));
  const byDeclaration = groupBy(grants, ({ declaration }) => declaration);
  const grantsOn = new Map(
    declarations.filter(({ isPublic }) => !isPublic).map(({ id, relation }) => [relation, byDeclaration.get(id) ?? []]),
  );
  const grantees = new Set([
    ...grants.map(({ holder }) => holder),
    ...[...users.values()].flat(),
    ...facts.flatMap(({ rowPolicies = [] }) => rowPolicies.flatMap(({ roles }) => roles)),
  ]);

  const known = new Map<string, ReadonlySet<Oid> | 'admin'>();
  function heldBy(role: string): ReadonlySet<Oid> | 'admin' {
    if (!known.has(role)) {
      const account = accounts.get(role);
      const inherited = account ? graph.identities(account.oid, ({ inherits }) => inherits) : [];
      const held = new Set([PUBLIC, ...inherited.map(({ oid }) => oid)].filter((oid) => grantees.has(oid)));
      known.set(role, account && graph.isAdmin(account) ? 'admin' : held);
    }
    return known.get(role)!;
  }

  const toEnter = (schema: string): Requirement => [users.get(schema) ?? []];

  function toUse(relation: Relation, part: Part): Requirement {
    const { exposure, oid, schema } = relation;
    if (exposure.kind === 'privateView') {
      // Which of their columns it needs shows only in a query.
      const beneath = [...reach([oid], (view) => sources.get(view) ?? [])].flatMap((it) => relations.get(it) ?? []);
      const tables = beneath.filter((table) => table.exposure.kind === 'private');
      return [...toEnter(schema), ...tables.flatMap((table) => toUse(table, 'any'))];
    }
    const declaredOn = exposure.kind === 'private' ? exposure.policy.declaredOn : oid;
    const holders = grantsOn.get(declaredOn)?.flatMap((grant) => (covers(grant, part) ? (grant.holder ?? []) : []));
    const schemas = new Set([schema, relations.get(declaredOn)?.schema ?? schema]);
    return [...[...schemas].flatMap(toEnter), ...(holders ? [holders] : [])];
  }

  return {
    grants,
    toEnter,
    toUse,
    meets(role, requirement) {
      const held = heldBy(role);
      return held === 'admin' || requirement.every((holders) => holders.some((holder) => held.has(holder)));
    },
    mayActAs(role, roles) {
      const account = accounts.get(role);
      const reached = account ? graph.identities(account.oid, () => true) : [];
      return roles.includes(PUBLIC) || reached.some(({ oid }) => roles.includes(oid));
    },
    keyOf(role) {
      const held = heldBy(role);
      return held === 'admin' ? held : [...held].sort((a, b) => a - b).join();
    },
  };
}

/** SQL for `meets`, asked of whichever role is current when it runs. It makes no exception for admins. */
export function requirementSql(requirement: Requirement): string {
  const hasAny = (holders: readonly Oid[]): string => {
    const tests = [...new Set(holders)].map((oid) => `pg_catalog.pg_has_role('${oid}'::pg_catalog.oid, 'USAGE')`);
    return `(${tests.join(' OR ') || 'false'})`;
  };
  const tests = new Set(requirement.filter((holders) => !holders.includes(PUBLIC)).map(hasAny));
  return [...tests].join(' AND ') || 'true';
}
