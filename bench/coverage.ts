// How often the 95% intervals hold the exact answer, and the median error, for each mode and shape of data.
import type { Aggregate, Measurement } from '../src/measure/model.js';
import { StatementRun } from '../src/measure/statement-run.js';
import type { Cell } from '../src/mechanisms/cell.js';
import { withClient } from '../src/scratch/connect.js';
import { startScratchServer } from '../src/scratch/server.js';
import { DEFAULT_SETTINGS } from '../src/settings/definitions.js';
import type { Settings } from '../src/settings/model.js';
import { TypeOid } from '../src/sql/values.js';
import { ServicePool } from '../src/wire/service-pool.js';
import { markdownTable, median, percent } from './harness/report.js';

const UNITS = 4000;
const GAUSS = 'sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())';
const SHAPES = {
  uniform: '100 * random()',
  normal: `100 + 15 * ${GAUSS}`,
  'lognormal, σ = 1': `exp(${GAUSS})`,
  'lognormal, σ = 2': `exp(2 * ${GAUSS})`,
};
const MODES = ['pac', 'dp_standard', 'dp_elastic'] as const;

/** Each is asked as one statement. */
const QUESTIONS: readonly { runs: number; aggregates: Record<string, Aggregate> }[] = [
  {
    runs: 2000,
    aggregates: { count: { kind: 'count' }, sum: { kind: 'sum', input: 0 }, avg: { kind: 'avg', input: 0 } },
  },
  {
    runs: 200,
    aggregates: {
      stddev: { kind: 'stddev', input: 0, sample: false },
      median: { kind: 'quantile', input: 0, fraction: 0.5, continuous: true, descending: false },
      max: { kind: 'max', input: 0 },
    },
  },
];

function measurementOf(column: string, aggregates: readonly Aggregate[]): Measurement {
  return {
    source: 'SELECT * FROM public.facts',
    keys: [],
    unit: { columns: [{ column: 'u', type: TypeOid.int4, nullable: false }], oneRowEach: false, oneGroupEach: true },
    inputs: [{ kind: 'number', column, type: 'float8', nullable: false, maybeNaN: false }],
    joins: { kind: 'scan', table: 1, private: true },
    aggregates,
  };
}

async function ask(
  pool: ServicePool,
  measurement: Measurement,
  settings: Partial<Settings>,
): Promise<readonly (Cell | null)[]> {
  const run = new StatementRun({
    settings: { ...DEFAULT_SETTINGS, ...settings },
    epsilonFromDba: false,
    budget: { rho: 1, delta: 1e-5, order: 4 },
    measurements: [measurement],
  });
  const session = { locale: {}, statementTimeout: 0 };
  const [row] = await pool.withSnapshot(session, new AbortController().signal, (runner) =>
    run.release(measurement, [], runner),
  );
  return row!.cells;
}

/** A cell that is NULL counts as a miss. */
function score(cells: readonly (Cell | null | undefined)[], truth: number): string {
  const covered = cells.filter((cell) => cell && cell.low <= truth && truth <= cell.high).length / cells.length;
  const error = median(cells.map((cell) => (cell ? Math.abs(cell.value / truth - 1) : Infinity)));
  return `${percent(covered)} (${Number.isFinite(error) ? percent(Number(error.toPrecision(2))) : 'NULL'})`;
}

async function scores(pool: ServicePool, column: string, privacy_mode: Settings['privacy_mode']): Promise<string[]> {
  const scored: string[] = [];
  for (const { runs, aggregates } of QUESTIONS) {
    const measurement = measurementOf(column, Object.values(aggregates));
    const exact = await ask(pool, measurement, { pac_mi: 0, pac_clip_support: null });
    const answers: (readonly (Cell | null)[])[] = [];
    while (answers.length < runs)
      answers.push(await ask(pool, measurement, { privacy_mode, privacy_seed: `${answers.length}` }));
    scored.push(
      ...exact.map((truth, index) =>
        score(
          answers.map((cells) => cells[index]),
          truth!.value,
        ),
      ),
    );
  }
  return scored;
}

const server = await startScratchServer();
const pool = new ServicePool(server.url);
try {
  const columns = Object.entries(SHAPES).map(([name, draw]) => `${draw} AS "${name}"`);
  await withClient(server.url, (client) =>
    client.query(`SELECT setseed(0); CREATE TABLE facts AS SELECT u, ${columns.join(', ')}
      FROM generate_series(1, ${UNITS}) u, generate_series(0, u % 3); ANALYZE facts`),
  );
  const rows: string[][] = [];
  for (const shape of Object.keys(SHAPES)) {
    for (const mode of MODES) {
      rows.push([shape, mode, ...(await scores(pool, shape, mode))]);
      console.error(rows.at(-1)!.join('  '));
    }
  }
  console.log(markdownTable(['Data', 'Mode', ...QUESTIONS.flatMap(({ aggregates }) => Object.keys(aggregates))], rows));
} finally {
  await pool.close();
  await server.stop();
}
