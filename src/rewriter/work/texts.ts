import { sum } from '../../mechanisms/sums.js';
import { MAX_PIECE, MAX_REPEATS, MAX_TEXT } from '../guard/limits.js';
import { firstArgument } from '../plan/build.js';
import { isCitext, isText } from '../plan/types.js';
import { COPY, type CostRule, costsFor, countIn, made, PAIR, SCAN, search, STEP, type Use } from './rules.js';

/** The bytes of one character. */
const WIDEST = 4;
/** In another case, one letter can be three. */
const CASE_GROWTH = 3;
/** What ICU takes to change the case of any text, however short. */
const CHANGING_CASE = 0.5;

const onText =
  (rule: CostRule): CostRule =>
  (use) =>
    isText(firstArgument(use.call).type) ? rule(use) : undefined;

/** It goes through its arguments once, and the result is no longer than the first. */
const scan = onText(({ sizes: [a = 0], bytes }) => ({ size: a, time: 2 * STEP + SCAN * bytes }));

const changingCase = (forAByte: number, toStart: number): CostRule =>
  onText(({ sizes: [a = 0], isPlain }) => {
    const size = isPlain ? a : CASE_GROWTH * a;
    return { size, time: toStart + forAByte * size };
  });

const ignoringCase: CostRule = ({ sizes: [a = 0, b = 0] }) => ({
  size: 0,
  time: 2 * CHANGING_CASE + SCAN * (a + b) + PAIR * a * b,
});

/** An array of a text's pieces. Each byte can be a piece, which is then quoted and escaped, or NULL. */
const piecesOf = (text: number): number => 5 * text + 7;

const testing: CostRule = ({ sizes: [text = 0], regex }) =>
  regex && { size: 0, time: 0.3 + regex.step * text + regex.forAState * Math.min(text + 1, regex.states) };

/** Only a flag or a count, which come after the replacement, has more than one match replaced. */
const findsMany = ({ name, sizes }: Use): boolean =>
  name === 'regexp_replace'
    ? sizes.length > 3
    : name === 'regexp_substr'
      ? sizes.length > 2
      : !/^(substring|regexp_match)$/.test(name);

/** A search for where a match lies starts afresh at each character, and one that only tests for it does not. */
const locating =
  (sizeOf: (text: number, use: Use) => number): CostRule =>
  (use) => {
    if (!use.regex) return undefined;
    const { step, forAState, states, atoms, cuts, cutStep, captures } = use.regex;
    const [text = 0] = use.sizes;
    const size = sizeOf(text, use);
    const matches = findsMany(use) ? text + 1 : 1;
    const built = 2 * Math.min(text + 1, states) + (2 * cuts + matches) * Math.min(text / 2, atoms);
    const passing = ((step + cuts * cutStep) * text ** 2) / 2;
    const time = 1 + 0.8 * text + 0.5 * captures * matches + forAState * built + passing + COPY * size;
    return { size: use.name === 'regexp_replace' ? Math.min(size, MAX_TEXT) : size, time };
  };

const locatingPart = locating((text) => text);

export const TEXT_COSTS: Record<string, CostRule> = {
  ...costsFor('length char_length character_length octet_length starts_with ^@ ascii left right reverse substr', scan),
  ...costsFor('lower upper', changingCase(SCAN, CHANGING_CASE)),
  // ICU finds where words begin by rules and dictionaries.
  initcap: changingCase(10 * SCAN, 10 * CHANGING_CASE),
  ...costsFor('~~ !~~', (use) => (isCitext(firstArgument(use.call).type) ? ignoringCase(use) : onText(search)(use))),
  ...costsFor('strpos position split_part', onText(search)),
  ...costsFor('btrim ltrim rtrim', ({ sizes: [a = 0, b = 1] }) => ({
    size: a,
    time: 2 * STEP + 2 * PAIR * (a + 1) * b,
  })),
  ...costsFor('~~* !~~*', ignoringCase),
  ...costsFor('~ !~ ~* !~* regexp_like', testing),
  ...costsFor('regexp_count regexp_substr', locatingPart),
  substring: (use) => locatingPart(use) ?? scan(use),
  regexp_match: locating((text, { regex }) => 1 + Math.max(1, regex?.captures ?? 0) * (2 * text + 5)),
  regexp_split_to_array: locating(piecesOf),
  regexp_replace: locating((text, { sizes: [, , piece = 0] }) => (text + 1) * (Math.min(piece, MAX_PIECE) + 1)),
  ...costsFor('|| concat format', (use) => made(use, sum(use.sizes))),
  concat_ws: (use) => made(use, sum(use.sizes) + (use.sizes[0] ?? 0) * use.sizes.length),
  repeat(use) {
    const count = countIn(use.call.args[1], MAX_REPEATS);
    return made(use, Math.min(use.sizes[0] ?? 0, MAX_PIECE) * count, (SCAN / 2) * count);
  },
  ...costsFor('lpad rpad', (use) => made(use, WIDEST * countIn(use.call.args[1], MAX_REPEATS))),
  replace(use) {
    const [a = 0, b = 0, c = 0] = use.sizes;
    const removed = use.call.args[1]?.kind === 'literal' ? Math.max(1, b) : 1;
    return made(use, a * Math.max(1, Math.min(c, MAX_PIECE) / removed), PAIR * a * b);
  },
  translate(use) {
    const [a = 0, b = 0, c = 0] = use.sizes;
    return made(use, WIDEST * a, 4 * PAIR * a * (b + c));
  },
  string_to_array: ({ sizes: [a = 0, b = 0] }) => ({ size: piecesOf(a), time: 0.1 + 0.08 * a + PAIR * a * b }),
  // Ours, in SQL. It splits the path once and the ancestor twice.
  under: ({ sizes: [a = 0, b = 0, c = 1] }) => ({ size: 0, time: 3 + (0.08 + PAIR * c) * (a + 2 * b) }),
  md5: ({ sizes: [a = 0] }) => ({ size: 32, time: 1 + 2 * SCAN * a }),
};
