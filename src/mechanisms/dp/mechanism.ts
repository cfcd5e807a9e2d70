/** (ε, δ)-DP after Wilson et al., "Differentially Private SQL with Bounded User Contribution". */
import { UNIT_WEIGHT } from '../bin-search.js';
import type { Group, Mechanism } from '../mechanism.js';
import type { RandomSource } from '../random.js';
import { isZeroOrOne, type Lane } from '../tally.js';
import { chooseGroupsPerUnit, chooseLevel, quantumFor, type Quantum } from './bounds.js';
import { needsBound, type Budget, type Demand, type Step } from './budget.js';
import { boundStability, STABILITY_SENSITIVITY, stabilityAt, type Relation } from './elastic.js';
import { DpGroup, noisedSteps, type Calibration } from './group.js';
import { noisedJudge } from './judge.js';
import { noiseFor, shareOf, type Noise, type Sensitivity } from './noise.js';

/** A group with fewer units is never selected, so it need not be measured. */
export const FEWEST_UNITS = 3;

/**
 * One measurement under DP. What is protected adds at most `copies` bounded contributions to each of at most `groups`
 * groups, or spreads its copies over several: a unit has one copy, and a row has as many as a join makes of it.
 */
export class DpMechanism implements Mechanism {
  readonly #quanta = new Map<Lane, Quantum | undefined>();
  readonly #calibration: Calibration = {
    quantum: (lane) => this.#quantum(lane),
    noise: (sensitivity) => this.#noise('total', this.#perGroup(sensitivity)),
    judge: (purpose) => noisedJudge((share) => this.#noise('search', this.#perGroup(UNIT_WEIGHT), share), purpose),
  };
  #groups: number | undefined;
  #copies = 1;

  constructor(
    private readonly budget: Budget,
    private readonly demand: Demand,
    private readonly random: RandomSource,
  ) {
    this.#groups = demand.groupsPerUnit;
  }

  /** The most groups that a unit is counted in. */
  get groups(): number {
    if (this.#groups === undefined) throw new Error('the number of groups for each unit has not been chosen');
    return this.#groups;
  }

  /** Chooses `groups` unless it is known. `reaching[j]` units are in more than 2^(j − 1) groups. */
  boundGroups(reaching: readonly (number | undefined)[]): number {
    return (this.#groups ??= chooseGroupsPerUnit(reaching, this.#noise('groups', { l1: 1, l2: 1 })));
  }

  /** Protects a row of any private table under `relation`, whose own rows stand in for units. */
  protectRowsOf(relation: Relation): void {
    const sensitivity = { l1: STABILITY_SENSITIVITY, l2: STABILITY_SENSITIVITY };
    const copies = this.demand.elastic
      ? boundStability(relation, this.#noise('stability', sensitivity), this.budget.deltaEach)
      : stabilityAt(relation, 0);
    this.#copies = Math.max(1, copies);
  }

  open(): Group {
    return new DpGroup(this.#calibration);
  }

  /** The groups that are only measured because of one unit all stay under the threshold, but for delta. */
  select(units: number): Group | undefined {
    if (units < FEWEST_UNITS) return undefined;
    const noise = this.#noise('keys', this.#perGroup(1));
    const largestNew = FEWEST_UNITS - 1 + this.#copies;
    const threshold = largestNew + noise.tail(this.budget.deltaEach / (this.groups * this.#copies));
    const count = noisedSteps(units, 1, noise);
    return count && count.value >= threshold ? new DpGroup(this.#calibration, count) : undefined;
  }

  readonly pool = (lane: Lane, levels: ReadonlyMap<number, number>, groups: number): void => {
    if (!needsBound(lane)) return;
    // All of a unit's contributions may fall in one level.
    const contributions = this.groups * this.#copies;
    const noise = this.#noise('bound', { l1: contributions, l2: contributions });
    const totalNoise = lane.boundOnly ? Infinity : groups * this.#calibration.noise(1).stderr;
    const level = chooseLevel(lane, levels, noise, totalNoise);
    this.#quanta.set(lane, level === undefined ? undefined : quantumFor(lane, { level }));
  };

  #quantum(lane: Lane): Quantum | undefined {
    const bound = isZeroOrOne(lane) ? 1 : lane.bound;
    return bound === undefined ? this.#quanta.get(lane) : quantumFor(lane, { bound });
  }

  #perGroup(each: number): Sensitivity {
    return { l1: this.groups * this.#copies * each, l2: Math.sqrt(this.groups) * this.#copies * each };
  }

  #noise(step: Step, sensitivity: Sensitivity, share: number = 1): Noise {
    return noiseFor(shareOf(this.budget.privacyOf(this.demand, step), share), sensitivity, this.random);
  }
}
