/** Writes, for one aggregation of a logged query, the parts of a view that could answer it and others like it. */
import { displayName } from '../catalog/names.js';
import { boundOf, fitsIn, type Grain, periodShown, readingOf } from '../engine/reuse/calendar.js';
import { rollsUp } from '../engine/reuse/roll-up.js';
import { type Cube, HOLE, type Term } from '../rewriter/cubes/model.js';
import { dropOutsideQuotes, tokensOf } from '../sql/printed.js';

export interface Item {
  readonly sql: string;
  /** A name for its column. */
  readonly name: string;
}

export interface Need {
  readonly table: string;
  /** By the table that they join. */
  readonly joins: ReadonlyMap<string, string>;
  readonly where: readonly string[];
  /** `isPeriod` marks a period of the main table's own rows. */
  readonly keys: readonly (Item & { readonly isPeriod: boolean })[];
  readonly cells: readonly Item[];
}

class Unwritable extends Error {}

/** An expression that is named and used twice is written out twice. */
const LONGEST_SQL = 100_000;

const QUALIFIERS =
  /OPERATOR\("pg_catalog"\.([^)]+)\)|(?<=::)pg_catalog\.(?!char\b)|pg_catalog\.(?=(?:count|sum|avg|min|max|lower|upper)\()/;

const bareName = (table: string): string => tokensOf(table).at(-1)!;

function columnIn(term: Term): string | undefined {
  return term.place?.column ?? term.args.map(columnIn).find((name) => name !== undefined);
}

/** Undefined unless its source is one table, with others joined on their keys. */
export function needOf(cube: Cube): Need | undefined {
  const [root, another] = cube.source.args;
  if (!root?.place || another) return undefined;
  try {
    return new Draft(root.place.table, cube).need;
  } catch (error) {
    if (error instanceof Unwritable) return undefined;
    throw error;
  }
}

class Draft {
  private readonly joins = new Map<string, string>();
  private readonly where: string[] = [];
  private readonly keys = new Map<string, Item>();
  private readonly periods = new Map<string, { base: Term; grain: Grain }>();

  constructor(
    private readonly table: string,
    private readonly cube: Cube,
  ) {}

  get need(): Need {
    const { table, cube, joins, where } = this;
    for (const key of cube.keys) this.addKey(key);
    for (const filter of cube.filters) this.addFilter(filter);
    const periods = [...this.periods].map(([sql, { base, grain }]) => ({
      sql: grain === 'day' && base.type.name === 'date' ? sql : `date_trunc('${grain}', ${sql})::date`,
      name: base.place?.by ? `${columnIn(base)}_${grain}` : grain,
      isPeriod: base.place !== undefined && !base.place.by,
    }));
    const keys = [...periods, ...[...this.keys.values()].map((key) => ({ ...key, isPeriod: false }))];
    const cells = cube.cells
      .flatMap((cell) => (cell.term.name === 'ratio' ? cell.quotient! : [cell]))
      .map(({ term }) => ({ sql: this.write(term), name: [term.name, columnIn(term) ?? []].flat().join('_') }));
    return { table, joins, where: where.sort(), keys, cells };
  }

  private addKey(term: Term): void {
    const shown = periodShown(term);
    const { base, grain = shown?.grain } = readingOf(shown?.moment ?? term) ?? {};
    if (base && grain) return this.addPeriod(base, shown && fitsIn(grain, shown.grain) ? shown.grain : grain);
    const sql = this.write(term);
    this.keys.set(sql, { sql, name: columnIn(term) ?? 'key' });
  }

  private addPeriod(base: Term, grain: Grain): void {
    const sql = this.write(base);
    const known = this.periods.get(sql)?.grain ?? grain;
    this.periods.set(sql, { base, grain: fitsIn(known, grain) ? known : fitsIn(grain, known) ? grain : 'day' });
  }

  /** A dashboard's filters vary, so what they test becomes a key. Any other condition stays as it is. */
  private addFilter(filter: Term): void {
    if (filter.place && filter.place.column === undefined) return void this.alias(filter, 'JOIN');
    const [first, second] = filter.args;
    const isList = filter.name === '= ANY' && second?.constant;
    const bound = boundOf(filter);
    const isToResults = this.cube.joined.length > 0 && filter.name === '=' && second?.sql?.startsWith('joined');
    const value = isList || isToResults ? first : bound?.value;
    const mayAdd = this.cube.cells.every(rollsUp);
    const { base, grain } = (value && readingOf(value)) ?? {};
    if (base) {
      const isMonthly =
        /^[<>]=?$/.test(bound?.operator ?? '') && /^\d{4}-\d\d-01\b/.test(bound?.limit.constant?.literals?.[0] ?? '');
      const needed = grain && grain !== 'day' ? grain : isMonthly ? 'month' : 'day';
      const known = this.periods.get(this.write(base))?.grain;
      if (mayAdd || (known && fitsIn(known, needed))) return this.addPeriod(base, needed);
    } else if (value) {
      const isPinned = bound?.operator === '=' || second?.constant?.literals?.length === 1;
      const isChoice = value.place && value.type.hasOneSpelling && (isList || isToResults || bound?.operator === '=');
      if (this.keys.has(this.write(value)) || (isChoice && (mayAdd || isPinned))) return this.addKey(value);
    }
    this.where.push(this.write(filter));
  }

  private write(term: Term): string {
    const { constant, place, sql } = term;
    if (place?.column !== undefined) {
      return `${place.by ? this.alias(term, 'LEFT JOIN') : bareName(this.table)}.${displayName(place.column)}`;
    }
    const isFixed = constant ? constant.isLiteral : term.args.length > 0 || term.name === 'count';
    if (!isFixed || sql === undefined || sql.includes('(SELECT')) throw new Unwritable();
    const written = dropOutsideQuotes(sql, QUALIFIERS)
      .split(HOLE)
      .reduce((before, part, index) => before + this.write(term.args[index - 1]!) + part);
    if (written.length > LONGEST_SQL) throw new Unwritable();
    return written;
  }

  private alias({ place, args }: Term, kind: string): string {
    const { table, by = [] } = place!;
    const alias = bareName(table);
    const on = by.map((column, index) => `${alias}.${displayName(column)} = ${this.write(args[index]!)}`);
    const join = `JOIN ${table} ON ${on.join(' AND ')}`;
    const known = this.joins.get(table);
    if (table === this.table || (known && !known.endsWith(join))) throw new Unwritable();
    if (!known || kind === 'JOIN') this.joins.set(table, kind === 'JOIN' ? join : `LEFT ${join}`);
    return alias;
  }
}
