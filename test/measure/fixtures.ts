import type { Aggregate } from '../../src/measure/model.js';
import { measurementOf, numberInput } from './harness.js';

/** 100,000 people, and 30,000 purchases by 6,000 of them. */
export const SHOP = `
  CREATE TABLE people AS
  SELECT i AS u, round(1980 + 15 * sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()))::int AS born,
         8e8 + random() * 365 * 86400 AS seen
  FROM generate_series(1, 100000) i;
  CREATE TABLE purchases AS
  SELECT i AS id, (random() * 6000)::int AS u, 100 * random() AS x, 'kind ' || i % 3 AS kind
  FROM generate_series(1, 30000) i`;

export const quantile = (fraction: number): Aggregate => ({
  kind: 'quantile',
  input: 0,
  fraction,
  continuous: true,
  descending: false,
});

export const birthYears = (aggregates: Aggregate[]) =>
  measurementOf('SELECT u, born FROM people WHERE u <= 10000', aggregates, {
    oneRowEach: true,
    inputs: [numberInput('born', { type: 'int4', nullable: false })],
  });

export const lastSeen = measurementOf('SELECT u, seen AS x FROM people', [{ kind: 'max', input: 0 }], {
  oneRowEach: true,
});

export const distinctOf = (column: string, source = 'SELECT * FROM purchases') =>
  measurementOf(source, [{ kind: 'countDistinct', input: 0 }], {
    inputs: [{ kind: 'opaque', column, nullable: false }],
  });
