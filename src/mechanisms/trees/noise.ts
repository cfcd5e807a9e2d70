import { discreteGaussian } from '../discrete.js';
import { below, type RandomSource } from '../random.js';
import { exponentialChoice } from './choice.js';

/** All the randomness of a release. Each call may give way to other work, or reject to stop the build. */
export interface Noise {
  /** Each count plus its own discrete Gaussian. */
  add(counts: ArrayLike<number>, sigma: number): Promise<number[]>;
  /** The exponential mechanism. Each whole loss stands for one point, or for its width in points. Gives a point. */
  choose(losses: readonly number[], scale: number, widths?: readonly number[]): Promise<number>;
  shuffle(items: Int32Array): Promise<void>;
  pause(): Promise<void>;
}

const DRAWS_PER_PAUSE = 8192;

export function exactNoise(random: RandomSource, pause: () => Promise<void>): Noise {
  return {
    pause,
    async add(counts, sigma) {
      const noisy: number[] = [];
      for (let index = 0; index < counts.length; index++) {
        if (index % DRAWS_PER_PAUSE === 0) await pause();
        noisy.push(counts[index]! + discreteGaussian(sigma, random));
      }
      return noisy;
    },
    async choose(losses, scale, widths) {
      await pause();
      return exponentialChoice(losses, scale, random, widths);
    },
    async shuffle(items) {
      for (let last = items.length - 1; last > 0; last--) {
        if (last % (8 * DRAWS_PER_PAUSE) === 0) await pause();
        const other = below(last + 1, random);
        [items[last], items[other]] = [items[other]!, items[last]!];
      }
    },
  };
}

/** The scale at which a vector of this squared L2 sensitivity costs `rho` in zCDP. */
export function sigmaFor(squaredSensitivity: number, rho: number): number {
  return Math.sqrt(squaredSensitivity / (2 * rho));
}

/** The sampler rounds its scale up, by far less than this. */
const SAMPLER_SLACK = 1.001;

/** A sum of `draws` samples exceeds this with probability at most exp(−nats): each is sub-Gaussian. */
export function noiseMargin(sigma: number, draws: number, nats: number): number {
  return SAMPLER_SLACK * sigma * Math.sqrt(2 * draws * nats);
}

/**
 * One sample reaches this with probability at most `chance`. P(G ≥ m + 1) is at most the normal tail at m (Canonne,
 * Kamath and Steinke), and the normal tail at z is at most its density over z.
 */
export function tailCutoff(sigma: number, chance: number): number {
  let z = 1;
  while (Math.exp((-z * z) / 2) / (z * Math.sqrt(2 * Math.PI)) > chance) z += 1 / 128;
  return 1 + Math.ceil(SAMPLER_SLACK * sigma * z);
}
