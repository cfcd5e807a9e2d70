import { secureRandom, uniform } from '../mechanisms/random.js';
import { doubledPast } from './overruns.js';
import { wait } from './wait.js';

const LEAST_MS = 250;

/**
 * For an admin's work whose end analysts can see. It ends at the next doubling of a secret time, so two lengths of
 * work in the ratio r can be told apart with probability at most log2(r), and never below `LEAST_MS`.
 */
export async function blurred<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
  const start = performance.now();
  try {
    return await work();
  } finally {
    const spentMs = performance.now() - start;
    await wait(doubledPast(spentMs, LEAST_MS * 2 ** uniform(secureRandom())) - spentMs, signal);
  }
}
