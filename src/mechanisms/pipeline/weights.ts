/** The most that each step may spend, in portions. By default a portion is 1/200 of the budget. */
export const Weight = {
  roughSize: 0.004,
  size: 0.2,
  /** A third count, where the second leaves it in doubt whether the answer is broad. */
  recount: 0.6,
  /** The dearest round of selecting keys. */
  keys: 0.45,
  /** Each count of the units in hidden groups. */
  hidden: 0.01,
  /** The histograms that bounds are chosen from: over many groups, and of each. */
  pooled: 0.5,
  eachGroup: 0.2,
  totals: 0.7,
  /** A first look at a mean, to centre on. */
  centre: 0.25,
  quantiles: 1.5,
  extreme: 0.75,
  distinct: 1.5,
  stability: 1,
} as const;
