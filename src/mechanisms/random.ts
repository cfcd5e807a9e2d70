import { createCipheriv, createHash, randomBytes } from 'node:crypto';

export interface RandomSource {
  /** Uniform on 0 .. 2³² − 1. */
  uint32(): number;
}

const ZEROS = Buffer.alloc(4096);
const TWO_32 = 2 ** 32;
const TWO_53 = 2 ** 53;

function keystream(key: Buffer): RandomSource {
  const cipher = createCipheriv('aes-256-ctr', key, Buffer.alloc(16));
  let block = cipher.update(ZEROS);
  let offset = 0;
  return {
    uint32(): number {
      if (offset === block.length) {
        block = cipher.update(ZEROS);
        offset = 0;
      }
      offset += 4;
      return block.readUInt32LE(offset - 4);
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

function uint53(random: RandomSource): number {
  return (random.uint32() >>> 11) * TWO_32 + random.uint32();
}

/** Exactly uniform on 0 .. bound − 1. */
export function below(bound: number, random: RandomSource): number {
  if (!Number.isSafeInteger(bound) || bound < 1) {
    throw new RangeError(`bound must be an integer from 1 to 2^53 - 1, got ${bound}`);
  }
  const range = bound <= TWO_32 ? TWO_32 : TWO_53;
  const unbiased = range - (range % bound);
  for (;;) {
    const draw = range === TWO_32 ? random.uint32() : uint53(random);
    if (draw < unbiased) return draw % bound;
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
