/** Restates a query's filters and keys over the keys of stored groups. Each must have one value throughout a group. */
import { HOLE, type Term, type TermType } from '../../rewriter/cubes/model.js';
import { quoteLiteral } from '../../sql/quote.js';
import { TypeOid } from '../../sql/values.js';
import { apply, boundOf, earliest, fitsIn, type Grain, GRAINS, isMoment, latest, periodShown } from './calendar.js';
import type { KeyLabel, Names } from './labels.js';

type Carrier = Pick<TermType, 'oid' | 'array' | 'cast'> & Partial<Pick<TermType, 'isEnum'>>;

const MOMENTS: Readonly<Record<string, Carrier>> = {
  date: { oid: TypeOid.date, array: 1182, cast: '::pg_catalog.date' },
  timestamp: { oid: TypeOid.timestamp, array: 1115, cast: '::pg_catalog.timestamp' },
  timestamptz: { oid: TypeOid.timestamptz, array: 1185, cast: '::pg_catalog.timestamptz' },
};

/** These give the same for 1.0 as for 1.00, so it does not matter which spelling stands for a group. */
const IGNORES_SPELLING = /^((=|<>|[<>]=?)( ANY| ALL)?|is (not )?null|is distinct from)$/;
/** AT TIME ZONE would take other names, such as CET, for abbreviations of a fixed offset. */
const PLAIN_ZONE = /^UTC$|^[A-Za-z]+\//;
const LONGEST_SQL = 100_000;

const TEXTS = /^(text|varchar|bpchar)$/;
const PARTIAL = /^(\^|ln|log(10)?|sqrt|pow(er)?|exp|a(sin|cos)|to_(date|number|timestamp)|make_.*)$/;

/** On private rows these give NULL where they would fail, but over stored keys they would fail the query. */
function mayFail({ name = '', args: [first, second], type }: Term): boolean {
  if (name === 'cast')
    return /^jsonb?$/.test(first!.type.name) || (TEXTS.test(first!.type.name) && !TEXTS.test(type.name));
  if (/^([/%]|mod|div)$/.test(name)) return !Number(second?.constant?.literals?.[0]);
  return PARTIAL.test(name);
}

export class Derivation {
  /** The stored keys that the SQL reads, by position. The one at position n is `stored.kn`. */
  readonly used = new Map<number, Carrier>();
  /** The SQL is right only if these are true for every stored group. */
  readonly provisos: string[] = [];

  constructor(
    private readonly keys: readonly KeyLabel[],
    private readonly names: Names,
  ) {}

  /** Undefined if the term could differ between two rows of one stored group. */
  sqlOf(term: Term, ignoresSpelling = true): string | undefined {
    if (term.constant) return term.sql;
    const position = this.keys.findIndex(({ name }) => name === this.names.of(term));
    if (position >= 0 && (ignoresSpelling || term.type.hasOneSpelling)) return this.key(position, term.type);
    if (mayFail(term)) return undefined;
    const grain = this.names.calendar(term)?.grain;
    return (
      (grain && this.period(term, grain)) ??
      fill(term, (arg) => this.sqlOf(arg, IGNORES_SPELLING.test(term.name ?? ''))) ??
      this.field(term) ??
      this.range(term)
    );
  }

  /** SQL that is true if `filter` holds for no row whose period, by the key at `position`, is `from` or later. */
  excludes(filter: Term, position: number, from: string): string | undefined {
    const bound = boundOf(filter);
    if (!bound || !['<', '<=', '='].includes(bound.operator) || !isMoment(bound.limit)) return undefined;
    const [own, key] = [this.names.calendar(bound.value), this.keys[position]?.calendar];
    if (!own || !key?.grain || own.base !== key.base || !fitsIn(own.grain, key.grain)) return undefined;
    const first = earliest(`${quoteLiteral(from)}::pg_catalog.timestamp`, own.type);
    return apply(first, bound.operator === '<' ? '>=' : '>', bound.limit.sql ?? '');
  }

  private key(position: number, type: Carrier): string {
    this.used.set(position, type);
    return `stored.k${position}`;
  }

  /** The finest stored key that reads the same date as `moment` does, and the local midnight that it begins with. */
  private dayOf(moment: Term, fits: (grain: Grain) => boolean): { start: string; grain: Grain } | undefined {
    const base = this.names.calendar(moment)?.base;
    for (const grain of GRAINS.filter(fits)) {
      const position = this.keys.findIndex(
        ({ calendar }) => calendar && calendar.base === base && (calendar.grain ?? 'day') === grain,
      );
      const { type, zone } = this.keys[position]?.calendar ?? {};
      const isLocal = type !== 'timestamptz' || zone === this.names.zone;
      if (!type || !zone || !(isLocal || PLAIN_ZONE.test(zone))) continue;
      const key = this.key(position, MOMENTS[type]!);
      const local = isLocal ? key : `pg_catalog.timezone(${quoteLiteral(zone)}, ${key})`;
      return { start: `${local}::pg_catalog.date::pg_catalog.timestamp`, grain };
    }
    return undefined;
  }

  /** The start of the period that `moment` falls in, in its own type. */
  private period(moment: Term, grain: Grain): string | undefined {
    const day = this.dayOf(moment, (stored) => fitsIn(stored, grain));
    return day && `pg_catalog.date_trunc('${grain}', ${day.start})::pg_catalog.${moment.type.name}`;
  }

  /** A year, a month's name or the like is the same for a moment as for the start of its period. */
  private field(term: Term): string | undefined {
    const shown = periodShown(term);
    const own = shown && this.names.calendar(shown.moment);
    if (!own || !fitsIn(own.grain, shown.grain)) return undefined;
    return fill(term, (arg) => (arg === shown.moment ? this.period(arg, shown.grain) : arg.constant && arg.sql));
  }

  /** An inequality holds for all of a period or for none of it, provided that it is the same at both ends. */
  private range(term: Term): string | undefined {
    const bound = boundOf(term);
    const isOrdering = bound && /^[<>]=?$/.test(bound.operator) && isMoment(bound.limit);
    const moment = isOrdering ? bound.value : /^is (not )?null$/.test(term.name ?? '') ? term.args[0] : undefined;
    const own = moment && this.names.calendar(moment);
    const day = own && this.dayOf(moment, (stored) => fitsIn(own.grain, stored));
    if (!day) return undefined;
    const [first, last] = [earliest(day.start, own.type), latest(day.start, day.grain, own.type)].map((end) =>
      fill(term, (arg) => (arg === moment ? end : arg.sql)),
    );
    this.provisos.push(`(${first} IS TRUE AND ${last} IS TRUE OR ${first} IS NOT TRUE AND ${last} IS NOT TRUE)`);
    return first;
  }
}

/** Undefined if the term has no SQL, or one of its arguments has none. */
export function fill({ sql, args }: Term, sqlOf: (arg: Term) => string | undefined): string | undefined {
  const [opening, ...rest] = sql?.split(HOLE) ?? [];
  let filled = opening;
  for (const [index, part] of rest.entries()) {
    const arg = sqlOf(args[index]!);
    if (arg === undefined || arg.length > LONGEST_SQL) return undefined;
    filled += arg + part;
  }
  return filled;
}
