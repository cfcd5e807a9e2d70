import { afterAll, beforeAll, expect } from 'vitest';
import type { Aggregate, Input, KeySet, Measurement } from '../../src/measure/model.js';
import { StatementRun } from '../../src/measure/statement-run.js';
import { DEFAULT_BUDGET } from '../../src/mechanisms/currency.js';
import { DEFAULT_SETTINGS } from '../../src/settings/definitions.js';
import type { Settings } from '../../src/settings/model.js';
import { TypeOid, type Parameter, type SqlRunner } from '../../src/sql/values.js';
import { ServicePool } from '../../src/wire/service-pool.js';
import { createDatabase, type TestDatabase } from '../support/database.js';

export const EXACT = { pac_mi: 0, pac_clip_support: null };
export const DP = { privacy_mode: 'dp_standard' } as const;

export const textKey = (column: string) => ({ column, type: { oid: TypeOid.text, array: TypeOid.textArray } });
export const intKey = (column: string) => ({ column, type: { oid: TypeOid.int4, array: 1007 } });

export function numberInput(column: string, more: Partial<Extract<Input, { kind: 'number' }>> = {}): Input {
  return { kind: 'number', column, type: 'float8', nullable: true, maybeNaN: false, ...more };
}

/** The source's unit is its int4 column `u`, and by default its one input is the float8 column `x`. */
export function measurementOf(
  source: string,
  aggregates: Aggregate[],
  { oneRowEach = false, oneGroupEach = false, ...more }: Partial<Measurement & Measurement['unit']> = {},
): Measurement {
  const columns = [{ column: 'u', type: TypeOid.int4, nullable: false }];
  return {
    source,
    aggregates,
    keys: [],
    inputs: [numberInput('x')],
    unit: { columns, oneRowEach, oneGroupEach },
    ...more,
  };
}

export function runOf(
  measurements: Measurement[],
  settings: Partial<Settings> = {},
  budget = DEFAULT_BUDGET,
  keys?: KeySet,
) {
  // Each test has a seed of its own.
  const privacy_seed = `${expect.getState().currentTestName} ${settings.privacy_seed ?? ''}`;
  return new StatementRun({
    settings: { ...DEFAULT_SETTINGS, ...settings, privacy_seed },
    epsilonFromDba: true,
    remembered: keys && new Map(measurements.map((each) => [each, keys])),
    budget,
    measurements,
  });
}

/** A database for the file's tests, and ways to run measurements on it. */
export function useMeasuring(setup: string) {
  let database: TestDatabase;
  let pool: ServicePool;
  beforeAll(async () => {
    database = await createDatabase();
    await database.client.query(`SELECT setseed(0.5); ${setup}; ANALYZE`);
    pool = new ServicePool(database.url);
  });
  afterAll(async () => {
    await pool.close();
    await database.close();
  });

  const withRunner = <T>(work: (runner: SqlRunner) => Promise<T>) =>
    pool.withSnapshot({ locale: { search_path: 'public' }, statementTimeout: 0 }, new AbortController().signal, work);

  async function measure(
    measurement: Measurement,
    settings: Partial<Settings> = {},
    { budget = DEFAULT_BUDGET, parameters = [] as Parameter[], keys = undefined as KeySet | undefined } = {},
  ) {
    const run = runOf([measurement], settings, budget, keys);
    const statements: string[] = [];
    const rows = await withRunner((runner) =>
      run.measure(measurement, parameters, {
        stream(statement, onRow) {
          if (!statement.sql.startsWith('EXPLAIN')) statements.push(statement.sql);
          return runner.stream(statement, onRow);
        },
      }),
    );
    const values = rows.map(({ cells }) => cells.map((cell) => cell && cell.value));
    return { rows, values, statements, price: run.price, ceiling: run.ceiling, findings: run.findings };
  }

  return {
    measure,
    withRunner,
    /** The first group's cells in each of some differently seeded runs. */
    async repeat(runs: number, measurement: Measurement, settings: Partial<Settings> = {}) {
      const cells = [];
      for (let seed = 0; seed < runs; seed++) {
        cells.push((await measure(measurement, { ...settings, privacy_seed: `run ${seed}` })).rows[0]?.cells ?? []);
      }
      return cells;
    },
    query: async (text: string): Promise<any[][]> => (await database.client.query({ text, rowMode: 'array' })).rows,
  };
}
