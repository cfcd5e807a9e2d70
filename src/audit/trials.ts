import type { Lab, Seat } from './lab.js';
import { type Experiment, NO_ROW, type Observation, type Sample } from './model.js';

/** Plays an experiment until each side has `trials`. The halves that train and that score come from separate loads. */
export function runTrials(lab: Lab, experiment: Experiment, trials: number): Promise<Sample> {
  const playsPerHalf = Math.ceil(trials / experiment.copies / 2);
  return lab.withSeats(experiment, async (seats) => {
    // An observer with a stopwatch would rather have the machine alone.
    const players = experiment.claim.kind === 'none' ? seats.slice(0, 1) : seats;
    const tuned = experiment.findsThreshold ? await atThreshold(lab, experiment, seats) : experiment;
    const half = async (withTarget: boolean): Promise<Observation[]> => {
      await lab.load(tuned, withTarget);
      return playMany(experiment, players, playsPerHalf);
    };
    const training = { absent: await half(false), present: await half(true) };
    const scoring = { present: await half(true), absent: await half(false) };
    return { absent: training.absent.concat(scoring.absent), present: training.present.concat(scoring.present) };
  });
}

const PILOT_TRIALS = 200;

async function atThreshold(lab: Lab, experiment: Experiment, seats: readonly Seat[]): Promise<Experiment> {
  const sized = (size: number): Experiment => ({ ...experiment, others: experiment.others.slice(0, size) });
  let [tooFew, tooMany] = [0, experiment.others.length];
  while (tooMany - tooFew > 1) {
    const size = (tooFew + tooMany) >> 1;
    await lab.load(sized(size), false);
    const pilot = await playMany(experiment, seats, PILOT_TRIALS / experiment.copies);
    if (pilot.filter(([first]) => first !== NO_ROW).length > pilot.length / 4) tooMany = size;
    else tooFew = size;
  }
  return sized(tooFew);
}

async function playMany(experiment: Experiment, seats: readonly Seat[], plays: number): Promise<Observation[]> {
  const observations: Observation[] = [];
  let started = 0;
  await Promise.all(
    seats.map(async (seat) => {
      while (started++ < plays) {
        if (experiment.budgeted) await seat.refill();
        observations.push(...(await experiment.play(seat)));
      }
    }),
  );
  return observations;
}
