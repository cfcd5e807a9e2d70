/** Restates a query's filters and keys over the keys of stored groups. Each must have one value throughout a group. */
import type { Term, TermType } from '../../rewriter/cubes/model.js';
import { ordinaryOrInfinite } from '../../rewriter/guard/times.js';
import { quoteLiteral } from '../../sql/quote.js';
import { type Parameter, TypeOid } from '../../sql/values.js';
import { apply, type Bound, boundOf, earliest, fitsIn, type Grain, GRAINS } from './calendar.js';
import { isMoment, justBefore, keepsDate, latest, periodShown } from './calendar.js';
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

/** Its SQL is guarded as that over private rows is, so a stored key gives NULL wherever those rows would. */
export class Derivation {
  /** The stored keys that the SQL reads, by position. The one at position n is `stored.kn`. */
  readonly used = new Map<number, Carrier>();
  /** The SQL is right only if these are true for every stored group. */
  readonly provisos: string[] = [];
  readsTables = false;
  private readonly placeholders = new Map<string | undefined, string>();

  constructor(
    private readonly keys: readonly KeyLabel[],
    private readonly names: Names,
    /** Those of the cube, to which it adds the values of constants. */
    readonly parameters: Parameter[],
  ) {}

  /** Undefined if the term could differ between two rows of one stored group. */
  sqlOf(term: Term, ignoresSpelling = true): string | undefined {
    if (term.constant) return this.constant(term);
    const position = this.keys.findIndex(({ name }) => name === this.names.of(term));
    if (position >= 0 && (ignoresSpelling || term.type.hasOneSpelling)) return this.key(position, term.type);
    this.readsTables ||= term.readsTables === true;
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
    const bound = this.boundOn(filter, position);
    if (!bound || !['<', '<=', '='].includes(bound.operator)) return undefined;
    const first = earliest(`${quoteLiteral(from)}::pg_catalog.timestamp`, bound.type);
    return apply(first, bound.operator === '<' ? '>=' : '>', this.constant(bound.limit));
  }

  /** SQL that is true if the rows that pass the filters are all in one period of the key at `position`. */
  confines(filters: readonly Term[], position: number): string | undefined {
    const bounds = filters.flatMap((filter) => this.boundOn(filter, position) ?? []);
    const [from, to] = [/^(>=?|=)$/, /^(<=?|=)$/].map((side) => bounds.find(({ operator }) => side.test(operator)));
    if (!from || !to) return undefined;
    const [first, last] = [from, to].map(({ limit, type, operator, grain }) => {
      const given = ordinaryOrInfinite(this.constant(limit), limit.type.name);
      const moment = `${given}::pg_catalog.${type === 'date' ? 'timestamp' : type}`;
      const inside = operator === '<' ? justBefore(moment) : moment;
      return `pg_catalog.date_trunc('${grain}', ${inside}::pg_catalog.timestamp)`;
    });
    return apply(first!, '=', last!);
  }

  /** The filter, if it compares a constant moment with one that lies within the period of the key at `position`. */
  private boundOn(filter: Term, position: number): (Bound & { type: string; grain: Grain }) | undefined {
    const bound = boundOf(filter);
    const [own, key] = [bound && this.names.calendar(bound.value), this.keys[position]?.calendar];
    if (!bound || !own || !key?.grain || !isMoment(bound.limit)) return undefined;
    return own.base === key.base && fitsIn(own.grain, key.grain)
      ? { ...bound, type: own.type, grain: key.grain }
      : undefined;
  }

  /** What is computed may depend on the moment or the search path, so it is not computed again. */
  private constant(term: Term): string {
    const { constant, sql, type } = term;
    if (constant?.isLiteral) return sql!;
    if (!this.placeholders.has(sql)) {
      this.placeholders.set(sql, `($${this.parameters.push(this.names.valueOf(term))}${type.cast})`);
    }
    return this.placeholders.get(sql)!;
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
      const { type, zone, grain: own } = this.keys[position]?.calendar ?? {};
      const isLocal = type !== 'timestamptz' || zone === this.names.zone;
      if (!type || !zone || !(isLocal || PLAIN_ZONE.test(zone))) continue;
      const key = ordinaryOrInfinite(this.key(position, MOMENTS[type]!), type);
      if (type === 'timestamptz' && !own) this.provisos.push(keepsDate(key));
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
    return fill(term, (arg) =>
      arg === shown.moment ? this.period(arg, shown.grain) : arg.constant && this.constant(arg),
    );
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
      fill(term, (arg) => (arg === moment ? end : this.constant(arg))),
    );
    if (!first || !last) return undefined;
    this.provisos.push(`(${first} IS TRUE AND ${last} IS TRUE OR ${first} IS NOT TRUE AND ${last} IS NOT TRUE)`);
    return first;
  }
}

/** Undefined if the term has no guarded SQL, or one of its arguments has none. */
function fill({ guarded, args }: Term, sqlOf: (arg: Term) => string | undefined): string | undefined {
  if (!guarded) return undefined;
  const filled = new Map<number, string | undefined>();
  let sql = '';
  for (const part of guarded) {
    if (typeof part === 'number' && !filled.has(part)) filled.set(part, sqlOf(args[part]!));
    const text = typeof part === 'number' ? filled.get(part) : part;
    if (text === undefined || sql.length > LONGEST_SQL) return undefined;
    sql += text;
  }
  return sql;
}
