import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';

const setup = `
  CREATE TABLE kinds (kind int PRIMARY KEY);
  CREATE TABLE labels (kind int);
  CREATE TABLE events (person int NOT NULL, kind int, year int) PARTITION BY LIST (year);
  CREATE TABLE recent PARTITION OF events FOR VALUES IN (1);
  INSERT INTO kinds VALUES (0), (1);
  INSERT INTO labels VALUES (0), (0), (0), (1);
  INSERT INTO events SELECT n % 500, n % 2, 1 FROM generate_series(1, 2000) n;
  GRANT SELECT ON kinds, labels TO pacsql_analyst`;

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ setup, policy: 'ALTER TABLE events ADD PRIVACY_KEY (person); ALTER TABLE events SET PU' });
  await stack.admin.query(`SET privacy_mode = 'dp_elastic'; SET dp_epsilon = 1; SET privacy_seed = 'elastic'`);
});
afterAll(() => stack.close());

const firstValue = async (sql: string) =>
  Number((await stack.admin.query({ text: sql, rowMode: 'array' })).rows[0]![0]);
const noiseOf = (from: string) => firstValue(`SELECT pacsql.stderr(count(*)) FROM ${from}`);

test('a join to a unique key of a public table adds no noise', async () => {
  expect(await noiseOf('events JOIN kinds USING (kind)')).toBe(await noiseOf('events'));
});

test('a join to a public key that three rows share triples the noise', async () => {
  expect((await noiseOf('events JOIN labels USING (kind)')) / (await noiseOf('events'))).toBeCloseTo(3, 1);
});

test('a join of a table to its partition has the noise of a self-join', async () => {
  expect(await noiseOf('events a JOIN recent b USING (person)')).toBe(
    await noiseOf('events a JOIN events b USING (person)'),
  );
});

test('distinct units are counted like any other values', async () => {
  expect(Math.abs((await firstValue('SELECT count(DISTINCT person) FROM events')) - 500)).toBeLessThan(20);
});
