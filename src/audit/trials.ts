import type { Lab, Seat } from './lab.js';
import { type Experiment, NO_ROW, type Observation, type Sample } from './model.js';

/** Plays an experiment until each side has `trials`. The target comes and goes, so that drift cannot pass for it. */
export async function runTrials(lab: Lab, experiment: Experiment, trials: number): Promise<Sample> {
  const seats = await lab.seatsFor(experiment);
  // A stopwatch needs the machine alone, and many short rounds, since the machine's speed drifts.
  const [players, rounds] = experiment.claim.kind === 'none' ? [seats.slice(0, 1), TIMING_ROUNDS] : [seats, 1];
  const playsPerHalf = Math.ceil(trials / experiment.copies / rounds / 2);
  const tuned = experiment.findsThreshold ? await atThreshold(lab, experiment, seats) : experiment;
  const play = async (withTarget: boolean, halves: number): Promise<Observation[]> => {
    await lab.load(tuned, withTarget);
    for (const seat of seats) await seat.refill();
    return playMany(experiment, players, halves * playsPerHalf);
  };
  const [absent, present]: [Observation[][], Observation[][]] = [[], []];
  for (let round = 0; round < rounds; round += 1) {
    absent.push(await play(false, 1));
    present.push(await play(true, 2));
    absent.push(await play(false, 1));
  }
  return { absent: absent.flat(), present: present.flat() };
}

const TIMING_ROUNDS = 30;
const PILOT_TRIALS = 200;

async function atThreshold(lab: Lab, experiment: Experiment, seats: readonly Seat[]): Promise<Experiment> {
  const sized = (size: number): Experiment => ({ ...experiment, others: experiment.others.slice(0, size) });
  let [tooFew, tooMany] = [0, experiment.others.length];
  while (tooMany - tooFew > 1) {
    const size = (tooFew + tooMany) >> 1;
    await lab.load(sized(size), false);
    const pilot = await playMany(experiment, seats, PILOT_TRIALS / experiment.copies);
    if (pilot.filter(([first]) => first !== NO_ROW && first !== null).length > pilot.length / 4) tooMany = size;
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
