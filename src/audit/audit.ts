import { natsOf } from '../mechanisms/currency.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { sections } from './experiments/sections.js';
import { withLab } from './lab.js';
import type { Experiment, Sample } from './model.js';
import { heading, result } from './report.js';
import { BUDGET_NATS } from './timing/lab.js';
import { STRATEGIES } from './timing/strategies.js';
import { runTimingTests, TIMING_TITLE } from './timing/timing.js';
import { runTrials } from './trials.js';
import { judgeClaim, type Verdict } from './verdict.js';

export interface AuditOptions {
  /** Fewer trials, and none of the slowest tests. */
  readonly short?: boolean;
  /** False runs only the tests of one group, with the guards off, to show the leaks. */
  readonly clipping?: boolean;
  /** Runs only the tests whose name or section contains this. */
  readonly only?: string;
  /** Trials with the target, and as many without, in place of each test's own number. */
  readonly trials?: number;
  readonly print: (line: string) => void;
}

/** The observer needs a few trials to learn from. */
const FEWEST_TRIALS = 16;

/** What is printed if the claim holds, and if it is broken. */
const OUTCOMES = {
  covered: ['ok', 'LEAK'],
  control: ['MISSED', 'caught'],
  uncovered: ['measured', 'measured'],
} as const;

/** Runs membership tests through a real proxy, against a database of its own, and prints each beside its bound. */
export async function audit(options: AuditOptions): Promise<{ passed: boolean }> {
  const { short = false, clipping = true, only = '', print } = options;
  const wanted = (...names: string[]): boolean => names.some((name) => name.toLowerCase().includes(only.toLowerCase()));
  const given = options.trials && Math.max(FEWEST_TRIALS, options.trials);
  const trialsOf = ({ trials }: Experiment): number => given ?? (short ? trials.short : trials.full);
  const chosen = sections(clipping)
    .map(({ title, experiments }) => ({
      title,
      experiments: experiments.filter((experiment) => trialsOf(experiment) > 0 && wanted(title, experiment.name)),
    }))
    .filter(({ experiments }) => experiments.length > 0);
  // These wait longer than all the others take, so they run only when they are asked for.
  const timed = only && !short && clipping ? STRATEGIES.filter(({ name }) => wanted(TIMING_TITLE, name)) : [];
  if (chosen.length === 0 && timed.length === 0) {
    throw new Refusal(`no test matches "${only}"`, {
      sqlstate: SqlState.invalidParameterValue,
      hint: 'Give part of the name of a test or of a section. The short form leaves some tests out.',
    });
  }

  const passes: boolean[] = [];
  const report = (name: string, sample: Sample, verdict: Verdict, kind: keyof typeof OUTCOMES): void => {
    print(result(name, sample, verdict, OUTCOMES[kind][verdict.broken ? 1 : 0]));
    passes.push(kind === 'uncovered' || verdict.broken === (kind === 'control'));
  };
  await withLab(async (lab) => {
    for (const { title, experiments } of chosen) {
      print(heading(title));
      for (const experiment of experiments) {
        const { name, claim, control } = experiment;
        try {
          const { prices, padded, ...sample } = await runTrials(lab, experiment, trialsOf(experiment));
          const label = padded === undefined ? name : `${name} (${padded})`;
          report(label, sample, judgeClaim(claim, sample, prices), control ? 'control' : 'covered');
        } catch (error) {
          print(`  ${name}: ERROR ${error instanceof Error ? error.message : String(error)}`);
          passes.push(false);
        }
      }
      print('');
    }
  });
  if (timed.length > 0) {
    print(heading(TIMING_TITLE));
    await runTimingTests(timed, given, ({ name, sample, kind }) =>
      report(name, sample, judgeClaim({ kind: 'price' }, sample, [BUDGET_NATS / natsOf(1)]), kind),
    );
    print('');
  }

  const failures = passes.filter((passed) => !passed).length;
  print(failures === 0 ? `Passed: ${passes.length} tests.` : `FAILED: ${failures} of ${passes.length} tests.`);
  return { passed: failures === 0 };
}
