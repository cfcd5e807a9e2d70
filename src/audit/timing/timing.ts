/** Membership tests by stopwatch and by timeout, each with the padding, and without it as a control. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Observation, Sample } from '../model.js';
import { mean, quantile } from '../statistics.js';
import { type Attempt, BUDGET_NATS, type TimingLab, withTimingLab } from './lab.js';
import type { Strategy } from './strategies.js';

export const TIMING_TITLE = `Timing, until a budget of ${BUDGET_NATS} nats ends`;
/** Padded trials are slow. A control needs more, to prove that it is past the bound. */
const TRIALS = { padded: 32, control: 64 };
/** Trials that run at once start this far apart, so that their work seldom overlaps. */
const STAGGER_MS = 200;

export interface TimingResult {
  readonly name: string;
  readonly sample: Sample;
  /** Whether the observer must fail, must succeed, or is only measured. */
  readonly kind: 'covered' | 'control' | 'uncovered';
}

export function runTimingTests(
  strategies: readonly Strategy[],
  trials: number | undefined,
  report: (result: TimingResult) => void,
): Promise<void> {
  return withTimingLab(async (lab) => {
    for (const strategy of strategies) {
      const { name, uncovered } = strategy;
      await testStrategy({ lab, strategy, padded: true, trials: trials ?? TRIALS.padded }, (clock, sample) =>
        report({ name: `${name}, ${clock}`, sample, kind: uncovered ? 'uncovered' : 'covered' }),
      );
      if (uncovered) continue;
      await testStrategy({ lab, strategy, padded: false, trials: trials ?? TRIALS.control }, (clock, sample) =>
        report({ name: `padding off: ${name}, ${clock}`, sample, kind: 'control' }),
      );
    }
  });
}

interface Test {
  readonly lab: TimingLab;
  readonly strategy: Strategy;
  readonly padded: boolean;
  readonly trials: number;
}

type Plays = Record<keyof Sample, Attempt[][]>;

async function testStrategy(test: Test, report: (clock: string, sample: Sample) => void): Promise<void> {
  const times = (attempts: readonly Attempt[]): number[] => attempts.map(({ milliseconds }) => milliseconds);
  const observed = ({ absent, present }: Plays, see: (attempts: Attempt[]) => Observation): Sample => ({
    absent: absent.map(see),
    present: present.map(see),
  });
  const timed = await play(test, 0);
  report(
    'stopwatch',
    observed(timed, (attempts) => [Math.min(...times(attempts)), mean(times(attempts))]),
  );

  // The observer has a copy of the tables, and so knows where to set the timeout.
  const [absent = 0, present = 0] = [timed.absent, timed.present].map((plays) => quantile(times(plays.flat()), 0.5));
  const limited = await play(test, Math.sqrt(absent * present));
  report(
    'timeout',
    observed(limited, (attempts) => [mean(attempts.map(({ timedOut }) => Number(timedOut)))]),
  );
}

/** The target comes and goes, so that a drift in the machine's speed cannot pass for it. */
async function play({ lab, strategy, padded, trials }: Test, timeoutMs: number): Promise<Plays> {
  const seats = await lab.seats(padded ? strategy.together : 1, padded);
  const plays: Plays = { absent: [], present: [] };
  const order = ['absent', 'present', 'present', 'absent'] as const;
  for (let round = 0; plays.absent.length < trials || plays.present.length < trials; round++) {
    const side = order[round % order.length] as keyof Sample;
    await lab.load(strategy, side === 'present');
    const playing = seats.slice(0, trials - plays[side].length).map(async (seat, index) => {
      await sleep(index * STAGGER_MS);
      return seat(strategy, timeoutMs);
    });
    plays[side].push(...(await Promise.all(playing)));
  }
  return plays;
}
