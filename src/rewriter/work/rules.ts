import { sum } from '../../mechanisms/sums.js';
import { MAX_TEXT } from '../guard/limits.js';
import { rulesFor, writtenNumber } from '../guard/tools.js';
import type { Expr, ExprOf } from '../plan/nodes.js';
import type { RegexCost } from './regex.js';

/** The worst case of one operation, with its guard. The factors were measured on PostgreSQL 15 and 18, and rounded up. */
export interface Cost {
  /** Of its result. */
  readonly size: number;
  /** Microseconds. */
  readonly time: number;
}

/** One call over private rows, for a rule to put a cost on. */
export interface Use {
  readonly call: ExprOf<'call'>;
  /** The function's name, or the operator's symbol. */
  readonly name: string;
  readonly sizes: readonly number[];
  /** The sizes together, but for those of a fixed size. */
  readonly bytes: number;
  /** Its texts come from stored rows and ASCII literals alone. */
  readonly isPlain: boolean;
  readonly regex?: RegexCost;
}

/** Gives nothing if the call is not of a form that the rule knows. */
export type CostRule = (use: Use) => Cost | undefined;

export const costsFor = rulesFor<CostRule>;

/** For what no rule knows, which is then refused. */
export const UNKNOWN: Cost = { size: Infinity, time: Infinity };
/** As a size: whatever the result's type allows. */
export const BY_TYPE = Infinity;

export const STEP = 0.02;
/** For each byte: to compare or copy it, and to decode it. */
export const COPY = 0.001;
export const SCAN = 0.01;
/** For each pair of bytes, where one value is searched for another. */
export const PAIR = 0.0015;

export const largest = (numbers: readonly number[]): number => numbers.reduce((most, each) => Math.max(most, each), 0);

/** The value of an integer argument, or the most that its guard lets through. */
export const countIn = (arg: Expr | undefined, most: number): number =>
  Math.min(most, Math.abs(writtenNumber(arg) ?? most));

/** One value is searched for another, and the result is a part of the first. */
export const search: CostRule = ({ sizes: [a = 0, b = 0] }) => ({
  size: a,
  time: 2 * STEP + COPY * (a + b) + PAIR * a * b,
});

/** A text that is put together. The guard makes a longer one NULL, once it is made. */
export const made = ({ sizes }: Use, size: number, searching = 0): Cost => ({
  size: Math.min(size, 4 * MAX_TEXT),
  time: 0.1 + searching + SCAN * (size + sum(sizes)),
});

/** The guard goes by stored bytes, of which there can be six for each of the text. */
const NEVER_SEARCHED_BYTES = 32;

/** Beyond decoding it: the guard searches all but a small document for deep parts and for huge numbers. */
export const printingJsonb = (size: number): number => (size > NEVER_SEARCHED_BYTES ? 8 * SCAN * size : 0);
