/**
 * The exponential mechanism, sampled exactly. A point's weight is an integer that falls as its loss rises, and by a
 * factor of at most exp(1 / scale) for each step. It falls in a straight line for `run` steps, to a fraction
 * parts / (parts + 1) of where it began, and so on. One step is then a factor of at most 1 + 1 / (parts · run). Under a
 * scale of 1, each step divides by a whole number.
 *
 * Let one unit move every loss by at most 1. The logarithms of the weights move by at most 1 / scale, so the privacy
 * loss L lies in an interval of width w = 2 / scale, or 1 / scale if all losses move the same way. By Hoeffding's
 * lemma, ln E[exp(tL)] ≤ t·E[L] + t²w²/8. At t = −1 the left side is 0, so E[L] ≤ w²/8. At t = α − 1, that bounds the
 * Rényi divergence of order α by α·w²/8. So a choice is (w²/8)-zCDP.
 */
import { below, type RandomSource } from '../random.js';

/** Keeps the integers short at any scale. */
const MAX_PARTS = 32;
const MAX_STEP_NATS = 16;
/** Weights are written out down to this far under the best, which is more than 2⁵³ points can make up. */
const EXACT_NATS = 40;

/** The scale at which a choice costs `rho`. `range` is 1 if one unit moves all losses the same way, and otherwise 2. */
export function choiceScale(range: 1 | 2, rho: number): number {
  return range / Math.sqrt(8 * rho);
}

/** Every `run` steps, a weight falls to `parts` / `whole` of itself. */
function slopeOf(scale: number): { run: number; parts: number; whole: number } {
  if (scale < 1) return { run: 1, parts: 1, whole: Math.floor(0.99 * Math.exp(Math.min(1 / scale, MAX_STEP_NATS))) };
  const run = Math.ceil(scale / MAX_PARTS);
  const parts = Math.ceil(scale / run);
  return { run, parts, whole: parts + 1 };
}

/** A point whose loss is lower than another's by this much is at least `odds` times as likely. */
export function leadFor(odds: number, scale: number): number {
  const { run, parts, whole } = slopeOf(scale);
  return run * Math.ceil(Math.log(odds) / Math.log(whole / parts));
}

/** Exactly uniform on 0 .. bound − 1. */
function belowBig(bound: bigint, random: RandomSource): bigint {
  const bits = bound.toString(2).length;
  for (;;) {
    let draw = 0n;
    for (let have = 0; have < bits; have += 32) draw = (draw << 32n) | BigInt(random.uint32());
    draw = BigInt.asUintN(bits, draw);
    if (draw < bound) return draw;
  }
}

/** `losses[i]` is the whole loss of the next `widths[i]` points. Gives the number of a point. */
export function exponentialChoice(
  losses: readonly number[],
  scale: number,
  random: RandomSource,
  widths?: readonly number[],
): number {
  const { run, parts, whole } = slopeOf(scale);
  const levelOf = (loss: number): number => Math.floor(loss / run);
  const heightOf = (loss: number): bigint => BigInt((whole + levelOf(loss)) * run - loss);
  const massOf = (index: number): bigint => BigInt(widths?.[index] ?? 1) * heightOf(losses[index]!);
  const masses = new Map<number, bigint>();
  losses.forEach((loss, index) => masses.set(levelOf(loss), (masses.get(levelOf(loss)) ?? 0n) + massOf(index)));

  // Levels past `depth` are proposed as if they lay at it, and must then survive each further level by a coin.
  const first = [...masses.keys()].reduce((a, b) => Math.min(a, b));
  const depth = Math.ceil(EXACT_NATS / Math.log(whole / parts));
  const factors = [BigInt(whole) ** BigInt(depth)];
  while (factors.length <= depth) factors.push((factors.at(-1)! / BigInt(whole)) * BigInt(parts));
  const proposals = [...masses].map(([level, mass]) => {
    const fall = Math.min(depth, level - first);
    return { level, beyond: level - first - fall, weight: mass * factors[fall]! };
  });
  const total = proposals.reduce((sum, { weight }) => sum + weight, 0n);
  for (;;) {
    let draw = belowBig(total, random);
    const { level, beyond } = proposals.find(({ weight }) => (draw -= weight) < 0n)!;
    let survived = 0;
    while (survived < beyond && below(whole, random) < parts) survived++;
    if (survived < beyond) continue;

    draw = belowBig(masses.get(level)!, random);
    for (let index = 0, point = 0; ; point += widths?.[index] ?? 1, index++) {
      if (levelOf(losses[index]!) !== level) continue;
      if (draw < massOf(index)) return point + Number(draw / heightOf(losses[index]!));
      draw -= massOf(index);
    }
  }
}
