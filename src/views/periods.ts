/** APPEND BY: which key of each stage is the period, and which periods are closed. */
import { apply, type Grain, nextPeriod } from '../engine/reuse/calendar.js';
import { type Names, termsIn } from '../engine/reuse/labels.js';
import type { StoredStage } from '../engine/reuse/match.js';
import type { Hidden } from '../engine/reuse/regroup.js';
import type { ReleasedRows } from '../measure/model.js';
import { unsupported } from '../release/refusals.js';
import type { TermType } from '../rewriter/cubes/model.js';
import { nth } from '../rewriter/plan/build.js';
import type { Program, Stage } from '../rewriter/stages/model.js';
import { arrayParameter } from '../sql/arrays.js';
import { quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, type Parameter, type SqlRunner } from '../sql/values.js';

/**
 * Weighs what this build hides, and what earlier ones hid in the periods that they closed, by their numbers of rows.
 * What was hidden in an open or a missing period has been measured again, so it is not carried on.
 */
export function hiddenAfterRefresh(
  stage: StoredStage,
  earlier: StoredStage | undefined,
  rows: { readonly kept: number; readonly fresh: number; readonly closed: number },
): { all: Hidden; closed: Hidden } {
  const before = earlier?.closed?.hidden ?? earlier;
  const mixed = (added: number, now: Hidden | undefined): Hidden => {
    const mean = (share: keyof Hidden): number =>
      (rows.kept * (before?.[share] ?? 0) + added * (now?.[share] ?? 0)) / Math.max(1, rows.kept + added);
    return { hiddenShare: mean('hiddenShare'), unseenShare: mean('unseenShare') };
  };
  // With no other key, a period that is shown hides nothing.
  const closed = stage.label?.keys.length === 1 ? { hiddenShare: 0 } : mixed(rows.closed, stage);
  return { all: mixed(Math.max(1, rows.fresh), stage), closed };
}

export class Periods {
  /** For each stage. */
  readonly positions: readonly number[];
  private readonly grain: Grain;
  private readonly type: TermType;

  constructor(
    private readonly column: string,
    { cubes }: Program,
    names: Names | undefined,
  ) {
    const keys = cubes.fields.find(({ name }) => name === column)?.keys;
    if (!keys) throw new Refusal(`the query has no column "${column}"`, { sqlstate: SqlState.undefinedColumn });
    const refusal = (hint: string): Refusal => unsupported(`cannot append by "${column}"`, hint);
    const described = cubes.stages.flatMap((cube) => (cube?.isReusable ? [cube] : []));
    if (!names || described.length < cubes.stages.length) {
      throw refusal('Leave out APPEND BY, or simplify the query so that no aggregation rests on another.');
    }
    const [key] = keys;
    const grain = key && names.calendar(key)?.grain;
    if (!grain || keys.some((other) => names.of(other) !== names.of(key))) {
      throw refusal(
        'It must be a key of the GROUP BY, and a date or a date_trunc to day, week, month, quarter or year.',
      );
    }
    this.positions = described.map((cube) => cube.keys.findIndex((other) => names.of(other) === names.of(key)));
    if (this.positions.includes(-1)) throw refusal('Every aggregation of private rows must group by it.');
    if (described.some((cube) => [...termsIn(cube)].some(({ constant }) => constant?.followsClock))) {
      throw refusal('Closed periods never change, so the query must not read the clock.');
    }
    this.grain = grain;
    this.type = key.type;
  }

  /** Periods go by their keys' bytes, in base64. */
  of(stage: number, { key }: ReleasedRows[number]): string | undefined {
    return key[nth(this.positions, stage)]?.toString('base64');
  }

  list(periods: readonly string[]): Parameter {
    return arrayParameter(
      this.type,
      periods.map((period) => Buffer.from(period, 'base64')),
    );
  }

  /** A condition on the view's table. The parameter is a `list` of the closed periods. */
  isOpen(parameter: number, column = quoteName(this.column)): string {
    return `(${column} IS NULL OR ${column} OPERATOR(pg_catalog.<>) ALL ($${parameter}))`;
  }

  /** The stage, without the rows of the periods that are listed in that constant. */
  openPart(stage: Stage, index: number, constant: number): Stage {
    const { measurement, bindings } = stage;
    const { column } = nth(measurement.keys, nth(this.positions, index));
    const open = (sql: string): string =>
      `SELECT * FROM (${sql}) periods WHERE ${this.isOpen(bindings.length + 1, column)}`;
    const { source, publicKeys } = measurement;
    return {
      ...stage,
      bindings: [...bindings, { constant, type: this.type.array }],
      measurement: { ...measurement, source: open(source), publicKeys: publicKeys && open(publicKeys) },
    };
  }

  /**
   * A period closes a day after its end, which waits for a nightly load, or at its end if a later one is shown.
   * `until` is the day after the last closed one.
   */
  async close(stages: readonly ReleasedRows[], client: SqlRunner): Promise<{ periods: Set<string>; until?: string }> {
    const shown = new Set(stages.flatMap((rows, stage) => rows.flatMap((row) => this.of(stage, row) ?? [])));
    const end = nextPeriod('period::pg_catalog.date::pg_catalog.timestamp', this.grain);
    const closing = `CASE WHEN ${apply('period', '<', 'latest')} THEN ${end} ELSE ${nextPeriod(end, 'day')} END`;
    const sql = `
      SELECT period, pg_catalog.to_char(${end}, 'YYYY-MM-DD')
      FROM (SELECT period, pg_catalog.max(period) OVER () AS latest FROM pg_catalog.unnest($1) period
        WHERE ${apply('period', '<', `'20000-01-01'`)} AND pg_catalog.isfinite(period)) shown
      WHERE ${apply(closing, '<=', 'pacsql.local_time()')} ORDER BY period`;
    const closed = await allRows(client, { sql, parameters: [this.list([...shown])] });
    return {
      periods: new Set(closed.map(([period]) => period!.toString('base64'))),
      until: closed.at(-1)?.[1]?.toString(),
    };
  }
}
