import type pg from 'pg';
import { expect } from 'vitest';
import { drawsFor } from '../../src/demo/draws.js';

const draw = drawsFor('i');
const oneOf = (name: string, ...values: string[]) =>
  `(ARRAY[${values.join(', ')}])[${draw.integer(name, 1, values.length)}]`;

export const SIGNUPS = {
  setup: `
    CREATE EXTENSION ltree;
    CREATE TYPE tier AS ENUM ('free', 'paid');
    CREATE TABLE departments (id int PRIMARY KEY, parent_id int);
    INSERT INTO departments VALUES (1, NULL), (2, 1), (3, 1), (4, 2), (5, 5), (6, 5);
    CREATE TABLE countries (code text, name text);
    INSERT INTO countries VALUES ('DE', 'Germany'), ('FR', 'France');
    GRANT SELECT ON countries TO pacsql_analyst;
    CREATE TABLE signups (id int PRIMARY KEY, country text, region varchar(9), url text, age int, joined date,
      seen timestamptz, score float8, price numeric(6, 2), ip inet, dept int, topic ltree, tier tier, "Is ""on""" bool,
      code char(3), email text, extra jsonb);
    INSERT INTO signups SELECT i,
      ${oneOf('country', "'DE'", "'DE'", "'FR'", "'d''Ivoire\\'", 'NULL')},
      ${oneOf('region', "'north'", "'süd'", 'NULL')},
      ${oneOf('url', "'/admin/users/'", "'/admin'", "'/shop/cart/x/y/z'", "'shop//list'", "'/administer'", "''", 'NULL')},
      ${oneOf('age', '18', '25', '30', '30', '47', '64', 'NULL')},
      ${oneOf('joined', "date '2024-01-01'", "'2024-01-20'", "'2024-02-29'", "'2024-12-31'")},
      ${oneOf('seen', "timestamptz '2024-03-01 00:00+00'", "'2024-03-01 23:30+00'", "'2024-03-05 12:00+00'")},
      ${oneOf('score', '-0.5', '0', '0.25', '1')}, ${oneOf('price', '0.99', '10', '19.5')},
      ${oneOf('ip', "inet '10.1.2.3'", "'10.200.0.1'", "'192.168.0.7'", "'2001:db8::1'", 'NULL')},
      ${oneOf('dept', '1', '2', '3', '4', '6', '99', 'NULL')},
      ${oneOf('topic', "ltree 'art.music.jazz'", "'art.film'", "'sport'")},
      ${oneOf('tier', "tier 'free'", "'paid'")}, ${oneOf('on', 'true', 'false', 'NULL')}, ${oneOf('code', "'a'", "'bcd'")}
    FROM generate_series(1, 12000) i;
    INSERT INTO signups (id, country, region, url) VALUES (0, 'Tinyland', 'north', '/secret');
    CREATE TABLE orders (id int PRIMARY KEY, signup int NOT NULL REFERENCES signups, kind text, amount int);
    INSERT INTO orders SELECT 3 * i + n, i, (ARRAY['first', 'second', 'third'])[n + 1], 10 * n
    FROM generate_series(1, 6000) i, generate_series(0, 2) n;
    CREATE VIEW buyers AS SELECT signup, count(*) AS bought FROM orders GROUP BY signup;
    CREATE VIEW contacts AS SELECT id, lower(email) AS address FROM signups;
    ANALYZE`,
  policy: `
    ALTER TABLE signups ADD PRIVACY_KEY (id);
    ALTER TABLE signups SET PU;
    ALTER TABLE signups ADD PROTECTED (email);
    ALTER TABLE orders ADD PRIVACY_LINK (signup) REFERENCES signups (id)`,
};

export const TRAFFIC_TREES = `(
  TREE geo  HIERARCHY (country, region),
  TREE page PATH (url, '/', 3),
  TREE age  RANGE (age, 0, 120)
)`;

/** So little noise that answers can be compared with plain PostgreSQL. */
export const NEARLY_EXACT = 'WITH (epsilon = 100)';

export async function rowsOf(client: pg.Client, text: string, values?: unknown[]) {
  return (await client.query({ text, values, rowMode: 'array' })).rows;
}

export async function countOf(client: pg.Client, text: string, values?: unknown[]) {
  return Number((await rowsOf(client, text, values))[0]![0]);
}

export async function refusalOf(client: pg.Client, text: string, values?: unknown[]) {
  const error = await client.query(text, values).then(
    () => expect.unreachable(`not refused: ${text}`),
    (caught: pg.DatabaseError) => caught,
  );
  return `${error.code} ${error.message} | ${error.hint ?? ''}`;
}

export function expectNear(actual: unknown, expected: unknown, within = 25) {
  expect(Math.abs(Number(actual) - Number(expected)), `${actual} for ${expected}`).toBeLessThanOrEqual(within);
}
