// How often the 95% intervals hold the exact answer, and the median error, for each mode and shape of data.
import { drawsFor } from '../src/demo/draws.js';
import { startScratchServer } from '../src/scratch/server.js';
import { type Outcome, SCORE_HEADINGS, scoreOf, scorer } from './harness/answers.js';
import type { Dataset } from './harness/datasets.js';
import { markdownTable } from './harness/report.js';
import { withSite } from './harness/site.js';

const UNITS = 4000;
/** What a tail hides differs from one sample to the next, so the runs are spread over several. */
const SAMPLES = 10;
const MODES = ['pac', 'dp_standard', 'dp_elastic'] as const;

const draws = drawsFor('3 * person + nth');
const SHAPES = {
  uniform: `100 * ${draws.fraction('x')}`,
  normal: `100 + 15 * ${draws.normal('x')}`,
  'lognormal, σ = 1': `exp(${draws.normal('x')})`,
  'lognormal, σ = 2': `exp(2 * ${draws.normal('x')})`,
};

/** Each is one statement, asked this many times of each sample. */
const QUESTIONS = [
  { runs: 10, cells: { count: 'count(*)', sum: 'sum(x)', avg: 'avg(x)' } },
  { runs: 3, cells: { stddev: 'stddev(x)', median: 'percentile_cont(0.5) WITHIN GROUP (ORDER BY x)', max: 'max(x)' } },
];

const facts = (draw: string, index: number): Dataset => ({
  name: `facts_${index}`,
  policy: 'ALTER TABLE facts ADD PRIVACY_KEY (person); ALTER TABLE facts SET PU',
  load: (client) =>
    client.query(`
      CREATE TABLE facts AS SELECT person, (person - 1) / ${UNITS} AS sample, ${draw} AS x
      FROM generate_series(1, ${SAMPLES * UNITS}) person, generate_series(0, person % 3) nth;
      CREATE INDEX ON facts (sample);
      ANALYZE facts`),
});

const server = await startScratchServer();
try {
  const rows: string[][] = [];
  for (const [index, [shape, draw]] of Object.entries(SHAPES).entries()) {
    await withSite(
      { server, scale: 1, runs: 1, wants: () => true },
      facts(draw, index),
      async ({ plain, admin, analyst }) => {
        for (const mode of MODES) {
          const { client, refill } = await analyst(mode);
          await admin.query(`ALTER ROLE ${client.user} SET privacy_timing = off`);
          for (const { runs, cells } of QUESTIONS) {
            const answers: Outcome[][][] = [];
            for (let sample = 0; sample < SAMPLES; sample += 1) {
              const ask = await scorer(plain, { cells: Object.values(cells), from: `facts WHERE sample = ${sample}` });
              await refill();
              for (let run = 0; run < runs; run += 1) answers.push(await ask(client));
            }
            for (const [cell, name] of Object.keys(cells).entries()) {
              rows.push([shape, mode, name, ...scoreOf(answers.flatMap((answer) => answer[cell]!))]);
              console.error(rows.at(-1)!.join('  '));
            }
          }
        }
      },
    );
  }
  console.log(markdownTable(['Data', 'Mode', 'Aggregate', ...SCORE_HEADINGS], rows));
} finally {
  await server.stop();
}
