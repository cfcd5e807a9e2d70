import type pg from 'pg';
import type { Experiment } from './model.js';

export const TABLES = `
  CREATE UNLOGGED TABLE person (
    id int PRIMARY KEY, copy int NOT NULL, is_target boolean NOT NULL, x float8, tag text, price numeric
  ) WITH (autovacuum_enabled = off);
  CREATE UNLOGGED TABLE purchase (person_id int NOT NULL, copy int NOT NULL, kind int NOT NULL, amount float8)
  WITH (autovacuum_enabled = off);
  CREATE TABLE topic (id text, parent text);`;

export const POLICY = `
  ALTER TABLE person ADD PRIVACY_KEY (id);
  ALTER TABLE person SET PU;
  ALTER TABLE purchase ADD PRIVACY_LINK (person_id) REFERENCES person (id);`;

const LOAD = `
  WITH people AS (
    SELECT (copy * json_array_length($1) + place)::int AS id, copy, p.*
    FROM generate_series(0, $2 - 1) copy,
      ROWS FROM (json_to_recordset($1) AS (
        is_target boolean, x float8, tag text, price numeric, kinds int, amount float8
      )) WITH ORDINALITY p (is_target, x, tag, price, kinds, amount, place)
    ORDER BY copy, place
  ), purchases AS (
    INSERT INTO purchase SELECT id, copy, kind, amount FROM people, generate_series(1, kinds) kind
    WHERE $3 OR $4 OR NOT is_target
  )
  INSERT INTO person SELECT id, copy, is_target, x, tag, price FROM people WHERE $3 OR NOT is_target`;

/** The others keep their keys either way. The target's rows come first, where they could set an order or a spelling. */
export async function loadPopulation(direct: pg.Client, experiment: Experiment, withTarget: boolean): Promise<void> {
  const { target, others, copies, keepPurchases = false } = experiment;
  const people = [
    ...target.map((person) => ({ ...person, is_target: true })),
    ...others.map((person) => ({ ...person, is_target: false })),
  ];
  // TRUNCATE would count as a change of schema, and have the proxy read the catalog again.
  await direct.query('DELETE FROM person; DELETE FROM purchase');
  await direct.query('VACUUM person, purchase');
  await direct.query(LOAD, [JSON.stringify(people), copies, withTarget, keepPurchases]);
  await direct.query('ANALYZE person, purchase');
}
