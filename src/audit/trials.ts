import { natsOf } from '../mechanisms/currency.js';
import type { Lab, Seat } from './lab.js';
import type { Edge, Experiment, Observation, Sample } from './model.js';
import { mean } from './statistics.js';

export interface Trials extends Sample {
  /** The rho that the ledger charged for each play. */
  readonly prices: readonly number[];
  /** How many people were added to reach the edge. */
  readonly padded: number | undefined;
}

interface Play {
  readonly observations: readonly Observation[];
  readonly price: number;
}

const PILOT_TRIALS = 16;

/** Plays an experiment until each side has `trials`. */
export async function runTrials(lab: Lab, experiment: Experiment, trials: number): Promise<Trials> {
  const seats = await lab.seatsFor(experiment);
  const { others, edge, copies } = experiment;
  const play = async (padded: number | undefined, parity: number, count: number): Promise<Play[]> => {
    await lab.load({ ...experiment, others: [...others, ...(edge?.padding.slice(0, padded) ?? [])] }, parity);
    return playMany(experiment, seats, count / copies);
  };
  const padded = edge && (await findEdge(edge, (size) => play(size, 1, PILOT_TRIALS)));
  const byParity = [await play(padded, 0, trials), await play(padded, 1, trials)];
  const side = (withTarget: boolean): Observation[] =>
    byParity.flatMap((plays, parity) =>
      plays.flatMap(({ observations }) => observations.filter((_, copy) => (copy % 2 === parity) === withTarget)),
    );
  return { absent: side(false), present: side(true), prices: byParity.flat().map(({ price }) => price), padded };
}

/** Thresholds follow the budget and the data, so they are found by bisection, as an analyst would find them. */
async function findEdge({ padding, reading }: Edge, pilot: (size: number) => Promise<Play[]>): Promise<number> {
  const readAt = async (size: number): Promise<number> =>
    mean((await pilot(size)).flatMap(({ observations }) => observations.map(reading)));
  let [before, past] = [0, padding.length];
  const [first, last] = [await readAt(before), await readAt(past)];
  if (!(Math.abs(last - first) > Math.abs(last + first) / 20)) throw new Error('the padding reaches no edge');
  while (past - before > 1) {
    const size = (before + past) >> 1;
    if (((await readAt(size)) - first) / (last - first) > 1 / 2) past = size;
    else before = size;
  }
  return before;
}

/** Admins have no budget, and pay nothing. */
async function balanceOf(seat: Seat, { admin }: Experiment): Promise<{ budget: number; spent: number }> {
  if (admin) return { budget: Infinity, spent: 0 };
  const [, , budget, spent] = (await seat.ask('SHOW PRIVACY BUDGET')).rows[0]!;
  return { budget: Number(budget) / natsOf(1), spent: Number(spent) / natsOf(1) };
}

async function playMany(experiment: Experiment, seats: readonly Seat[], count: number): Promise<Play[]> {
  const plays: Play[] = [];
  let started = 0;
  const playFrom = async (seat: Seat): Promise<void> => {
    for (let before = NaN; started++ < count;) {
      if (Number.isNaN(before) && !experiment.admin) await seat.refill();
      const observations = await experiment.play(seat);
      const { budget, spent } = await balanceOf(seat, experiment);
      // The last digits of a difference would show the balance, which is the sum of earlier plays.
      const price = Number((spent - (before || 0)).toPrecision(7));
      plays.push({ observations: experiment.copies > 1 ? observations : [[...observations[0]!, price]], price });
      before = spent < budget / 2 ? spent : NaN;
    }
  };
  // All must end before the next test loads its tables, even if one fails.
  const [failure] = (await Promise.allSettled(seats.map(playFrom))).filter((end) => end.status === 'rejected');
  if (failure) throw failure.reason;
  return plays;
}
