import type pg from 'pg';
import type { Catalog, Relation } from '../../src/catalog/model.js';
import { MAX_ROW_COST } from '../../src/engine/row-cost.js';
import type { RowCost } from '../../src/rewriter/work/walk.js';
import { Refusal } from '../../src/sql/refusal.js';
import { programOf, withConstants } from './compiled.js';

/** Puts queries through every check that comes before private rows, on a connection of the test's own. */
export class Admission {
  private readonly answers = new Map<string, Promise<string | null | undefined>>();
  private readonly allColumns = new Map<Relation, Relation['columns']>();

  /** Compiling takes time for each column of the `wide` tables, so those that a query does not name are hidden. */
  constructor(
    private readonly client: pg.Client,
    private readonly catalog: Catalog,
    wide: readonly string[] = [],
  ) {
    for (const table of wide.map((name) => catalog.relationsByName.get(name)![0]!))
      this.allColumns.set(table, table.columns);
  }

  showColumnsOf(sql: string): void {
    for (const [table, all] of this.allColumns)
      Object.assign(table, { columns: all.filter(({ name }) => name === 'id' || sql.includes(name)) });
  }

  /** The SQL that the proxy would run on private rows, and its modelled cost; undefined if it would be refused. */
  async of(sql: string, opaque = false): Promise<{ source: string; cost: RowCost } | undefined> {
    this.showColumnsOf(sql);
    try {
      const program = programOf(sql, this.catalog, opaque);
      const { constants } = program;
      for (const { sql: check, maxBytes, otherwise } of constants) {
        const value = check.replace(/evaluated\.c(\d+)/g, (_, position) => `(${constants[Number(position)]!.sql})`);
        const answer = await this.answerTo(
          maxBytes ? `octet_length(record_send(ROW(${value}))) - 12 <= ${maxBytes}` : value,
        );
        if (answer === undefined || (answer === 'false' && (otherwise ?? maxBytes))) return undefined;
      }
      const stage = program.stages[0]!;
      const sizes = [];
      for (const question of stage.work.questions) {
        const answer = await this.answerTo(withConstants(question, stage, program));
        if (answer === undefined) return undefined;
        sizes.push(answer ?? '');
      }
      const cost = await stage.work.cost(sizes);
      const isCheap = cost.perRow <= MAX_ROW_COST && cost.once <= 50 * MAX_ROW_COST;
      return isCheap ? { source: withConstants(stage.measurement.source, stage, program), cost } : undefined;
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  /** Undefined if it fails. */
  private answerTo(sql: string) {
    const ask = () =>
      this.client.query(`SELECT (${sql})::text AS answer`).then(
        ({ rows }) => rows[0].answer,
        () => undefined,
      );
    if (!this.answers.has(sql)) this.answers.set(sql, ask());
    return this.answers.get(sql)!;
  }
}
