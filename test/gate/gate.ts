import type pg from 'pg';
import { afterAll, beforeAll } from 'vitest';
import type { Catalog, Role } from '../../src/catalog/model.js';
import { judge, type Verdict } from '../../src/gate/judge.js';
import { soleStatement } from '../../src/proxy/reading.js';
import { Refusal } from '../../src/sql/refusal.js';
import { ANALYST, policyDatabase, SHOP, type PolicyDatabase } from '../ddl/policy-database.js';

export { ADMIN, ANALYST } from '../ddl/policy-database.js';

const DATA = `
  INSERT INTO nation VALUES (1, 'Erewhon'), (2, 'Utopia');
  INSERT INTO customer SELECT n, 'secret' || n, 1 FROM generate_series(1, 777) n;
  GRANT SELECT ON nation TO pacsql_analyst;
  ANALYZE nation, customer;`;

/** The gate over a small shop, with an analyst's own connection to run what it lets through. */
export function useGate(setup = '') {
  const gate = {
    db: undefined as unknown as PolicyDatabase,
    catalog: undefined as unknown as Catalog,
    analyst: undefined as unknown as pg.Client,

    judge(sql: string, role: Role = ANALYST, schemas?: string[]): Verdict {
      return judge(soleStatement(sql, gate.catalog), sql, { catalog: gate.catalog, role, schemas });
    },

    /** `unchanged`, `masked`, another verdict, or a refusal as `sqlstate message`. The path is given if asked for. */
    outcome(sql: string, role: Role = ANALYST, schemas = ['pg_catalog', 'public']): string {
      try {
        const first = gate.judge(sql, role);
        const verdict = first.kind === 'needsSchemas' ? gate.judge(sql, role, schemas) : first;
        return verdict.kind !== 'public' ? verdict.kind : verdict.sql === sql ? 'unchanged' : 'masked';
      } catch (error) {
        if (error instanceof Refusal) return `${error.fields.sqlstate} ${error.message}`;
        throw error;
      }
    },

    async query(sql: string, values?: unknown[], schemas = ['pg_catalog', 'public']) {
      const verdict = gate.judge(sql, ANALYST, schemas);
      if (verdict.kind !== 'public') throw new Error(`judged ${verdict.kind}`);
      return gate.analyst.query({ text: verdict.sql, values, rowMode: 'array' });
    },

    rows: async (sql: string, values?: unknown[]) => (await gate.query(sql, values)).rows,

    async change(script: string) {
      await gate.db.run(script);
      gate.catalog = await gate.db.cache.fresh();
    },
  };
  beforeAll(async () => {
    gate.db = await policyDatabase();
    const login = await gate.db.database.createLogin('analyst', 'IN ROLE pacsql_analyst');
    gate.analyst = await gate.db.database.connect(login.url);
    await gate.change(SHOP + DATA + setup);
  });
  afterAll(() => gate.db?.close());
  return gate;
}

export const lines = (text: string) => text.trim().split(/\s*\n\s*/);
