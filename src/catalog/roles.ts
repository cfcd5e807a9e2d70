import type pg from 'pg';
import type { Oid } from '../sql/values.js';
import { FIRST_USER_OID } from './fingerprint.js';
import type { Relation, Role, RoleSetting } from './model.js';
import { groupBy, reach, readObjects } from './rows.js';

export interface Account {
  readonly oid: Oid;
  readonly name: string;
  readonly quoted: string;
  readonly login: boolean;
  readonly superuser: boolean;
  /** Attributes that open every table, such as REPLICATION. */
  readonly powers: readonly string[];
}

interface Membership {
  readonly member: Oid;
  readonly group: Oid;
  /** The member has the group's privileges without SET ROLE. */
  readonly inherits: boolean;
  /** The member may only grant the group to others, as from version 16 on its creator may. */
  readonly managesOnly: boolean;
  readonly undo: string;
}

/** A privilege on a relation, or its ownership. A holder of 0 is PUBLIC. */
interface Holding {
  readonly relation: Oid;
  readonly holder: Oid;
  readonly undo: string;
}

/** A default privilege to read new tables, in one schema or in all. */
export interface DefaultGrant {
  readonly holder: Oid;
  readonly schema?: string;
  readonly undo: string;
}

export interface Access {
  readonly accounts: readonly Account[];
  readonly memberships: readonly Membership[];
  readonly holdings: readonly Holding[];
  readonly defaultGrants: readonly DefaultGrant[];
  /** Who holds USAGE on each schema. */
  readonly schemaUsers: readonly { readonly schema: string; readonly holders: readonly Oid[] }[];
}

export const PUBLIC = 0;

/** Groups that read or write private rows, their statistics or the files that hold them. */
const OPEN_EVERYTHING = new Set([
  'pacsql_service',
  'pg_read_all_data',
  'pg_write_all_data',
  'pg_monitor',
  'pg_read_all_stats',
  'pg_stat_scan_tables',
  'pg_maintain',
  'pg_read_server_files',
  'pg_write_server_files',
  'pg_execute_server_program',
]);

const BEFORE_16 = "current_setting('server_version_num')::int < 160000";

// Before version 16, CREATEROLE can grant itself any other role.
const ACCOUNTS = `
  SELECT oid::int8, rolname AS name, quote_ident(rolname) AS quoted, rolcanlogin AS login, rolsuper AS superuser,
    array_remove(ARRAY[CASE WHEN rolsuper THEN 'SUPERUSER' END, CASE WHEN rolreplication THEN 'REPLICATION' END,
      CASE WHEN rolcreaterole AND ${BEFORE_16} THEN 'CREATEROLE' END], NULL) AS powers
  FROM pg_roles ORDER BY rolname`;

// The options are columns from version 16 on. Before, the member's own INHERIT decides.
const MEMBERSHIPS = `
  SELECT member::int8, roleid::int8 AS group, coalesce(inherit_option, rolinherit) AS inherits,
    (inherit_option OR set_option) IS FALSE AS "managesOnly",
    format('REVOKE %s FROM %s', roleid::regrole, member::regrole)
      || CASE WHEN ${BEFORE_16} THEN '' ELSE format(' GRANTED BY %s', grantor::regrole) END AS undo
  FROM (SELECT member, roleid, grantor, to_jsonb(m) AS whole FROM pg_auth_members m) m
  JOIN pg_roles r ON r.oid = member, jsonb_to_record(whole) options (inherit_option boolean, set_option boolean)
  UNION ALL
  SELECT datdba::int8, 'pg_database_owner'::regrole::oid::int8, rolinherit OR NOT ${BEFORE_16}, false,
    format('ALTER DATABASE %I OWNER TO CURRENT_USER', datname)
  FROM pg_database JOIN pg_roles r ON r.oid = datdba WHERE datname = current_database()
  ORDER BY undo`;

const DEFAULT_GRANTS = `
  SELECT grantee::int8 AS holder, nspname AS schema, format(
    'ALTER DEFAULT PRIVILEGES FOR ROLE %s%s REVOKE ALL ON TABLES FROM %s', defaclrole::regrole,
    ' IN SCHEMA ' || quote_ident(nspname), CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) AS undo
  FROM pg_default_acl LEFT JOIN pg_namespace n ON n.oid = defaclnamespace, aclexplode(defaclacl)
  WHERE defaclobjtype = 'r' AND privilege_type = 'SELECT' AND grantee <> defaclrole
  ORDER BY undo`;

const SCHEMA_USERS = `
  SELECT nspname AS schema, array_agg(DISTINCT grantee::int8) AS holders
  FROM pg_namespace, aclexplode(coalesce(nspacl, acldefault('n', nspowner)))
  WHERE privilege_type = 'USAGE' GROUP BY nspname`;

// REVOKE on a table takes its column privileges too, but only those from the same grantor.
const HOLDINGS = `
  WITH relation AS (
    SELECT oid, relowner, relacl FROM pg_class
    WHERE oid >= ${FIRST_USER_OID} AND relkind IN ('r', 'p', 'f', 'v', 'm') AND relpersistence <> 't'
  ), list AS (
    SELECT oid, relowner, relacl FROM relation
    UNION ALL
    SELECT oid, relowner, attacl FROM relation JOIN pg_attribute ON attrelid = oid AND NOT attisdropped
    WHERE attacl IS NOT NULL
  )
  SELECT oid::int8 AS relation, grantee::int8 AS holder, format(
    CASE WHEN grantor = relowner THEN '%2$s' ELSE 'SET ROLE %s; %s; RESET ROLE' END, grantor::regrole,
    format('REVOKE ALL ON %s FROM %s%s', oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
      CASE WHEN bool_or(is_grantable) THEN ' CASCADE' END)) AS undo
  FROM list, aclexplode(relacl) WHERE grantee <> relowner
  GROUP BY oid, relowner, grantor, grantee
  UNION ALL
  SELECT oid::int8, relowner::int8, format('ALTER TABLE %s OWNER TO CURRENT_USER', oid::regclass) FROM relation
  ORDER BY undo`;

export async function readAccess(client: pg.ClientBase): Promise<Access> {
  return {
    accounts: await readObjects(client, ACCOUNTS),
    memberships: await readObjects(client, MEMBERSHIPS),
    holdings: await readObjects(client, HOLDINGS),
    defaultGrants: await readObjects(client, DEFAULT_GRANTS),
    schemaUsers: await readObjects(client, SCHEMA_USERS),
  };
}

/** Who can act as whom, and what each holds. */
export class RoleGraph {
  private readonly accounts: ReadonlyMap<Oid, Account>;
  private readonly memberships: ReadonlyMap<Oid, readonly Membership[]>;
  private readonly holdings: ReadonlyMap<Oid, readonly Holding[]>;

  /** Only holdings on relations that `matter` are considered. */
  constructor({ accounts, memberships, holdings }: Access, matter: (relation: Oid) => boolean = () => false) {
    this.accounts = new Map(accounts.map((account) => [account.oid, account]));
    this.memberships = groupBy(memberships, (membership) => membership.member);
    this.holdings = groupBy(
      holdings.filter(({ relation }) => matter(relation)),
      (holding) => holding.holder,
    );
  }

  /** The role itself and every group above it, nearest first. By default every membership counts, as for SET ROLE. */
  identities(role: Oid, follows: (membership: Membership) => boolean = () => true): Account[] {
    const groups = (oid: Oid): Oid[] => (this.memberships.get(oid) ?? []).filter(follows).map(({ group }) => group);
    return [...reach([role], groups)].flatMap((oid) => this.accounts.get(oid) ?? []);
  }

  belongsTo(role: Oid, group: string): boolean {
    return this.identities(role).some(({ name }) => name === group);
  }

  isAdmin({ oid, superuser }: Account): boolean {
    return superuser || this.belongsTo(oid, 'pacsql_admin');
  }

  /** Having created an analyst does not make one an analyst. */
  isAnalyst(account: Account): boolean {
    const groups = this.identities(account.oid, ({ managesOnly }) => !managesOnly);
    return groups.some(({ name }) => name === 'pacsql_analyst') && !this.isAdmin(account);
  }

  /** Logins that may use the proxy. */
  logins(): (Account & { readonly admin: boolean })[] {
    return [...this.accounts.values()]
      .filter((account) => account.login)
      .map((account) => ({ ...account, admin: this.isAdmin(account) }))
      .filter((account) => account.admin || this.isAnalyst(account));
  }

  /** Every role whose grants some analyst can use, PUBLIC included. */
  analystIdentities(): Set<Oid> {
    const analysts = [...this.accounts.values()].filter((account) => this.isAnalyst(account));
    return new Set([PUBLIC, ...analysts.flatMap(({ oid }) => this.identities(oid).map((group) => group.oid))]);
  }

  /**
   * Analysts and their teams lose the privilege itself. Any other group keeps it, as an application may depend on
   * that, and loses the analyst.
   */
  revocations(analyst: Oid): string[] {
    const isTeam = ({ oid, superuser }: Account): boolean => !superuser && this.belongsTo(oid, 'pacsql_analyst');
    const direct = (oid: Oid): string[] => {
      const { powers = [], quoted = '' } = this.accounts.get(oid) ?? {};
      return [
        ...powers.map((power) => `ALTER ROLE ${quoted} NO${power}`),
        ...(this.holdings.get(oid) ?? []).map(({ undo }) => undo),
      ];
    };
    const opensAny = (group: Oid): boolean =>
      this.identities(group).some(({ oid, name }) => OPEN_EVERYTHING.has(name) || direct(oid).length > 0);
    const teams = this.identities(analyst)
      .filter(isTeam)
      .map(({ oid }) => oid);
    const exits = teams
      .flatMap((oid) => this.memberships.get(oid) ?? [])
      .filter(({ group }) => !teams.includes(group) && opensAny(group));
    return [...new Set([...[PUBLIC, ...teams].flatMap(direct), ...exits.map(({ undo }) => undo)])];
  }
}

/** Each default privilege that reaches analysts, with the grants that it may have made. */
export function defaultGrantsToAnalysts(
  access: Access,
  relations: ReadonlyMap<Oid, Pick<Relation, 'schema'>>,
): (DefaultGrant & { readonly made: readonly Holding[] })[] {
  if (access.defaultGrants.length === 0) return [];
  const identities = new RoleGraph(access).analystIdentities();
  return access.defaultGrants
    .filter(({ holder }) => identities.has(holder))
    .map((grant) => ({
      ...grant,
      made: access.holdings.filter(
        ({ holder, relation }) =>
          holder === grant.holder && (grant.schema === undefined || grant.schema === relations.get(relation)?.schema),
      ),
    }));
}

/** An analyst who holds any privilege on such a relation is turned away. */
export function holdsPrivateRows(relation: Relation | undefined): boolean {
  const exposure = relation?.exposure;
  return exposure?.kind === 'private' || (exposure?.kind === 'refused' && exposure.declared === true);
}

export function buildRoles(
  access: Access,
  relations: ReadonlyMap<Oid, Relation>,
  settings: readonly RoleSetting[],
): Map<string, Role> {
  const graph = new RoleGraph(access, (oid) => holdsPrivateRows(relations.get(oid)));
  const settingsOf = groupBy(settings, ({ role }) => role);
  return new Map(
    graph.logins().map(({ oid, name, admin }) => {
      // An admin is often a member of analysts' groups merely to manage them.
      const sources = admin
        ? ['pacsql_admin', name]
        : graph
            .identities(oid)
            .map((group) => group.name)
            .reverse();
      const defaults = new Map(
        sources.flatMap((source) => settingsOf.get(source) ?? []).map(({ setting, value }) => [setting, value]),
      );
      return [name, { name, admin, defaults, revocations: admin ? [] : graph.revocations(oid) }];
    }),
  );
}
