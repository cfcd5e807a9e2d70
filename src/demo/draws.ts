import { quoteLiteral } from '../sql/quote.js';

/**
 * SQL expressions for repeatable pseudo-random sample data. Each value is a hash of the row's `key` (an integer
 * expression) and of a stream name, so equal arguments give equal values and different streams are independent.
 */
export interface Draws {
  /** Uniform on `low` .. `high`, both included. */
  integer(stream: string, low: number, high: number): string;
  /** Uniform between 0 and 1, both excluded. */
  fraction(stream: string): string;
  /** Standard normal. */
  normal(stream: string): string;
  /** One of `choices`; repeat a choice to make it likelier. */
  choice(stream: string, choices: readonly string[]): string;
}

export function drawsFor(key: string): Draws {
  const integer = (stream: string, low: number, high: number): string => {
    const hash = `hashint8extended(${key}, hashtextextended(${quoteLiteral(stream)}, 0))`;
    return `(${low} + ((${hash} & 9223372036854775807) % ${high - low + 1})::integer)`;
  };
  const fraction = (stream: string): string => `(${integer(stream, 1, 999_999_999)} / 1e9::float8)`;
  return {
    integer,
    fraction,
    normal: (stream) => `(sqrt(-2 * ln(${fraction(stream)})) * cos(2 * pi() * ${fraction(`${stream} angle`)}))`,
    choice: (stream, choices) => `${textArray(choices)}[${integer(stream, 1, choices.length)}]`,
  };
}

export function textArray(texts: readonly string[]): string {
  return `(ARRAY[${texts.map((text) => quoteLiteral(text)).join(', ')}])`;
}

/** Choices for `Draws.choice`, each repeated as often as its weight. */
export function weighted(weights: Readonly<Record<string, number>>): string[] {
  return Object.entries(weights).flatMap(([choice, weight]) => Array<string>(weight).fill(choice));
}
