import type { SelectStmt } from '@pgsql/types';
import type { Catalog } from '../catalog/model.js';
import type { Program } from '../rewriter/stages/model.js';
import type { SessionState } from '../settings/model.js';
import type { Oid, Parameter, SqlRunner, Statement } from '../sql/values.js';

export interface QueryRequest {
  readonly select: SelectStmt;
  /** The text that the tree's locations point into. */
  readonly text: string;
  /** As the client declared them; 0 or absent where it did not. */
  readonly parameterTypes: readonly Oid[];
  readonly catalog: Catalog;
  readonly session: SessionState;
  /** Stands in for `compileRequest`, so that the caller can have a heavy statement compiled elsewhere. */
  readonly compiler?: (request: QueryRequest) => Program;
  /** Told how large the statement has grown as it is bound. It may throw. */
  readonly onGrowth?: (selects: number, parts: number) => void;
}

export interface Execution {
  /** The client's values, typed as in `PreparedQuery.parameterTypes`. */
  readonly parameters: readonly Parameter[];
  /** The client's own upstream connection, inside whatever transaction it has open. */
  readonly client: SqlRunner;
  readonly signal: AbortSignal;
}

export interface Answer {
  /** To be run on the client's own connection, where it reads nothing private. */
  readonly finish: Statement;
  readonly notices: readonly string[];
}

/** A SELECT that reads something private. It holds for the catalog and session it was prepared with. */
export interface PreparedQuery {
  readonly parameterTypes: readonly Oid[];
  /** Yields the query's result columns and no rows, and takes no parameters. */
  readonly shape: string;
  run(execution: Execution): Promise<Answer>;
  /** `utility` compares private and exact answers, and is for admins. */
  explain(execution: Execution, options: { readonly utility: boolean }): Promise<Answer>;
}

export interface QueryEngine {
  /** Reads no rows and charges nothing. Throws a Refusal for a query that cannot be answered. */
  prepare(request: QueryRequest): PreparedQuery;
}
