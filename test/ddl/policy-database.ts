import pg from 'pg';
import { CatalogCache } from '../../src/catalog/cache.js';
import type { Catalog, Role } from '../../src/catalog/model.js';
import { findRelation } from '../../src/catalog/names.js';
import { install } from '../../src/ddl/install.js';
import { translatePrivacyStatement } from '../../src/ddl/translate.js';
import { loadParser } from '../../src/sql/parse.js';
import { splitStatements } from '../../src/sql/split.js';
import { createDatabase, type TestDatabase } from '../support/database.js';

export const ADMIN: Role = { name: 'dba', admin: true, revocations: [], defaults: new Map() };
export const ANALYST: Role = { ...ADMIN, name: 'alice', admin: false };

export const SHOP = `
  CREATE TABLE nation (id int PRIMARY KEY, name text);
  CREATE TABLE customer (id int PRIMARY KEY, email text, nation int REFERENCES nation);
  CREATE TABLE orders (id bigint PRIMARY KEY, customer int REFERENCES customer, total numeric);
  CREATE TABLE item (order_id bigint, price numeric);
  ALTER TABLE customer ADD PRIVACY_KEY (id), SET PU, ADD PROTECTED (email);
  ALTER TABLE orders ADD PRIVACY_LINK (customer) REFERENCES customer (id);
  ALTER TABLE item ADD PRIVACY_LINK (order_id) REFERENCES orders (id);`;

export type PolicyDatabase = Awaited<ReturnType<typeof policyDatabase>>;

/** An installed database and its catalog, with no proxy between. */
export async function policyDatabase(existing?: TestDatabase) {
  await loadParser();
  const database = existing ?? (await createDatabase());
  const { serviceUrl } = await database.exclusively(() => install(database.url));
  const pool = new pg.Pool({ connectionString: serviceUrl, max: 1 });
  pool.on('error', () => undefined);
  const cache = new CatalogCache(pool);

  /** Runs SQL and privacy statements as the proxy would, each in its own transaction unless one is open. */
  async function run(script: string, client = database.client, role = ADMIN) {
    let result: pg.QueryResult | pg.QueryResult[] = [];
    for (const { text } of splitStatements(script)) {
      const catalog = /^show privacy/i.test(text) ? await cache.fresh() : ({} as Catalog);
      // A plain GRANT runs as it would past the proxy, so that a test can give analysts too much.
      const isPlain = /^(grant|revoke) (?!aggregate)/i.test(text);
      const translation = isPlain ? undefined : translatePrivacyStatement(text, { catalog, role });
      result = await client.query(translation?.statements.join(';') ?? text);
    }
    return [result].flat().at(-1)?.rows ?? [];
  }

  async function relation(name: string, schema = 'public') {
    const found = findRelation(await cache.fresh(), { name }, [schema]);
    if (!found) throw new Error(`${name} is not in the catalog`);
    return found;
  }

  /** The exposure in one line, such as `link (customer) -> customer (id)`. */
  async function status(name: string, schema?: string) {
    const { exposure } = await relation(name, schema);
    if (exposure.kind === 'refused') return `refused: ${exposure.reason}`;
    if (exposure.kind !== 'private') return exposure.kind;
    const { owner } = exposure.policy;
    if (owner.kind === 'key') return `key (${owner.columns.join(', ')})`;
    const parent = (await cache.fresh()).relations.get(owner.parent)?.name;
    return `link (${owner.columns.join(', ')}) -> ${parent} (${owner.references.join(', ')})`;
  }

  async function policy(name: string) {
    const { exposure } = await relation(name);
    if (exposure.kind !== 'private') throw new Error(`${name} is ${JSON.stringify(exposure)}`);
    return exposure.policy;
  }

  return {
    database,
    serviceUrl,
    cache,
    run,
    relation,
    status,
    policy,
    protectedColumns: async (name: string) => [...(await policy(name)).protectedColumns].sort(),
    /** Back to a database that is installed and empty. */
    reset: () =>
      database.client.query(`
        ROLLBACK; RESET ALL; DISCARD TEMP;
        DROP SCHEMA IF EXISTS public, other CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC;
        DELETE FROM pacsql.clause; DELETE FROM pacsql.declaration; DELETE FROM pacsql.role_setting;
        DELETE FROM pacsql.stand_in`),
    async close() {
      await pool.end();
      await database.close();
    },
  };
}
