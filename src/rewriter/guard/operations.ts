import {
  collationOf,
  DEFAULT_COLLATION,
  literal,
  mergeCollations,
  MIXED_COLLATION,
  naturalCollation,
  nth,
  plain,
} from '../plan/build.js';
import type { Expr, ExprOf } from '../plan/nodes.js';
import { isConstant } from '../plan/traverse.js';
import {
  isBuiltIn,
  isCitext,
  isCitextJoin,
  isLoweredCitext,
  isNumber,
  isText,
  isType,
  type Types,
} from '../plan/types.js';
import { type Operation, spell } from '../print/spell.js';
import { oneOf, typedValue, type Value } from '../print/value.js';
import { guardCast } from './casts.js';
import type { Constants } from './constants.js';
import { CONTAINER_RULES, isComparable } from './containers.js';
import { NUMBER_RULES } from './numbers.js';
import { canonical } from './spelling.js';
import { SERIES_RULES } from './series.js';
import { boundedMembers, short, sized } from './sizes.js';
import { TEXT_RULES } from './texts.js';
import { TIME_RULES } from './times.js';
import { cannotGuard, isPlainScalar, type Site } from './tools.js';

const RULES = [NUMBER_RULES, TIME_RULES, TEXT_RULES, CONTAINER_RULES, SERIES_RULES];

/** Every function and operator name that some rule knows. */
export const GUARDED_NAMES: readonly string[] = [...new Set(RULES.flatMap((rules) => Object.keys(rules)))];

/** Operators that need no guard on their right operand, and so can take each element of an array there. */
const QUANTIFIABLE = /^(=|<>|[<>]=?|!?~~?\*?|<<=?|>>=?)$/;

const HINTS: ReadonlyMap<string, string> = new Map([
  ['format', 'Use a literal format with only %s and %% in it, or concat.'],
  ['to_number', "Use a literal format of 9, 0, S, G and D, or regexp_replace(x, '[^0-9.-]', '', 'g')::numeric."],
  ['generate_series', 'Use integers or timestamps, and a constant step.'],
  ['to_date', "Use a literal format such as 'DD Mon YYYY', or cast text that has the year first."],
  ['to_timestamp', "Use a literal format such as 'DD/MM/YYYY HH24:MI', or cast text that has the year first."],
]);

const IGNORES_CASE =
  'It ignores case, so apply the built-in one to lower(x::text), or pass a regular expression the flag i.';

/** Only IN and NOT IN are hashed; any other list is scanned for each row. */
const MAX_SCANNED_LIST = 1000;

/** These read a value of any size without copying it, or else bound what they take from it. */
const TAKES_ANY_SIZE =
  /^(=|<>|[<>]=?|!?~~|\^@|starts_with|(char_|character_|octet_)?length|md5|ascii|num_(non)?nulls|->>|#>>|\?|jsonb_typeof|cardinality|array_(length|lower|upper|ndims))$/;

function takesAnySize(expr: Operation, types: Types): boolean {
  // The rewriter's own SQL hashes, matches and labels keys, which must stay as they are.
  if (expr.kind === 'template') return true;
  const [first] = expr.args;
  if (!first || isType(first.type, 'json')) return expr.kind === 'form';
  if (expr.kind === 'call')
    return isLoweredCitext(expr) || TAKES_ANY_SIZE.test(expr.operator?.name ?? expr.routine.name);
  if (expr.kind === 'cast') return first.type === expr.type || types.cast(first.type, expr.type)?.method === 'b';
  return expr.kind !== 'form' || !/^(array|row|subscript|slice)$/.test(expr.form);
}

/** Spells one operation so that no value of its arguments can make it fail. */
export function guardOperation(expr: Operation, given: readonly Value[], constants: Constants, types: Types): Value {
  if (expr.kind !== 'collate') checkTypeCollations(expr, expr.args);
  const args = takesAnySize(expr, types)
    ? given
    : given.map((value, index) => sized(value, nth(expr.args, index).type));
  const asWritten = (values = args): Value =>
    typedValue(
      spell(
        expr,
        values.map(({ sql }) => sql),
      ),
      expr,
    );
  switch (expr.kind) {
    case 'literal':
    case 'template':
      return asWritten();
    case 'cast':
      // Its guard may match the text against a pattern.
      if (!isText(expr.type)) checkCollations(expr, expr.args, types);
      return guardCast(expr, nth(args, 0), types);
    case 'call':
      checkCollations(expr, expr.args, types);
      return guardCall(expr, args, constants, types);
    case 'collate':
      checkCollations(expr, [expr], types);
      return { ...nth(args, 0), sql: asWritten().sql };
    case 'form':
      break;
  }
  const unfit = (test: (arg: Expr) => boolean): void => {
    const arg = expr.args.find((each) => !test(each));
    if (arg) throw cannotGuard(`${expr.form.toUpperCase()} on ${arg.type.display}`, expr.location);
  };
  if (['greatest', 'least', 'nullif', 'is distinct from'].includes(expr.form))
    unfit((arg) => isComparable(arg.type, types));
  // These look their `=` up by name, and would find that of text.
  if (expr.form === 'nullif' || expr.form === 'is distinct from') unfit((arg) => !isCitext(arg.type));
  checkCollations(expr, expr.args, types);
  switch (expr.form) {
    case 'array':
    case 'row': {
      unfit((arg) => isPlainScalar(arg.type) && !isType(arg.type, 'bytea'));
      const members = boundedMembers(expr, args);
      return asWritten(
        expr.form === 'row' ? members.map((value, index) => canonical(value, nth(expr.args, index), types)) : members,
      );
    }
    case 'case':
      return oneOf(
        asWritten().sql,
        args.filter((_, index) => index % 2 === 1 || index === args.length - 1),
      );
    case 'coalesce':
    case 'greatest':
    case 'least':
      return oneOf(asWritten().sql, args);
    case 'slice':
    case 'nullif':
      return oneOf(asWritten().sql, args.slice(0, 1));
    default:
      return asWritten();
  }
}

/** Postgres reports an unusable collation only when it meets a row. */
export function checkCollations(at: { readonly location?: number }, args: readonly Expr[], types: Types): void {
  const collation = mergeCollations(args.map(collationOf));
  if (collation === MIXED_COLLATION || types.catalog.nondeterministicCollations.has(collation)) {
    const what = collation === MIXED_COLLATION ? 'a mix of two collations' : 'a nondeterministic collation';
    throw cannotGuard(what, at.location, 'Add COLLATE "C" to each column.');
  }
  checkTypeCollations(at, args);
}

/** The NULL that a guard puts in a value's place has the collation of its type. */
function checkTypeCollations(at: { readonly location?: number }, args: readonly Expr[]): void {
  const restyled = args.find((arg) => {
    const natural = naturalCollation(arg.type);
    return natural !== DEFAULT_COLLATION && natural !== collationOf(arg);
  });
  if (restyled) {
    const what = `a value of type ${restyled.type.display} in another collation than that type's`;
    throw cannotGuard(what, at.location, 'Use text instead.');
  }
}

function guardCall(call: ExprOf<'call'>, args: readonly Value[], constants: Constants, types: Types): Value {
  const name = call.operator?.name ?? call.routine.name;
  const site: Site = {
    call,
    name,
    args,
    types,
    spell: (values) =>
      typedValue(
        spell(
          call,
          values.map((value) => (typeof value === 'string' ? value : value.sql)),
        ),
        plain(call.type),
      ),
    requireThat: (position, condition, requirement) =>
      constants.requireThat(
        nth(call.args, position),
        condition,
        `on private rows, argument ${position + 1} of ${name} ${requirement}`,
      ),
    requireConstant: (...positions) => site.requireTrial(positions, (sampled) => sampled),
    requireTrial(positions, trial) {
      const varying = positions.find((position) => !isConstant(nth(call.args, position)));
      if (varying !== undefined) {
        throw cannotGuard(
          `${name} with argument ${varying + 1} taken from a row`,
          call.location,
          'Pass a constant or a parameter there.',
        );
      }
      const sampled = {
        ...call,
        args: call.args.map((arg, position) => (positions.includes(position) ? constants.checked(arg) : sampleOf(arg))),
      };
      constants.add({ sql: `(${constants.sqlOf(trial(sampled))} IS NULL)` });
    },
  };
  if (call.routine.schema === 'pacsql' && name === 'under') return site.spell(args.map((arg) => short(arg)));
  if (isCitextJoin(call)) return site.spell(args);
  const list = call.operator?.quantifier && nth(call.args, 1);
  if (list && isConstant(list) && name !== (call.operator?.quantifier === 'ANY' ? '=' : '<>')) {
    site.requireThat(
      1,
      `COALESCE(cardinality(?), 0) <= ${MAX_SCANNED_LIST}`,
      `must have at most ${MAX_SCANNED_LIST} elements`,
    );
  }
  const isKnown =
    isBuiltIn(call.routine) &&
    isBuiltIn(call.operator ?? call.routine) &&
    (!call.operator?.quantifier || QUANTIFIABLE.test(name));
  for (const rules of isKnown ? RULES : []) {
    const value = Object.hasOwn(rules, name) ? rules[name]?.(site) : undefined;
    const inMonths = /^(age|justify_days|justify_interval)$/.test(name) || args.some((arg) => arg.inMonths);
    if (value) return isType(call.type, 'interval') ? { ...value, inMonths } : value;
  }
  const shown = call.args.map((arg) => arg.type.display);
  const what = call.operator
    ? `operator ${shown.toSpliced(-1, 0, name).join(' ')}`
    : `function ${name}(${shown.join(', ')})`;
  throw cannotGuard(
    what,
    call.location,
    isKnown
      ? HINTS.get(name)
      : call.routine.extension === 'citext'
        ? IGNORES_CASE
        : 'Cast its arguments to built-in types, such as text.',
  );
}

function sampleOf({ type }: Expr): Expr {
  if (isNumber(type)) return literal(type, '1');
  return literal(type, isText(type) ? '' : isType(type, 'interval') ? '1 day' : '2001-02-03 04:05:06');
}
