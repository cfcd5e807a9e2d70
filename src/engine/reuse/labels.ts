/** Names for terms, which are equal across statements and sessions only if the terms are equal on every row. */
import { createHash } from 'node:crypto';
import type { Cube, Term } from '../../rewriter/cubes/model.js';
import { memoized } from '../../rewriter/plan/traverse.js';
import type { Program } from '../../rewriter/stages/model.js';
import type { SessionState } from '../../settings/model.js';
import { allRows, type Field, type Parameter } from '../../sql/values.js';
import type { Execution } from '../model.js';
import { boundOf, type Grain, isMoment, readingOf, withinDay } from './calendar.js';

/** Stored beside a stage's rows, to say what they are. */
export interface Label {
  readonly source: string;
  readonly filters: readonly FilterLabel[];
  readonly keys: readonly KeyLabel[];
  readonly cells: readonly string[];
}

export interface FilterLabel {
  readonly name: string;
  /** For a bound that follows the clock: what it bounds, its moment, and how far it may move and count as the same. */
  readonly sliding?: { readonly name: string; readonly moment: number; readonly leeway: number };
}

export interface KeyLabel {
  readonly name: string;
  /** For a date or a time. `zone` is the one that it was worked out in. */
  readonly calendar?: { readonly base: string; readonly grain?: Grain; readonly type: string; readonly zone: string };
}

/** A window that follows the clock counts as the same until it has moved by this share of its length. */
const DRIFT = 1 / 100;
/** With more, the statement is just measured. */
const MOST_CONSTANTS = 500;
const UTC = /^(Etc\/)?(UTC|UCT|GMT|Zulu|Universal)$/i;

export const digest = (...parts: readonly unknown[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('base64url').slice(0, 22);

export function termsIn({ source, filters, keys, cells }: Cube): Set<Term> {
  const parts = cells.flatMap((cell) => [cell, ...(cell.quotient ?? [])]);
  const terms = new Set([source, ...filters, ...keys, ...parts.map(({ term }) => term)]);
  for (const term of terms) for (const arg of term.args) terms.add(arg);
  return terms;
}

const secondsAt = (moment: string): string => `pg_catalog.date_part('epoch', ${moment}::pg_catalog.timestamptz)`;
const CLOCK = secondsAt('pg_catalog.now()');
/** A date may lie beyond the last timestamp. */
const epochOf = ({ sql = '', type }: Term): string =>
  type.name === 'date' ? `EXTRACT(epoch FROM ${sql})::pg_catalog.float8` : secondsAt(sql);

/** A number, a text or a boolean that is written out has the same value in every session. */
const IS_FIXED = /^(int[248]|numeric|float[48]|text|varchar|bpchar|bool)$/;

/** The constants of a program's cubes, and the values of those that are fixed, once they are known. */
const constantsOf = memoized(({ cubes }: Program) => ({
  constants: cubes.stages.flatMap((cube) => (cube ? [...termsIn(cube)] : [])).filter(({ constant }) => constant),
  fixed: new Map<string, Field>(),
}));

export class Names {
  readonly zone: string;

  private constructor(
    /** By their SQL. */
    private readonly values: ReadonlyMap<string, Field>,
    private readonly locale: SessionState['locale'],
  ) {
    const zone = locale.TimeZone ?? '';
    this.zone = UTC.test(zone) ? 'UTC' : zone;
  }

  /** Evaluates the cubes' constants on the client's connection. One that is measured with keeps its `evaluated` value. */
  static async for(
    program: Program,
    evaluated: readonly Field[],
    locale: SessionState['locale'],
    { client, parameters }: Pick<Execution, 'client' | 'parameters'>,
  ): Promise<Names | undefined> {
    const { constants, fixed } = constantsOf(program);
    const moments = constants.some(({ constant }) => constant?.followsClock)
      ? [CLOCK, ...constants.filter(isMoment).map(epochOf)]
      : [];
    const wanted = [...new Set([...constants.map(({ sql = '' }) => sql), ...moments])];
    if (wanted.length > MOST_CONSTANTS) return undefined;
    const values = new Map(fixed);
    program.constants.forEach(({ sql, maxBytes }, index) => maxBytes && values.set(sql, evaluated[index] ?? null));
    const missing = wanted.filter((sql) => !values.has(sql));
    if (missing.length === 0) return new Names(values, locale);
    const [row = []] = await allRows(client, { sql: `SELECT ${missing.join(', ')}`, parameters });
    missing.forEach((sql, index) => values.set(sql, row[index] ?? null));
    for (const { sql = '', constant, type } of constants) {
      if (constant?.isLiteral && IS_FIXED.test(type.name)) fixed.set(sql, values.get(sql) ?? null);
    }
    return new Names(values, locale);
  }

  readonly of: (term: Term) => string = memoized((term: Term): string => {
    const { head, args, reads, constant, sql = '' } = term;
    if (constant) return digest(head, this.values.get(sql)?.toString('hex'));
    const settings = reads === 'locale' ? Object.entries(this.locale).sort() : reads && this.zone;
    const operands = args.map(this.of);
    const commutes = term.name === '=' && args[0]?.type.name === args[1]?.type.name;
    return digest(head, settings, commutes ? operands.sort() : operands);
  });

  readonly label: (cube: Cube) => Label = memoized(({ source, filters, keys, cells }: Cube) => ({
    source: this.of(source),
    filters: filters.map((filter) => ({ name: this.of(filter), sliding: this.sliding(filter, filters) })),
    keys: keys.map((key) => ({ name: this.of(key), calendar: this.calendar(key, withinDay(key) ?? readingOf(key)) })),
    cells: cells.map(({ term }) => this.of(term)),
  }));

  valueOf({ sql = '', type }: Term): Parameter {
    return { type: type.oid, format: 'binary', value: this.values.get(sql) ?? null };
  }

  calendar(term: Term, reading = readingOf(term)): KeyLabel['calendar'] {
    const { base, grain } = reading ?? {};
    if (!base) return undefined;
    const { zone } = this;
    return { base: this.base(base, zone), grain, type: term.type.name, zone };
  }

  /** Names the dates that a moment has in a time zone. */
  base(moment: Term, zone: string): string {
    return digest(this.of(moment), moment.type.name === 'timestamptz' && zone);
  }

  /** Without an upper end, a window reaches to the present. Without a lower one, it holds all of the past. */
  private sliding(filter: Term, filters: readonly Term[]): FilterLabel['sliding'] {
    const bound = boundOf(filter);
    const [side] = bound?.operator.match(/^[<>](?!>)/) ?? [];
    if (!bound?.limit.constant?.followsClock || !side || !bound.limit.type.name.startsWith('timestamp'))
      return undefined;
    const seconds = (sql: string): number => this.values.get(sql)?.readDoubleBE() ?? NaN;
    const otherEnds = filters
      .flatMap((other) => boundOf(other) ?? [])
      .filter(({ value, operator }) => this.of(value) === this.of(bound.value) && /^[<>]=?$/.test(operator))
      .filter(({ operator }) => !operator.startsWith(side))
      .map(({ limit }) => seconds(epochOf(limit)));
    const ends = otherEnds.length > 0 ? otherEnds : [side === '>' ? seconds(CLOCK) : 0];
    const moment = seconds(epochOf(bound.limit));
    const leeway = DRIFT * Math.min(...ends.map((end) => Math.abs(end - moment)));
    const { sql = '' } = bound.limit;
    // Only the clock may have moved the bound: it must be written the same, and have no parameter.
    if (/\$\d/.test(sql)) return undefined;
    const name = digest(this.of(bound.value), filter.head, bound.operator, this.zone, sql);
    return Number.isFinite(leeway) ? { name, moment, leeway } : undefined;
  }
}

export function isSameFilter(
  { name, sliding: now }: FilterLabel,
  { name: applied, sliding: then }: FilterLabel,
): boolean {
  if (!now || now.name !== then?.name) return name === applied;
  return Math.abs(now.moment - then.moment) <= Math.min(now.leeway, then.leeway);
}
