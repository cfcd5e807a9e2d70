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
    SELECT (copy * json_array_length($1) + place)::int AS id, copy, p.*, NOT is_target OR copy % 2 = $3 AS is_there
    FROM generate_series(-$2::int, $2 - 1) copy,
      ROWS FROM (json_to_recordset($1) AS (
        is_target boolean, in_crowd boolean, x float8, tag text, price numeric, kinds int, amount float8
      )) WITH ORDINALITY p (is_target, in_crowd, x, tag, price, kinds, amount, place)
    WHERE in_crowd = (copy < 0)
    ORDER BY copy, place
  ), purchases AS (
    INSERT INTO purchase SELECT id, copy, kind, amount FROM people, generate_series(1, kinds) kind WHERE is_there OR $4
  )
  INSERT INTO person SELECT id, copy, is_target, x, tag, price FROM people WHERE is_there`;

/**
 * The target is in the copies whose number has this parity. What all groups share, such as a pooled histogram, then
 * tells nothing, where a target in every copy would move it as many times as there are copies.
 * The others keep their keys either way. The target's rows come first, where they could set an order or a spelling.
 */
export async function loadPopulation(direct: pg.Client, experiment: Experiment, parity: number): Promise<void> {
  const { target, others, crowd = [], copies, keepPurchases = false } = experiment;
  const people = [target, others, crowd].flatMap((part) =>
    part.map((person) => ({ ...person, is_target: part === target, in_crowd: part === crowd })),
  );
  // TRUNCATE would count as a change of schema, and have the proxy read the catalog again.
  await direct.query('DELETE FROM person; DELETE FROM purchase');
  await direct.query('VACUUM person, purchase');
  await direct.query(LOAD, [JSON.stringify(people), copies, parity, keepPurchases]);
  await direct.query('ANALYZE person, purchase');
}
