import { FIRST_USER_OID } from '../catalog/fingerprint.js';
import type { Relation } from '../catalog/model.js';
import { nameList } from '../catalog/names.js';
import { defaultGrantsToAnalysts, holdsPrivateRows, RoleGraph, type Access } from '../catalog/roles.js';
import { groupBy, readObjects } from '../catalog/rows.js';
import type { Oid } from '../sql/values.js';
import { statements, type Finding, type Inspection } from './finding.js';
import { columnsNamedAfter, isMarkedPublic, looksCopiedFrom, userTables } from './guesses.js';
import { comment } from './script.js';

interface Grant {
  readonly grantee: Oid;
  readonly undo: string;
}

/** What Supabase and PostgREST call the roles that requests from the internet run as. */
const API_ROLES = ['anon', 'authenticated', 'web_anon'];

const GRANTEE = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END";

const INVOKER_VIEWS = `
  SELECT oid::int8 FROM pg_class, pg_options_to_table(reloptions)
  WHERE CASE WHEN option_name = 'security_invoker' THEN option_value::boolean END`;

const DEFINER_GRANTS = `
  SELECT p.oid::regprocedure::text AS name, lanname IN ('sql', 'plpgsql') AS legible,
    coalesce(pg_get_function_sqlbody(p.oid), prosrc) AS body, grantee::int8,
    format('REVOKE EXECUTE ON ROUTINE %s FROM %s', p.oid::regprocedure, ${GRANTEE}) AS undo
  FROM pg_proc p JOIN pg_language l ON l.oid = prolang, aclexplode(coalesce(proacl, acldefault('f', proowner)))
  WHERE prosecdef AND p.oid >= ${FIRST_USER_OID} AND pronamespace <> 'pacsql'::regnamespace
    AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
  ORDER BY 1`;

/** For a relation, the statements that take it from every analyst. None if no analyst holds anything on it. */
function closer(inspection: Inspection): (relation: Relation) => string[] {
  const identities = new RoleGraph(inspection.access).analystIdentities();
  const held = groupBy(
    inspection.access.holdings.filter(({ holder }) => identities.has(holder)),
    ({ relation }) => relation,
  );
  return ({ oid }) => held.get(oid)?.map(({ undo }) => undo) ?? [];
}

export function analystGrants({ access, analysts, catalog }: Inspection): Finding[] {
  const graph = new RoleGraph(access, (oid) => holdsPrivateRows(catalog.relations.get(oid)));
  const byFix = groupBy(analysts, ({ oid }) => statements(graph.revocations(oid)));
  byFix.delete('');
  return [...byFix].map(([fix, roles]) => ({
    severity: 'leak',
    code: 'analyst-grant',
    message: `${nameList(roles.map(({ name }) => name))} can reach private data without the proxy, and will be turned away by it.`,
    fix,
  }));
}

/** Views, materialized views and unlinked tables: the proxy guards them, but Postgres does not. */
export async function grantedDerivatives(inspection: Inspection): Promise<Finding[]> {
  const close = closer(inspection);
  const harmless = new Set((await readObjects<{ oid: Oid }>(inspection.client, INVOKER_VIEWS)).map(({ oid }) => oid));
  return [...inspection.catalog.relations.values()].flatMap((relation): Finding[] => {
    const { exposure, display, kind, oid } = relation;
    if (holdsPrivateRows(relation) || harmless.has(oid) || close(relation).length === 0) return [];
    if (exposure.kind !== 'privateView' && exposure.kind !== 'refused') return [];
    const why =
      exposure.kind === 'refused' ? exposure.reason : `${display} reads private tables with its owner's rights.`;
    const code = kind === 'view' ? 'exposing-view' : kind === 'materialized' ? 'copy' : 'unlinked-table';
    return [
      { severity: 'leak', code, message: `${why} Analysts hold a privilege on it.`, fix: statements(close(relation)) },
    ];
  });
}

/** Row-level security is all that keeps such a table from the public of a REST API. */
export function publishedTables({ access, catalog }: Inspection): Finding[] {
  const graph = new RoleGraph(access);
  const callers = access.accounts.filter(({ name }) => API_ROLES.includes(name));
  const held = groupBy(access.holdings, ({ relation }) => relation);
  return [...catalog.relations.values()].flatMap((table): Finding[] => {
    if (!holdsPrivateRows(table) || table.rowPolicies || table.schema === 'pacsql') return [];
    const holdings = (role: Oid): Access['holdings'] =>
      graph.identities(role).flatMap(({ oid }) => held.get(table.oid)?.filter(({ holder }) => holder === oid) ?? []);
    const reaching = callers.filter(({ oid }) => holdings(oid).length > 0);
    if (reaching.length === 0) return [];
    const revoke = new Set(reaching.flatMap(({ oid }) => holdings(oid).map(({ undo }) => undo)));
    return [
      {
        severity: 'leak',
        code: 'published-table',
        message: `${table.display} has no row-level security, so callers of the REST API reach every row as ${nameList(reaching.map(({ name }) => name))}.`,
        fix: `${statements(revoke)}\n${comment('Or enable row-level security, and run pacsql suggest for the policy that pacsql needs.')}`,
      },
    ];
  });
}

/** Tables that the proxy takes for public, but that look like copies of private ones or seem to point at them. */
export function suspectTables(inspection: Inspection): Finding[] {
  const { catalog } = inspection;
  const close = closer(inspection);
  const tables = userTables(catalog);
  const guarded = tables.filter(({ exposure }) => exposure.kind === 'private');
  const pointers = (table: Relation, parent: Relation): string[] => {
    const owner = parent.exposure.kind === 'private' ? parent.exposure.policy.owner : undefined;
    const [key, second] = (owner?.kind === 'key' ? owner.columns : parent.primaryKey) ?? [];
    return key === undefined || second !== undefined ? [] : columnsNamedAfter(table, parent, key, catalog);
  };
  return tables
    .filter((table) => table.exposure.kind === 'public' && !isMarkedPublic(table, catalog))
    .flatMap((table): Finding[] => {
      const original = guarded.find((source) => looksCopiedFrom(table, source));
      const parent = original ?? guarded.find((it) => pointers(table, it).length > 0);
      if (!parent) return [];
      const looks = original
        ? 'looks like a copy of'
        : `has a column (${nameList(pointers(table, parent))}) that seems to point at`;
      const open = close(table);
      const declare = `Declare it, drop it, or run ALTER TABLE ${table.display} SET PUBLIC if it says nothing about individuals.`;
      return [
        {
          severity: open.length > 0 ? 'leak' : 'warning',
          code: original ? 'copy' : 'unlinked-table',
          message: `${table.display} ${looks} ${parent.display}, but has no policy.${open.length > 0 ? ' Analysts hold a privilege on it.' : ''}`,
          fix: open.length > 0 ? `${statements(open)}\n${declare}` : declare,
        },
      ];
    });
}

export async function definerFunctions(inspection: Inspection): Promise<Finding[]> {
  const { client, catalog } = inspection;
  const identities = new RoleGraph(inspection.access).analystIdentities();
  const grants = await readObjects<Grant & { name: string; legible: boolean; body: string }>(client, DEFINER_GRANTS);
  const guarded = [...catalog.relations.values()].filter(
    ({ exposure }) => exposure.kind !== 'public' && exposure.kind !== 'release',
  );
  const byFunction = groupBy(
    grants.filter(({ grantee }) => identities.has(grantee)),
    ({ name }) => name,
  );
  return [...byFunction].map(([name, held]) => {
    const body = held[0]?.body.toLowerCase() ?? '';
    const words = new Set(body.split(/[^\p{L}\p{N}_$]+/u));
    const read = guarded.find(
      (it) =>
        it.schema !== 'pacsql' && (words.has(it.name.toLowerCase()) || body.includes(`"${it.name.toLowerCase()}"`)),
    );
    const unknowable = !held[0]?.legible || words.has('execute');
    const does = read
      ? `mentions ${read.display}`
      : unknowable
        ? 'may read any table'
        : 'names no private table itself';
    return {
      severity: read || unknowable ? 'leak' : 'warning',
      code: 'definer-function',
      message: `Analysts may execute ${name}, which runs with its owner's rights and ${does}.`,
      fix: statements(held.map(({ undo }) => undo)),
    };
  });
}

/** The proxy refuses what such a privilege may have opened, but only while it stands. So the fix closes those too. */
export function defaultGrants({ access, catalog }: Inspection): Finding[] {
  return defaultGrantsToAnalysts(access, catalog.relations).map(({ undo, made }) => {
    const unvetted = made.filter(
      ({ relation }) => !['public', 'release'].includes(catalog.relations.get(relation)?.exposure.kind ?? ''),
    );
    return {
      severity: 'leak',
      code: 'default-privilege',
      message: 'Every new table is granted to analysts, a copy of a private table included.',
      fix: statements([undo, ...unvetted.map((holding) => holding.undo)]),
    };
  });
}
