import { Refusal, SqlState } from '../sql/refusal.js';
import { sections } from './experiments/sections.js';
import { type Lab, withLab } from './lab.js';
import type { Experiment } from './model.js';
import { heading, line, result } from './report.js';
import { runTrials } from './trials.js';
import { judgeClaim } from './verdict.js';

export interface AuditOptions {
  /** Fewer trials, and none of the slowest tests. */
  readonly short?: boolean;
  /** False runs the one-cell tests with the guards off, to show the leaks. */
  readonly clipping?: boolean;
  /** Runs only the tests whose name or section contains this. */
  readonly only?: string;
  /** Trials with the target, and as many without, in place of each test's own number. */
  readonly trials?: number;
  readonly print: (line: string) => void;
}

/** The observer needs a few trials to learn from. */
const FEWEST_TRIALS = 16;

/** Runs membership tests through a real proxy, against a database of its own, and prints each beside its bound. */
export async function audit(options: AuditOptions): Promise<{ passed: boolean }> {
  const { short = false, clipping = true, only = '', print } = options;
  const wanted = (...names: string[]): boolean => names.some((name) => name.toLowerCase().includes(only.toLowerCase()));
  const trialsOf = ({ trials }: Experiment): number => options.trials ?? (short ? trials.short : trials.full);
  const chosen = sections(clipping)
    .map(({ title, experiments }) => ({
      title,
      experiments: experiments.filter((experiment) => trialsOf(experiment) > 0 && wanted(title, experiment.name)),
    }))
    .filter(({ experiments }) => experiments.length > 0);
  if (chosen.length === 0) {
    throw new Refusal(`no test matches "${only}"`, {
      sqlstate: SqlState.invalidParameterValue,
      hint: 'Give part of the name of a test or of a section. The short form leaves some tests out.',
    });
  }

  const passes: boolean[] = [];
  await withLab(async (lab) => {
    for (const { title, experiments } of chosen) {
      print(heading(title, experiments[0]?.claim.kind === 'epsilon' ? 'epsilon' : 'accuracy'));
      for (const experiment of experiments) {
        passes.push(await runAndPrint(lab, experiment, Math.max(FEWEST_TRIALS, trialsOf(experiment)), print));
      }
      print('');
    }
  });

  const failures = passes.filter((passed) => !passed).length;
  print(failures === 0 ? `Passed: ${passes.length} tests.` : `FAILED: ${failures} of ${passes.length} tests.`);
  return { passed: failures === 0 };
}

async function runAndPrint(
  lab: Lab,
  experiment: Experiment,
  trials: number,
  print: AuditOptions['print'],
): Promise<boolean> {
  const { name, claim, control = false } = experiment;
  try {
    const sample = await runTrials(lab, experiment, trials);
    const verdict = judgeClaim(claim, sample);
    print(result(name, sample.present.length, verdict, control));
    return verdict.broken === control;
  } catch (error) {
    print(line(`  ${name}`, '', '', '', '', `ERROR ${error instanceof Error ? error.message : String(error)}`));
    return false;
  }
}
