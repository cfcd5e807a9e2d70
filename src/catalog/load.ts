import { createHash } from 'node:crypto';
import type pg from 'pg';
import { loadParser } from '../sql/parse.js';
import { applyPolicy } from './exposure.js';
import { Pacer } from '../wire/pacer.js';
import { HIDE_SHARDS } from './connections.js';
import { requireInstalled } from './format.js';
import { withChildrensNulls } from './inheritance.js';
import type { Catalog } from './model.js';
import { readObjectsOf, type Objects } from './objects.js';
import { buildRights } from './rights.js';
import { buildRoles, readAccess, type Access } from './roles.js';
import { groupBy } from './rows.js';
import { readStoredPolicy, type StoredPolicy } from './stored-policy.js';

/** View definitions and names must print the same whatever the login's own defaults are. */
const CATALOG_SETTINGS = Object.entries({
  ...HIDE_SHARDS,
  search_path: 'pg_catalog, pg_temp',
  DateStyle: 'ISO',
  IntervalStyle: 'postgres',
  extra_float_digits: 3,
  standard_conforming_strings: 'on',
  quote_all_identifiers: 'off',
  jit: 'off',
  // With thousands of partitions of one table, the planner would scan pg_inherits for each relation.
  enable_seqscan: 'off',
})
  .map(([name, value]) => `SET LOCAL ${name} = ${value}`)
  .join('; ');

/** Runs `work` in one snapshot. The client must not be in a transaction. */
export async function inCatalogSnapshot<T>(client: pg.ClientBase, work: () => Promise<T>): Promise<T> {
  await client.query(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ${CATALOG_SETTINGS}`);
  try {
    await requireInstalled(client);
    return await work();
  } finally {
    await client.query('ROLLBACK');
  }
}

export function loadCatalog(client: pg.ClientBase): Promise<Catalog> {
  return inCatalogSnapshot(client, () => readCatalog(client));
}

/** All that a catalog is made from, as plain data. */
export interface Facts {
  readonly builtIn: Objects;
  readonly own: Objects;
  readonly policy: StoredPolicy;
  readonly access: Access;
  readonly server: { readonly version: string; readonly encoding: string };
}

const sources = new WeakMap<Catalog, Facts>();

/** To be called inside `inCatalogSnapshot`. Objects that are given are not read again. */
export async function readCatalog(
  client: pg.ClientBase,
  known: Partial<Pick<Facts, 'builtIn' | 'own'>> = {},
): Promise<Catalog> {
  await loadParser();
  const builtIn = known.builtIn ?? (await readObjectsOf(client, 'server'));
  const own = known.own ?? (await readObjectsOf(client, 'user'));
  const policy = await readStoredPolicy(client);
  const access = await readAccess(client);
  const { rows } = await client.query<Facts['server']>(
    "SELECT current_setting('server_version_num') AS version, current_setting('server_encoding') AS encoding",
  );
  const facts = { builtIn, own, policy, access, server: rows[0]! };
  const catalog = await buildCatalog(facts);
  sources.set(catalog, facts);
  return catalog;
}

/** Of a catalog that `readCatalog` gave. */
export function factsOf(catalog: Catalog): Facts {
  const facts = sources.get(catalog);
  if (!facts) throw new Error('this catalog was not read from a database');
  return facts;
}

/** Needs the parser loaded. A large catalog takes long, so other work goes on meanwhile. */
export async function buildCatalog({ builtIn, own, policy, access, server }: Facts): Promise<Catalog> {
  const pacer = new Pacer();
  const relations = await applyPolicy(
    [...builtIn.relations, ...withChildrensNulls(own.relations)],
    policy,
    access,
    pacer,
  );
  const types = [...builtIn.types, ...own.types];
  const routines = new Map([...builtIn.routines, ...own.routines].map((routine) => [routine.oid, routine]));
  // An operator that is only a shell has no function.
  const operators = [...builtIn.operators, ...own.operators].flatMap((operator) => {
    const routine = routines.get(operator.routine);
    return routine ? [{ ...operator, routine }] : [];
  });
  const casts = [...builtIn.casts, ...own.casts];
  const collations = [...builtIn.collations, ...own.collations];
  return {
    serverVersion: Number(server.version),
    serverEncoding: server.encoding,
    policyVersion: versionOf(policy),
    relations,
    relationsByName: await pacer.step(() => groupBy(relations.values(), ({ name }) => name)),
    types: await pacer.step(() => new Map(types.map((type) => [type.oid, type]))),
    typesByName: await pacer.step(() => groupBy(types, ({ name }) => name)),
    functionsByName: groupBy(routines.values(), ({ name }) => name),
    operatorsByName: groupBy(operators, ({ name }) => name),
    casts: new Map(casts.map(({ key, routine, ...cast }) => [key, { ...cast, routine: routines.get(routine) }])),
    collations: new Map(collations.map(({ oid, schema, name }) => [oid, { schema, name }])),
    nondeterministicCollations: new Set(collations.filter((it) => !it.deterministic).map(({ oid }) => oid)),
    roles: await pacer.step(() => buildRoles(access, relations, policy.roleSettings)),
    declarations: policy.declarations,
    roleSettings: policy.roleSettings,
    rights: await pacer.step(() => buildRights(access, own.relations, relations, policy)),
  };
}

/** Oids are left out, so that reloading a table under its old name keeps the version. */
function versionOf({ declarations, roleSettings }: StoredPolicy): string {
  const content = JSON.stringify([declarations.map(({ relation: _oid, ...declaration }) => declaration), roleSettings]);
  return createHash('sha256').update(content).digest('hex').slice(0, 32);
}
