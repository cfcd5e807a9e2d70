import type pg from 'pg';
import type { Stack } from '../support/stack.js';

/** 3,000 customers, each with an order in each of the first three months of 2025. */
export const SHOP = {
  setup: `
    CREATE TYPE tier AS ENUM ('free', 'paid');
    CREATE TABLE customer (id int PRIMARY KEY, region text, tier tier);
    INSERT INTO customer SELECT i, (ARRAY['east', 'north', 'west'])[1 + i % 3], (ARRAY['free', 'paid'])[1 + i % 2]::tier
    FROM generate_series(1, 3000) i;
    CREATE TABLE orders (customer int NOT NULL REFERENCES customer, day date, at timestamptz, items int, amount numeric(8, 2));
    INSERT INTO orders SELECT i, make_date(2025, month, 1 + i % 28), now() - interval '1 hour', 1 + i % 5, 2 + (i * month) % 70
    FROM generate_series(1, 3000) i, generate_series(1, 3) month;
    ANALYZE`,
  policy: `
    ALTER TABLE customer ADD PRIVACY_KEY (id);
    ALTER TABLE customer SET PU;
    ALTER TABLE orders ADD PRIVACY_LINK (customer) REFERENCES customer (id)`,
};

export const SALES = `SELECT date_trunc('month', day)::date AS month, region, count(*) AS orders, sum(amount) AS revenue
  FROM orders JOIN customer c ON c.id = customer GROUP BY 1, 2`;

const types = { getTypeParser: (oid: number) => ([20, 21, 23, 700, 701, 1700].includes(oid) ? Number : String) };

/** The rows, and where the notices say that they came from. */
export async function ask(client: pg.Client, text: string, values?: unknown[]) {
  const notices: string[] = [];
  const listen = ({ message = '' }) => void notices.push(message);
  client.on('notice', listen);
  const query = client.query({ text, values, rowMode: 'array', types } as pg.QueryArrayConfig);
  const { rows } = await query.finally(() => client.off('notice', listen));
  const from = /from the view (\S+),|the answer (stored)/.exec(notices.join());
  return { rows: rows as number[][], notices, from: from ? (from[1] ?? from[2]) : 'fresh' };
}

export async function spentBy({ admin }: Stack, role: string): Promise<number> {
  return (await admin.query(`SHOW PRIVACY BUDGET FOR ${role}`)).rows[0].spent;
}

export const total = (values: readonly number[]) => values.reduce((sum, value) => sum + value, 0);
