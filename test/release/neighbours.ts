import { expect } from 'vitest';
import { sumOf } from '../../src/mechanisms/sums.js';
import type { Noise } from '../../src/mechanisms/trees/noise.js';
import { seededNoise } from './records.js';

export const squaredDistance = (a: ArrayLike<number>, b: ArrayLike<number>) =>
  sumOf(Array.from(a).entries(), ([index, value]) => (value - b[index]!) ** 2);

const pointLosses = (losses: readonly number[], widths?: readonly number[]) =>
  losses.flatMap((loss, index) => Array<number>(widths?.[index] ?? 1).fill(loss));

/**
 * Runs `first`, then runs `second` with the very same noisy counts and choices. Gives the zCDP cost of the differences
 * between the exact inputs, or undefined if a node was noised in one run only, which is the event that δ pays for.
 * Units stay in their given order, which couples the two shuffles.
 */
export async function costBetween(first: (noise: Noise) => Promise<unknown>, second: typeof first) {
  const real = { ...seededNoise('cost'), shuffle: async () => undefined };
  const calls: { exact: number[]; scale: number; result: number[] }[] = [];
  const output = await first({
    ...real,
    async add(counts, scale) {
      calls.push({ exact: Array.from(counts), scale, result: await real.add(counts, scale) });
      return calls.at(-1)!.result;
    },
    async choose(losses, scale, widths) {
      calls.push({ exact: pointLosses(losses, widths), scale, result: [await real.choose(losses, scale, widths)] });
      return calls.at(-1)!.result[0]!;
    },
  });
  const newNode = new Error('a node was noised in one run only');
  let cost = 0;
  const replay = (exact: ArrayLike<number>, scale: number) => {
    const call = calls.shift()!;
    expect(scale).toBe(call.scale);
    if (exact.length !== call.exact.length) throw newNode;
    return call;
  };
  try {
    const replayed = await second({
      ...real,
      async add(counts, sigma) {
        const { exact, result } = replay(counts, sigma);
        cost += squaredDistance(counts, exact) / (2 * sigma ** 2);
        return result;
      },
      async choose(losses, scale, widths) {
        const own = pointLosses(losses, widths);
        const { exact, result } = replay(own, scale);
        const moves = own.map((loss, point) => loss - exact[point]!);
        cost += ((Math.max(0, ...moves) - Math.min(0, ...moves)) / scale) ** 2 / 8;
        return result[0]!;
      },
    });
    // Nothing but the noisy results shapes the output.
    expect(JSON.stringify(replayed)).toBe(JSON.stringify(output));
    return cost;
  } catch (error) {
    if (error === newNode) return undefined;
    throw error;
  }
}
