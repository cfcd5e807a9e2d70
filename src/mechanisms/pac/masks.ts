/** The worlds that a unit is in: bit j of `low`, and bit j − 32 of `high`. */
export interface Mask {
  readonly low: number;
  readonly high: number;
}

export const WORLDS = 64;
/** Bucket b and bucket b + PAIRS have complementary masks. */
export const PAIRS = WORLDS - 1;
export const BUCKETS = 2 * PAIRS;

function popcount(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

function hadamardWord(row: number, firstWorld: number): number {
  let word = 0;
  for (let bit = 0; bit < 32; bit++) word |= (popcount(row & (firstWorld + bit)) & 1) << bit;
  return word;
}

/** The rows of the 64 × 64 Hadamard matrix that are not constant, then their complements. Each has 32 bits set. */
export const HADAMARD_MASKS: readonly Mask[] = Array.from({ length: BUCKETS }, (_, bucket) => {
  const row = (bucket % PAIRS) + 1;
  const flip = bucket < PAIRS ? 0 : ~0;
  return { low: hadamardWord(row, 0) ^ flip, high: hadamardWord(row, 32) ^ flip };
});
