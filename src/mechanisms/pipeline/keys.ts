/** Step 2: which groups are shown. Cheap rounds come first, and dearer ones only while units are left in hidden groups. */
import type { Terms } from '../primitives/account.js';
import { differenceOf, sumOf, type Exact } from '../primitives/exact.js';
import { gaussian, rhoFor } from '../primitives/gaussian.js';
import { SealedRound, thresholdFor, type Items } from '../primitives/selection.js';
import type { Size } from './size.js';
import { Weight } from './weights.js';

/** The price of each round, as a share of the dearest. */
const ROUNDS = [1 / 2500, 1 / 25, 1 / 5, 1];

export const KEYS_WEIGHT = ROUNDS.reduce((sum, round) => sum + round * Weight.keys + Weight.hidden, 0);

/** About how many standard deviations of noise a threshold is. */
const THRESHOLD_SIGMAS = 7;
/** A cheap round is tried only if its threshold is under this share of all units. */
const HIGHEST_THRESHOLD = 1 / 8;
/** No round follows a count of hidden units that is under this many standard deviations. */
const FEW_HIDDEN = 1.5;

/** Remembered weights are checked with noise of `sigma` times the least, and may move by `share` and `sigmas`. */
const RECALL = { sigma: 1 / 20, share: 1 / 5, sigmas: 3.5 };

export type Amounts = readonly [weight: Exact, mass: Exact];

function dearestRound(terms: Terms): number {
  return rhoFor(terms, (terms.fewestUnits ?? 1) / THRESHOLD_SIGMAS, Weight.keys * terms.portion);
}

/** Groups lighter than this have no real chance, so they are not offered for selection. */
export function lightestGroup(terms: Terms): number {
  const threshold = thresholdFor(terms, dearestRound(terms), { lightest: 0 });
  return Number.isFinite(threshold) ? Math.floor(threshold / 24) : 0;
}

export interface Selected<Key> {
  /** In the order in which they were offered, each with its noised weight. */
  readonly groups: readonly { readonly key: Key; readonly weight: number }[];
  /** The noised number of units in the other groups, each counted by its share of them; 0 if there seem to be none. */
  readonly hidden: number;
  /** A count of them up to this is taken for none. */
  readonly few: number;
  /** The weight that a group needed in the last round. */
  readonly threshold: number;
}

export class KeySelector<Key> {
  /** Their items are places in the two lists below. */
  readonly #rounds: readonly SealedRound<number>[];
  /** Made as they first pass, so that `select` has little to make at once. A weight is NaN until its round is opened. */
  readonly #groups: { readonly key: Key; weight: number }[] = [];
  readonly #masses: Exact[] = [];

  /** It shows at most one group more than `most` in each round, which tells the caller that there are too many. */
  constructor(
    private readonly terms: Terms,
    size: Size,
    items: Items,
    most: number,
    mayRecall: boolean = false,
  ) {
    // What the two cheapest rounds may spend pays for `recall`.
    const prices = ROUNDS.slice(mayRecall ? 2 : 0).map((round) => round * dearestRound(terms));
    const isWorthTrying = (rho: number, round: number): boolean =>
      round === prices.length - 1 ||
      (terms.noise !== 'off' && thresholdFor(terms, rho, items) < HIGHEST_THRESHOLD * size.units);
    this.#rounds = prices.filter(isWorthTrying).map((rho) => new SealedRound(terms, rho, items, most + 1));
  }

  offer(weight: Exact, mass: Exact, keyOf: () => Key): void {
    const place = this.#groups.length;
    const keep = (): number => {
      this.#groups[place] ??= { key: keyOf(), weight: NaN };
      this.#masses[place] = mass;
      return place;
    };
    for (const round of this.#rounds) round.offer(weight, keep);
  }

  /** Gives groups that were released before, unless one has changed in size or the units outside them have grown. */
  recall(before: Selected<Key>, units: Exact, now: readonly Amounts[]): Selected<Key> | undefined {
    const { terms } = this;
    const lightest = Math.min(...before.groups.map(({ weight }) => weight));
    const noise = gaussian(terms, rhoFor(terms, lightest * RECALL.sigma, ROUNDS[1]! * dearestRound(terms)));
    const hasChanged = before.groups.map(
      ({ weight }, index) =>
        !(Math.abs(noise.add(now[index]![0]) - weight) <= RECALL.share * weight + RECALL.sigmas * noise.sigma),
    );
    const { noised, few } = this.#countOutside(
      units,
      now.map(([, mass]) => mass),
    );
    if (hasChanged.includes(true) || noised > before.hidden + few) return undefined;
    return { ...before, hidden: noised > few ? noised : 0, few };
  }

  /** `units` is the mass of all groups. Once the shown ones are known, a unit adds at most 1 to the rest. */
  #countOutside(units: Exact, shown: readonly Exact[]): { noised: number; few: number } {
    const noise = gaussian(this.terms, (dearestRound(this.terms) * Weight.hidden) / Weight.keys);
    return { noised: noise.add(differenceOf(units, sumOf(shown))), few: FEW_HIDDEN * noise.sigma };
  }

  select(units: Exact): Selected<Key> {
    const shown: Exact[] = [];
    let rest = { hidden: 0, few: 0, threshold: 0 };
    for (const round of this.#rounds) {
      const { items, weights } = round.open();
      items.forEach((place, index) => {
        const group = this.#groups[place]!;
        if (Number.isNaN(group.weight)) shown.push(this.#masses[place]!);
        group.weight = weights[index]!;
      });
      const { noised, few } = this.#countOutside(units, shown);
      rest = { hidden: noised > few ? noised : 0, few, threshold: round.threshold };
      if (rest.hidden === 0 && shown.length > 0) break;
    }
    return { groups: this.#groups.filter(({ weight }) => !Number.isNaN(weight)), ...rest };
  }
}
