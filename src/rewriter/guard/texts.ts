import { nth, plain } from '../plan/build.js';
import { isConstant } from '../plan/traverse.js';
import { isCitext, isInteger, isText, isType } from '../plan/types.js';
import { castSql, collateSql } from '../print/spell.js';
import type { Value } from '../print/value.js';
import { MAX_PIECE, MAX_REPEATS, MAX_TEXT } from './limits.js';
import { integerBetween } from './numbers.js';
import { patternSql } from './patterns.js';
import { pinnedSubject, regexCollation, trialOf } from './regex.js';
import { short } from './sizes.js';
import { printable } from './times.js';
import { isPlainScalar, type Rule, rulesFor, type Site, typeAt, where } from './tools.js';

const MAX_PATTERN = 500;

const grown = (value: Value, max: number): Value => (max > 4 * MAX_TEXT ? short({ ...value, max }) : { ...value, max });

const onText =
  (rule: (site: Site, text: Value) => Value | undefined): Rule =>
  (site) =>
    site.args.length > 0 && isText(typeAt(site, 0)) && !site.call.names ? rule(site, nth(site.args, 0)) : undefined;

const noLonger = (site: Site, args: readonly (Value | string)[]): Value => ({
  ...site.spell(args),
  max: nth(site.args, 0).max,
});

const concatenation: Rule = (site) => {
  if (!isText(site.call.type) || !site.call.args.every((arg) => isPlainScalar(arg.type))) return undefined;
  const parts = site.args.map((arg, position) => {
    const type = typeAt(site, position);
    if (isText(type) || isCitext(type)) return short(arg);
    if (isType(type, 'numeric', 'bytea', 'bit', 'varbit'))
      return { ...where(arg, (x) => `octet_length(${x}::text) <= ${MAX_TEXT}`), max: MAX_TEXT };
    return { ...printable(arg, type, site.types), max: MAX_PIECE };
  });
  const separators = site.name === 'concat_ws' ? nth(parts, 0).max * parts.length : 0;
  return grown(
    site.spell(parts),
    parts.reduce((length, { max }) => length + max, separators),
  );
};

/** Other specifiers, and too few arguments, are errors. Each argument is used once at most, as in `concat`. */
const format: Rule = (site) => {
  const pattern = nth(site.call.args, 0);
  if (pattern.kind !== 'literal') return undefined;
  const specifiers = pattern.text?.match(/%[^]?/g)?.filter((specifier) => specifier !== '%%') ?? [];
  const isPlain = specifiers.every((specifier) => specifier === '%s') && specifiers.length < site.args.length;
  return isPlain ? concatenation(site) : undefined;
};

const ENDS_IN_ESCAPE = patternSql(String.raw`(^|[^\\])(\\\\)*\\$`);

/** A pattern that ends in an escape is an error, but only for text that matches up to there. */
const like = onText((site, text) => {
  const pattern = nth(site.call.args, 1);
  if (pattern.kind === 'literal' && isText(pattern.type) && !pattern.text?.endsWith('\\'))
    return site.spell([text, short(nth(site.args, 1))]);
  const isSound = (each: string): string => `${each} !~ ${ENDS_IN_ESCAPE} AND octet_length(${each}) <= ${MAX_TEXT}`;
  if (!site.call.operator?.quantifier && !isConstant(pattern))
    return site.spell([text, where(nth(site.args, 1), isSound)]);
  site.requireThat(1, eachElement(site, isSound), 'must not end with an escape character');
  return site.spell(site.args);
});

function eachElement(site: Site, condition: (element: string) => string): string {
  return site.call.operator?.quantifier
    ? `NOT EXISTS (SELECT FROM unnest(?) p WHERE NOT (${condition('p')}))`
    : condition('?');
}

/** Back-references and lookarounds, which can make matching very slow. A question mark is escaped, being the placeholder. */
const BACKTRACKS = patternSql(String.raw`\\[1-9]|[(]\u003f<{0,1}[=!]`);

/** Gives the arguments, with the subject under the collation in which the pattern was tried. */
function requireRegex(site: Site, subject: Value): Value[] {
  const isLinear = (pattern: string): string =>
    `length(${pattern}) <= ${MAX_PATTERN} AND ${pattern} !~ ${BACKTRACKS} AND ${pattern} IS NOT NULL`;
  site.requireThat(
    1,
    eachElement(site, isLinear),
    `must be at most ${MAX_PATTERN} characters long, with no back-reference or lookaround`,
  );
  // Other flags change the syntax, which the pattern's cost is read from.
  const flags = site.call.args.findIndex(
    ({ type }, position) => isText(type) && position > (site.name === 'regexp_replace' ? 2 : 1),
  );
  if (flags >= 0)
    site.requireThat(flags, `? ~ '^[cgimnpstw]*$'`, 'may hold only the flags c, g, i, m, n, p, s, t and w');
  const { call, types } = site;
  const blank = plain(typeAt(site, 0));
  const sample = collateSql(castSql("''", blank), regexCollation(call), types.catalog);
  site.requireTrial(site.args.map((_, position) => position).slice(1), (checked) =>
    trialOf(checked, { ...blank, kind: 'template', parts: [sample], args: [] }),
  );
  return site.args.with(0, { ...subject, sql: pinnedSubject(call, subject.sql, types) });
}

const regexTest = onText((site, text) => site.spell(requireRegex(site, text)));

/** Finding where a match lies takes time in the square of the text's length. */
const regexSearch = onText((site, text) => {
  const args = requireRegex(site, short(text));
  return isText(site.call.type) ? { ...site.spell(args), max: nth(args, 0).max } : site.spell(args);
});

/** So does a search for one long text in another. */
const sought = (site: Site): Value => short(nth(site.args, 1), 2 * MAX_TEXT);

const substring = onText((site, text) => {
  if (!isInteger(typeAt(site, 1))) return site.args.length === 2 ? regexSearch(site) : undefined;
  const length = site.args[2];
  return noLonger(site, [text, nth(site.args, 1), ...(length ? [integerBetween(length, 0, 2 ** 31 - 2)] : [])]);
});

export const TEXT_RULES: Record<string, Rule> = {
  ...rulesFor(
    'length char_length character_length octet_length starts_with ^@',
    onText((site) => site.spell(site.args)),
  ),
  ...rulesFor(
    'left right reverse',
    onText((site) => noLonger(site, site.args)),
  ),
  ...rulesFor(
    'btrim ltrim rtrim',
    onText((site, text) => noLonger(site, [text, ...site.args.slice(1).map((set) => short(set))])),
  ),
  ...rulesFor(
    'lower upper initcap',
    onText((site, text) => ({ ...site.spell([text]), max: 3 * text.max })),
  ),
  ...rulesFor('substr substring', substring),
  ...rulesFor('|| concat concat_ws', concatenation),
  ...rulesFor('~~ !~~ ~~* !~~*', like),
  ...rulesFor('~ !~ ~* !~* regexp_like', regexTest),
  ...rulesFor('regexp_count regexp_substr regexp_match regexp_split_to_array', regexSearch),
  ...rulesFor(
    'strpos position',
    onText((site, text) => site.spell([text, sought(site)])),
  ),
  ...rulesFor(
    'lpad rpad',
    onText((site, text) => {
      const fill = site.args.slice(2).map((piece) => short(piece));
      return {
        ...site.spell([text, integerBetween(nth(site.args, 1), -1e9, MAX_REPEATS), ...fill]),
        max: 4 * MAX_REPEATS,
      };
    }),
  ),
  ascii: onText((site, text) => {
    // In other encodings, a character of several bytes is an error.
    const isUnicode = site.types.catalog.serverEncoding === 'UTF8';
    return site.spell([isUnicode ? text : where(text, (each) => `octet_length(left(${each}, 1)) <= 1`)]);
  }),
  format,
  md5: onText((site) => ({ ...site.spell(site.args), max: 32 })),
  split_part: onText((site, text) => noLonger(site, [text, sought(site), `NULLIF(${nth(site.args, 2).sql}, 0)`])),
  translate: onText((site, text) =>
    grown(site.spell([short(text), ...site.args.slice(1).map((set) => short(set, 1000))]), 4 * MAX_TEXT),
  ),
  repeat: onText((site, text) =>
    grown(
      site.spell([short(text, MAX_PIECE), integerBetween(nth(site.args, 1), -1e9, MAX_REPEATS)]),
      MAX_REPEATS * MAX_PIECE,
    ),
  ),
  replace: onText((site, text) => {
    const [source, piece] = [short(text), short(nth(site.args, 2), MAX_PIECE)];
    return grown(site.spell([source, sought(site), piece]), source.max * Math.max(1, piece.max));
  }),
  regexp_replace: onText((site, text) => {
    const args = requireRegex(site, short(text));
    return grown(site.spell(args.with(2, short(nth(site.args, 2), MAX_PIECE))), Infinity);
  }),
  string_to_array: onText((site, text) => site.spell([short(text), sought(site), ...site.args.slice(2)])),
};
