/** Decides from their text whether some conditions split the rows, by trying every case that they can tell apart. */
import type { Term } from '../../rewriter/cubes/model.js';
import { boundOf } from './calendar.js';
import type { Names } from './labels.js';

/** No row meets two of the conditions. In a `whole` split, a row meets none only because of a NULL that none tests for. */
export type Split = 'whole' | 'disjoint';

type Value = number | string | boolean | null;
type Case = ReadonlyMap<string, Value>;
type Test = (values: Case) => boolean | null;

const MOST_CASES = 4096;
const DAY_MS = 86_400_000;
/** No text in Postgres holds a zero byte. */
const OTHER_TEXT = '\0';

const COMPARISONS: Readonly<Record<string, (a: Value & {}, b: Value & {}) => boolean>> = {
  '=': (a, b) => a === b,
  '<>': (a, b) => a !== b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

/** The constants that `value` is compared with, and a value in each gap between them. */
function casesAround(value: Term, limit: Term, operator: string): { limits: Value[]; cases: Value[] } | undefined {
  const texts = limit.constant?.literals;
  const { name, isEnum } = value.type;
  if (!texts) return undefined;
  if (isEnum || name === 'text') {
    return ['=', '<>'].includes(operator) ? { limits: [...texts], cases: [...texts, OTHER_TEXT] } : undefined;
  }
  const isDate = name === 'date' && /^_?date$/.test(limit.type.name);
  const isWhole = isDate || /^int[248]$/.test(name);
  const pattern = isDate ? /^\d{4}-\d\d-\d\d$/ : /^-?\d{1,9}(\.\d{1,4})?$/;
  if (!(isWhole || name === 'numeric' || name === 'float8') || !texts.every((text) => pattern.test(text)))
    return undefined;
  const limits = texts.map((text) => (isDate ? Date.parse(text) / DAY_MS : Number(text)));
  const step = isWhole ? 1 : 1e-5;
  return { limits, cases: limits.flatMap((each) => [each - step, each, each + step]) };
}

export function splitBy(conditions: readonly Term[], names: Names): Split | undefined {
  const variables = new Map<string, Set<Value>>();
  const variable = (term: Term, cases: readonly Value[]): ((values: Case) => Value) => {
    const name = names.of(term);
    variables.set(name, new Set([null, ...(variables.get(name) ?? []), ...cases]));
    return (values) => values.get(name) ?? null;
  };
  const nullTests: Term[] = [];

  const testOf = (term: Term): Test => {
    const { name = '', args } = term;
    if (name === 'and' || name === 'or') {
      const [tests, decisive] = [args.map(testOf), name === 'or'];
      return (values) => {
        const results = tests.map((test) => test(values));
        return results.includes(decisive) ? decisive : results.includes(null) ? null : !decisive;
      };
    }
    if (name === 'not') {
      const test = testOf(args[0]!);
      return (values) => (test(values) === null ? null : !test(values));
    }
    if (name === 'is null' || name === 'is not null') {
      nullTests.push(args[0]!);
      const read = variable(args[0]!, []);
      return (values) => (read(values) === null) === (name === 'is null');
    }
    const isList = name === '= ANY' || name === '<> ALL';
    const bound = isList ? { value: args[0]!, operator: name.split(' ')[0]!, limit: args[1]! } : boundOf(term);
    const known = bound && casesAround(bound.value, bound.limit, bound.operator);
    if (!known) return variable(term, [true, false]) as Test;
    const read = variable(bound.value, known.cases);
    return (values) => {
      const value = read(values);
      const holds = (limit: Value): boolean => COMPARISONS[bound.operator]!(value!, limit!);
      return value === null ? null : name === '<> ALL' ? known.limits.every(holds) : known.limits.some(holds);
    };
  };
  const tests = conditions.map(testOf);
  for (const term of nullTests) if (variables.get(names.of(term))?.size === 1) variable(term, [true]);

  let cases: Case[] = [new Map()];
  for (const [name, values] of variables) {
    if (cases.length * values.size > MOST_CASES) return undefined;
    cases = cases.flatMap((start) => [...values].map((value) => new Map(start).set(name, value)));
  }
  const met = cases.map((values) => tests.filter((test) => test(values)).length);
  if (met.some((count) => count > 1)) return undefined;
  // A value that is tested for NULL is expected to be NULL at times.
  const tested = new Set(nullTests.map(names.of));
  const hasStrayNull = (values: Case): boolean =>
    [...values].some(([name, value]) => value === null && !tested.has(name));
  return cases.every((values, index) => met[index] === 1 || hasStrayNull(values)) ? 'whole' : 'disjoint';
}
