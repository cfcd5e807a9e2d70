import type pg from 'pg';
import type { Catalog } from '../../src/catalog/model.js';
import { bindRequestOf } from '../../src/engine/vetting.js';
import { compile } from '../../src/rewriter/compile.js';
import type { Binding, Program, Stage } from '../../src/rewriter/stages/model.js';
import { parseStatements } from '../../src/sql/parse.js';

export function programOf(sql: string, catalog: Catalog, opaque = false): Program {
  const select = (parseStatements(sql)[0]!.node as { SelectStmt: object }).SelectStmt;
  const session = { schemas: ['pg_catalog', 'public'], role: 'pacsql_admin' } as never;
  return compile(bindRequestOf({ select, parameterTypes: [], catalog, session }), {
    mode: 'pac',
    exact: false,
    opaque,
  });
}

/** A stage's SQL with its constants written in, to run on a connection of the test's own. */
export function withConstants(
  sql: string,
  { bindings }: Stage,
  { constants }: Program,
  released?: (binding: Extract<Binding, { stage: number }>) => string,
): string {
  return sql.replace(/\$(\d+)(?=::)/g, (_, number) => {
    const binding = bindings[Number(number) - 1]!;
    if ('secret' in binding) return '7';
    if ('constant' in binding) return `(${constants[binding.constant]!.sql})`;
    if (!released) throw new Error('the stage reads an earlier one');
    return released(binding);
  });
}

/** The rows that a query's last stage measures. */
export function sourceOf(sql: string, catalog: Catalog) {
  const program = programOf(sql, catalog);
  const stage = program.stages.at(-1)!;
  return { ...stage.measurement, source: withConstants(stage.measurement.source, stage, program) };
}

/** Each row's bytes, which no setting changes, in sorted order. */
export const imagesSql = (source: string, condition = 'true') =>
  `SELECT encode(record_send(measured), 'hex') AS image FROM (${source}) measured WHERE ${condition} ORDER BY 1`;

export async function imagesOf(client: pg.Client, source: string, condition?: string): Promise<string[]> {
  return (await client.query(imagesSql(source, condition))).rows.map(({ image }) => image);
}
