import { below, normal, type RandomSource } from '../random.js';
import { WORLDS } from './masks.js';
import { floorVariance, steadyVariance, varianceAcross, type Limits } from './spread.js';

/** The variance of the noise that holds what a cell tells about the secret world to `mi` nats. */
export function calibrate(variance: number, mi: number): number {
  return variance / (2 * mi);
}

/** The world that a statement is answered from, and what its cells so far would let an observer infer about which. */
export class SecretWorld {
  readonly #world: number;
  readonly #logLikelihoods = new Float64Array(WORLDS);
  readonly #posterior = new Float64Array(WORLDS).fill(1 / WORLDS);

  constructor(
    private readonly mi: number,
    private readonly random: RandomSource,
  ) {
    this.#world = below(WORLDS, random);
  }

  /** The posterior-weighted variance alone would fall to nothing as the posterior narrows. */
  variance(values: Float64Array): number {
    return Math.max(varianceAcross(values), varianceAcross(values, this.#posterior));
  }

  /** The secret world's value with calibrated noise. That includes the floor, unless the values hold it already. */
  release(values: Float64Array, limits: Limits, { floorDrawn = false } = {}): number {
    const whole = steadyVariance({ ...limits, variance: this.variance(values) });
    const noiseVariance = calibrate(floorDrawn ? whole - limits.floor : whole, this.mi);
    const released = values[this.#world]! + Math.sqrt(noiseVariance) * normal(this.random);
    if (noiseVariance > 0 && Number.isFinite(released)) this.#observe(values, released, noiseVariance);
    return released;
  }

  /** One draw of the floor alone, for a total that goes into a ratio. */
  drawFloor(bound: number): number {
    return this.floorError(bound) * normal(this.random);
  }

  /** The standard deviation of that draw. */
  floorError(bound: number): number {
    return Math.sqrt(calibrate(floorVariance(bound), this.mi));
  }

  #observe(values: Float64Array, released: number, noiseVariance: number): void {
    const logs = this.#logLikelihoods;
    const posterior = this.#posterior;
    let best = -Infinity;
    for (let world = 0; world < WORLDS; world++) {
      logs[world]! -= (released - values[world]!) ** 2 / (2 * noiseVariance);
      best = Math.max(best, logs[world]!);
    }
    let sum = 0;
    for (let world = 0; world < WORLDS; world++) sum += posterior[world] = Math.exp(logs[world]! - best);
    for (let world = 0; world < WORLDS; world++) posterior[world]! /= sum;
  }
}
