import { createCipheriv, createHash, randomBytes } from 'node:crypto';

export interface RandomSource {
  /** Uniform on 0 .. 2³² − 1. */
  uint32(): number;
}

const BLOCK_BYTES = 16_384;
const ZEROS = Buffer.alloc(BLOCK_BYTES);
const TWO_32 = 2 ** 32;
const TWO_53 = 2 ** 53;

function keystream(key: Buffer): RandomSource {
  const cipher = createCipheriv('aes-256-ctr', key, Buffer.alloc(16));
  const block = new DataView(new ArrayBuffer(BLOCK_BYTES));
  let offset = BLOCK_BYTES;
  return {
    uint32(): number {
      if (offset === BLOCK_BYTES) {
        new Uint8Array(block.buffer).set(cipher.update(ZEROS));
        offset = 0;
      }
      offset += 4;
      return block.getUint32(offset - 4, true);
    },
  };
}

export function secureRandom(): RandomSource {
  return keystream(randomBytes(32));
}

/** The same seed gives the same stream on every machine. */
export function seededRandom(seed: string): RandomSource {
  return keystream(createHash('sha256').update(seed).digest());
}

/** The source that a `privacy_seed` setting asks for. */
export function randomFor(seed: string | null): RandomSource {
  return seed === null ? secureRandom() : seededRandom(seed);
}

/** Exactly uniform on 0 .. bound − 1. A draw from the last run of `bound` numbers, if that is cut short, is made again. */
export function below(bound: number, random: RandomSource): number {
  if (bound >>> 0 !== bound || bound === 0) return belowWide(bound, random);
  for (;;) {
    // The shifts change no value, but let V8 divide integers in place of floats.
    const draw = random.uint32() >>> 0;
    const remainder = (draw % (bound >>> 0)) >>> 0;
    if (draw - remainder <= TWO_32 - bound) return remainder;
  }
}

function belowWide(bound: number, random: RandomSource): number {
  if (!Number.isSafeInteger(bound) || bound < 1) {
    throw new RangeError(`bound must be an integer from 1 to 2^53 - 1, got ${bound}`);
  }
  for (;;) {
    const draw = (random.uint32() >>> 11) * TWO_32 + random.uint32();
    const remainder = draw % bound;
    if (draw - remainder <= TWO_53 - bound) return remainder;
  }
}

/** Uniform on the open interval (0, 1). */
export function uniform(random: RandomSource): number {
  return ((random.uint32() >>> 12) * TWO_32 + random.uint32() + 0.5) / 2 ** 52;
}

/** Standard normal, in floating point. Differential privacy needs the exact samplers in `discrete.ts`. */
export function normal(random: RandomSource): number {
  return Math.sqrt(-2 * Math.log(uniform(random))) * Math.cos(2 * Math.PI * uniform(random));
}
