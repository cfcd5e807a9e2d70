import { sum } from '../../mechanisms/sums.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { isShortList } from '../guard/constants.js';
import { regexCollation, trialOf } from '../guard/regex.js';
import { DEFAULT_COLLATION, extend, literal, newColumn, nth, ref, SINGLE_ROW } from '../plan/build.js';
import type { Expr, ExprOf, Plan } from '../plan/nodes.js';
import { identityOf, memoized } from '../plan/traverse.js';
import { isText } from '../plan/types.js';
import type { Ask } from './questions.js';
import { regexCost, type RegexCost, together } from './regex.js';
import { COPY, SCAN, STEP } from './rules.js';

/** Postgres keeps 32 compiled patterns. With more, a row could have each compiled afresh. */
export const MAX_PATTERNS = 24;
/** Microseconds to compile the longest pattern that a guard adds, to load a time zone, and to open a collation. */
const GUARD_PATTERN = 2000;
const ZONE = 150;
const COLLATION = 300;

/** The position of the argument that names a time zone. */
const ZONE_AT: ReadonlyMap<string, number> = new Map([
  ['timezone', 0],
  ['date_trunc', 2],
]);

/** What Postgres sets up at the first row that needs it. */
export class Setup {
  private readonly regexes = new Map<string, number>();
  private readonly loaded = new Map<string, number>();
  private hashing = 0;

  constructor(private readonly ask: Ask) {}

  total(guardPatterns: number): number {
    if (this.regexes.size + guardPatterns > MAX_PATTERNS) return Infinity;
    return GUARD_PATTERN * guardPatterns + sum([...this.regexes.values(), ...this.loaded.values()]) + this.hashing;
  }

  /** Notes a list of constants that is hashed. Gives the time to pass the items that were made to share a hash. */
  hash(list: Expr, bytes: number, items: number): number {
    const others = isShortList(list) ? 0 : Math.max(0, Number(this.ask('crowd', SINGLE_ROW, list)) - 1);
    const passing = others * (STEP + (SCAN * bytes) / Math.max(1, items));
    this.hashing += 20 * COPY * bytes + items * passing;
    return passing;
  }

  /** Notes the time zone or the collation that an operation names. */
  load(expr: Expr): void {
    if (expr.kind === 'collate' && !/^(C|POSIX|default)$/.test(expr.collation.name))
      this.loaded.set(`collation ${expr.collation.oid}`, COLLATION);
    const zone = expr.kind === 'call' ? expr.args[ZONE_AT.get(expr.routine.name) ?? -1] : undefined;
    if (zone && isText(zone.type)) this.loaded.set(identityOf(zone), ZONE);
  }

  /** Notes a call's patterns, and gives what they cost together. */
  regex(call: ExprOf<'call'>): RegexCost {
    const pattern = nth(call.args, 1);
    const texts =
      pattern.kind === 'literal' && isText(pattern.type)
        ? [pattern.text]
        : [JSON.parse(this.ask('json', SINGLE_ROW, pattern) || 'null') as unknown];
    const patterns = texts.flat(6).filter((text) => typeof text === 'string');
    const use = [call.routine.oid, regexCollation(call), ...call.args.slice(2).map(identityOf)].join();
    const costs = patterns.map(regexCost);
    const locates = !call.operator && call.routine.name !== 'regexp_like';
    if (locates && costs.some(({ backtracks }) => backtracks)) throw repeatedCapture(call);
    for (const [index, text] of patterns.entries()) this.regexes.set(`${use} ${text}`, nth(costs, index).compile);
    // Asking this has the connection compile the pattern whether or not a row will need it.
    this.ask('json', ...onNoText(call));
    return together(costs);
  }
}

const repeatedCapture = ({ routine, location }: ExprOf<'call'>): Refusal =>
  new Refusal(`on private rows, the pattern of ${routine.name} must not have a capturing group under * or {0,n}`, {
    sqlstate: SqlState.programLimitExceeded,
    detail: 'Finding such a group can take exponential time, and the delay would show that a row exists.',
    hint: 'Write (?:...)* in place of (...)*, or repeat the group with +.',
    location,
  });

const DEFAULT = { oid: DEFAULT_COLLATION, schema: 'pg_catalog', name: 'default' };

const onNoText = memoized((call: ExprOf<'call'>): readonly [Plan, Expr] => {
  const subject = nth(call.args, 0);
  const blank = newColumn('blank', subject);
  const column = newColumn('subject', subject, { collation: regexCollation(call) });
  const row: Plan = { kind: 'values', columns: [blank], rows: [[literal(subject.type, '')]] };
  // A column's default collation would yield to a pattern's.
  const collated: Expr =
    column.collation === DEFAULT_COLLATION
      ? { kind: 'collate', collation: DEFAULT, type: column.type, typmod: column.typmod, args: [ref(column)] }
      : ref(column);
  return [extend(row, [{ column, expr: ref(blank) }]), trialOf(call, collated)];
});
