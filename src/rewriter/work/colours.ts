/**
 * Outside the C locale, Postgres keeps a table of the characters past U+07FF that a pattern tells apart. It has a row
 * for each such character or range, and twice the columns for each class. Compiling is quadratic in its cells, and
 * fails past 32,767.
 */
const FIRST_HIGH = 0x800;
const FIRST_BEYOND_ASCII = 0x80;
const PER_PAIR_OF_CELLS = 0.04;
/** Longer ranges are refused anyway. */
const LONGEST_RANGE = 100_000;

const hasCase = (character: string): boolean => character.toLowerCase() !== character.toUpperCase();

export class Colours {
  private readonly classes = new Set<string>();
  private rows = 1;

  /** Each can be a colour of its own, for which a wide atom needs an arc. */
  get cells(): number {
    return this.rows * 2 ** this.classes.size;
  }

  /** Microseconds. */
  get cost(): number {
    return PER_PAIR_OF_CELLS * this.cells ** 2;
  }

  addClass(name: string): void {
    this.classes.add(name.toLowerCase());
  }

  /** Where case is ignored, each letter brings its other form. */
  addRange(from: number, to: number): void {
    if (to >= FIRST_HIGH) this.rows++;
    if (to - from > LONGEST_RANGE || this.cost > 1e9) return;
    for (let code = Math.max(from, FIRST_BEYOND_ASCII); code <= to; code++) {
      const character = String.fromCodePoint(code);
      const others = hasCase(character) ? [character.toLowerCase(), character.toUpperCase()] : [];
      if (others.some((other) => other.codePointAt(0)! >= FIRST_HIGH)) this.rows++;
    }
  }
}
