/**
 * The fixed grid that order statistics come from. A value's bin is a prefix of its IEEE 754 bytes: two bytes on the
 * first pass over the data (16 bins to a power of two), and one byte more on each further pass. Ordinals number a
 * pass's bins in order of value, so that halving a range of them halves the bin.
 */

export const PASSES = 5;
export const BINS_PER_BYTE = 256;
/** First-pass bins between one power of four and the next. */
export const BINS_PER_LEVEL = 32;
/** The level that holds zero, and nothing else that a query can yield. */
export const ZERO_LEVEL = 0;

/** The ordinals `from` .. `from + size − 1` of one pass. */
export interface Bin {
  readonly pass: number;
  readonly from: number;
  readonly size: number;
}

export function prefixLength(pass: number): number {
  return pass + 2;
}

function signBit(pass: number): number {
  return 2 ** (8 * prefixLength(pass) - 1);
}

/** The exponent's bias is odd; this shift makes levels start at multiples of BINS_PER_LEVEL. */
function levelShift(pass: number): number {
  return (BINS_PER_LEVEL / 2) * BINS_PER_BYTE ** pass;
}

export function ordinalOf(prefix: Buffer): number {
  const pass = prefix.length - prefixLength(0);
  const bits = prefix.readUIntBE(0, prefix.length);
  const magnitude = (bits % signBit(pass)) + levelShift(pass);
  return bits < signBit(pass) ? magnitude : -1 - magnitude;
}

/** The prefix as a number, to be written in `prefixLength(pass)` bytes. */
export function prefixOf(pass: number, ordinal: number): number {
  return (ordinal >= 0 ? ordinal : -1 - ordinal + signBit(pass)) - levelShift(pass);
}

const scratch = Buffer.alloc(8);

function edge(pass: number, ordinal: number): number {
  if (ordinal < 0) return -edge(pass, -ordinal);
  if (ordinal <= BINS_PER_LEVEL * BINS_PER_BYTE ** pass) return 0;
  scratch.writeDoubleBE(0);
  scratch.writeUIntBE(prefixOf(pass, ordinal), 0, prefixLength(pass));
  return scratch.readDoubleBE();
}

/** A bin holds the edge nearer to zero, and not the other. */
export function edgesOf({ pass, from, size }: Bin): readonly [low: number, high: number] {
  return [edge(pass, from), edge(pass, from + size)];
}

/** Of the numbers between two edges that have the fewest digits, the most central. */
export function roundestBetween(low: number, high: number): number {
  if (low === high) return low;
  if (low < 0) return -roundestBetween(-high, -low);
  for (let exponent = Math.floor(Math.log10(high)); ; exponent--) {
    const nearest = Math.round((low + high) / 2 / 10 ** exponent);
    const inside = [nearest, nearest - 1]
      .map((digits) => Number(`${digits}e${exponent}`))
      .find((value) => value >= low && value < high);
    if (inside !== undefined) return inside;
  }
}
