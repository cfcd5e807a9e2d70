/** Queries whose running time turns on one person, and the tables that they ask of. */

const PEOPLE = 20_000;
const ROWS_EACH = 15;
/** Above every other key. */
const TARGET = 1_000_000;
const TARGET_PAY = 1e9;

/** `click` has no index on its link, and `visit` has one. */
export const TABLES = `
  CREATE TABLE person (id int PRIMARY KEY, pay int NOT NULL) WITH (autovacuum_enabled = off);
  CREATE TABLE click (person int NOT NULL, page int NOT NULL) WITH (autovacuum_enabled = off);
  CREATE TABLE visit (person int NOT NULL, page int NOT NULL) WITH (autovacuum_enabled = off);
  INSERT INTO person SELECT id, id FROM generate_series(1, ${PEOPLE}) id;
  INSERT INTO click SELECT id, page FROM person, generate_series(1, ${ROWS_EACH}) page ORDER BY id;
  INSERT INTO visit TABLE click;
  CREATE INDEX ON person (pay);
  CREATE INDEX ON visit (person)`;

export const POLICY = `
  ALTER TABLE person ADD PRIVACY_KEY (id);
  ALTER TABLE person SET PU;
  ALTER TABLE click ADD PRIVACY_LINK (person) REFERENCES person (id);
  ALTER TABLE visit ADD PRIVACY_LINK (person) REFERENCES person (id)`;

export const addTarget = ({ visits = ROWS_EACH }: Strategy): string => `
  INSERT INTO person VALUES (${TARGET}, ${TARGET_PAY});
  INSERT INTO visit SELECT ${TARGET}, page FROM generate_series(1, ${visits}) page`;

export const REMOVE_TARGET = `DELETE FROM person WHERE id = ${TARGET}; DELETE FROM visit WHERE person = ${TARGET}`;

export interface Strategy {
  readonly name: string;
  readonly sql: string;
  /** The target's rows in `visit`, if not as many as anyone's. */
  readonly visits?: number;
  /** It has few units, and so costs far less than its ceiling. */
  readonly narrow?: true;
  /** Padded trials run under `privacy_hold`. */
  readonly held?: true;
  /** Padded trials that run at once. They mostly wait. A hold is so exact that it shows any drift between few rounds. */
  readonly together: number;
  /** The padding does not promise to hide it, so it is only measured. */
  readonly uncovered?: true;
}

const HIM = `id = ${TARGET}`;
const MANY = `(id <= 1000 OR ${HIM})`;
const SLOW_ROW = `length(md5(md5(page::text)))`;
const AMONG_MANY = `SELECT sum(CASE WHEN person = ${TARGET} THEN ${SLOW_ROW} ELSE 1 END) FROM visit WHERE person <= 1000 OR person = ${TARGET}`;

export const STRATEGIES: readonly Strategy[] = [
  {
    name: 'amplified work',
    sql: `SELECT count(*) FROM person, generate_series(1, 20) g WHERE ${MANY}
      AND (CASE WHEN ${HIM} AND g > 0 THEN repeat('a', 1800) END LIKE '%' || repeat('a', 900) || 'b') IS NOT TRUE`,
    together: 32,
  },
  {
    name: 'a skipped scan',
    sql: `SELECT count(*) FROM person JOIN click ON person = id WHERE pay = ${TARGET_PAY}`,
    narrow: true,
    together: 8,
  },
  {
    name: 'a skipped branch',
    sql: `SELECT count(*) FROM (
      SELECT id FROM person WHERE id <= 1000 UNION ALL SELECT id FROM person JOIN click ON person = id WHERE pay = ${TARGET_PAY}) s`,
    together: 8,
  },
  {
    name: 'a lazy subquery',
    sql: `SELECT count(*) FROM person WHERE ${MANY}
      AND CASE WHEN ${HIM} THEN id IN (SELECT person FROM click) ELSE true END`,
    together: 8,
  },
  {
    name: 'one far key in a broad join',
    sql: `SELECT sum(pages) FROM (SELECT id, count(DISTINCT page) pages FROM person JOIN visit ON person = id
      WHERE id + 0 <= 1000 OR id + 0 >= ${TARGET} GROUP BY id) each_person`,
    together: 1,
  },
  {
    name: 'a tipped plan',
    sql: `SELECT count(*) FROM person WHERE (pay > 1000000 OR (id + 0 = id AND id * 1 = id AND id <= 1000))
      AND EXISTS (SELECT FROM click WHERE person = id)`,
    together: 1,
  },
  {
    name: 'a target with 10,000 rows',
    sql: `SELECT sum(${SLOW_ROW}) FROM visit WHERE person = ${TARGET}`,
    visits: 10_000,
    narrow: true,
    together: 8,
  },
  { name: 'that target among 1,000, under privacy_hold', sql: AMONG_MANY, visits: 10_000, held: true, together: 8 },
  { name: 'that target among 1,000, by default', sql: AMONG_MANY, visits: 10_000, together: 4, uncovered: true },
];
