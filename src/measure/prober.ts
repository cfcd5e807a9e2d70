import type { Parameter, Row, SqlRunner, Statement } from '../sql/values.js';
import type { Pacer } from '../wire/pacer.js';
import { startProbe, type ProbeSql, type ProbeOptions } from './probes/probe.js';

/** How to read a probe whose rows start with a shown group's position, and come in order of it. */
export interface GroupReader<Item, Rows> {
  empty(item: Item): Rows;
  add(rows: Rows, row: Row): void;
  /** Called for every item in order, those without rows too. */
  end(item: Item, rows: Rows): void;
}

/** A probe's SQL for people to read, with names for the parameters that it adds. */
export function describeProbe(options: ProbeOptions, print: ProbeSql): string {
  return print(startProbe(options, (name) => `$${name}`));
}

/** Prints and runs the probes of one pass. */
export class Prober {
  constructor(
    readonly options: ProbeOptions,
    readonly parameters: readonly Parameter[],
    readonly runner: SqlRunner,
    /** The same snapshot, for SQL that reads nothing private. */
    readonly publicRunner: SqlRunner,
    readonly pacer: Pacer,
  ) {}

  statement(print: ProbeSql): Statement {
    const parameters = [...this.parameters];
    return { sql: print(startProbe(this.options, (_, parameter) => `$${parameters.push(parameter)}`)), parameters };
  }

  async readGroups<Item, Rows>(
    items: readonly Item[],
    print: ProbeSql,
    reader: GroupReader<Item, Rows>,
  ): Promise<void> {
    if (items.length === 0) return;
    let current = 0;
    let rows: Rows | undefined;
    const advanceTo = (index: number): void => {
      for (; current < index; current++, rows = undefined) {
        const [item, read] = [items[current]!, rows];
        this.pacer.run(() => reader.end(item, read ?? reader.empty(item)));
      }
    };
    await this.runner.stream(this.statement(print), (row) => {
      advanceTo(row.int4(0) - 1);
      reader.add((rows ??= reader.empty(items[current]!)), row);
    });
    advanceTo(items.length);
    await this.pacer.drain();
  }
}
