/** The values a setting takes. */
export interface Domain<Value> {
  /** Completes "It takes ...". */
  readonly description: string;
  /** Undefined if the text names none of them. */
  parse(text: string): Value | undefined;
}

const DECIMAL = String.raw`[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?`;
const FRACTION = new RegExp(String.raw`^(${DECIMAL})(?:\s*/\s*(${DECIMAL}))?$`, 'i');
const DURATION = new RegExp(String.raw`^(${DECIMAL})\s*([a-z]*)$`, 'i');
const MILLISECONDS_PER: readonly (readonly [RegExp, number])[] = [
  [/^ms$/i, 1],
  [/^(s|secs?|seconds?)$/i, 1000],
  [/^(mins?|minutes?)$/i, 60_000],
  [/^(h|hours?)$/i, 3_600_000],
  [/^(d|days?)$/i, 86_400_000],
];

/** Reads `90`, `5min` or `2 hours`. NaN if it is none of these. */
export function parseMilliseconds(text: string, defaultUnit: 'ms' | 's'): number {
  const [, amount, unit] = DURATION.exec(text.trim()) ?? [];
  return Number(amount) * (MILLISECONDS_PER.find(([spelling]) => spelling.test(unit || defaultUnit))?.[1] ?? NaN);
}

function parseNumber(text: string): number {
  const [, numerator, denominator = '1'] = FRACTION.exec(text.trim()) ?? [];
  return Number(numerator) / Number(denominator);
}

function within(value: number, low: number, high: number): number | undefined {
  return value >= low && value <= high ? value : undefined;
}

const brief = (value: number): string =>
  value >= 1e4 || value < 1e-3 ? value.toExponential().replace('+', '') : String(value);

export const onOff: Domain<boolean> = {
  description: 'on or off',
  parse(text) {
    if (/^(on|t|true|y|yes|1)$/i.test(text.trim())) return true;
    return /^(off|f|false|n|no|0)$/i.test(text.trim()) ? false : undefined;
  },
};

export const anyText: Domain<string> = { description: 'any text', parse: (text) => text };

export function oneOf<const Value extends string>(...values: readonly Value[]): Domain<Value> {
  return {
    description: `one of ${values.join(', ')}`,
    parse: (text) => values.find((value) => value === text.trim().toLowerCase()),
  };
}

export function real(low: number, high: number): Domain<number> {
  return {
    description: `a number from ${brief(low)} to ${brief(high)}`,
    parse: (text) => within(parseNumber(text), low, high),
  };
}

export function whole(low: number, high: number): Domain<number> {
  return {
    description: `a whole number from ${brief(low)} to ${brief(high)}`,
    parse: (text) => (Number.isInteger(parseNumber(text)) ? within(parseNumber(text), low, high) : undefined),
  };
}

export function seconds(maxDays: number): Domain<number> {
  return {
    description: `seconds, or a duration such as '15min', up to ${maxDays} days`,
    parse: (text) => within(parseMilliseconds(text, 's') / 1000, 0, maxDays * 86_400),
  };
}

export function orZero(domain: Domain<number>): Domain<number> {
  return {
    description: `${domain.description}, or 0`,
    parse: (text) => (parseNumber(text) === 0 ? 0 : domain.parse(text)),
  };
}

export function orNull<Value>(domain: Domain<Value>): Domain<Value | null> {
  return {
    description: `${domain.description}, or NULL`,
    parse: (text) => (/^(null)?$/i.test(text.trim()) ? null : domain.parse(text)),
  };
}
