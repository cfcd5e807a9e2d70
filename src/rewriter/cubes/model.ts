/** What a stage measures, as plain data that is the same however the query was written. */
import type { Oid } from '../../sql/values.js';

/** Stands for an argument in a term's SQL. No statement holds a zero byte. */
export const HOLE = '\0';

/** A value of each row. Two terms are equal on every row if their heads, arguments and constants' values are. */
export interface Term {
  /** Made of names and never of oids, so that it outlasts a restore. */
  readonly head: string;
  readonly args: readonly Term[];
  /** Of a built-in function, operator or form, or `cast`. */
  readonly name?: string;
  readonly type: TermType;
  /** The settings of the session that its value depends on. */
  readonly reads?: 'zone' | 'locale';
  /** For the client's connection, with holes for its first arguments. Absent if only private rows can give it. */
  readonly sql?: string;
  /** As it is spelled beside private rows, where no value makes it fail. A number stands for that argument. */
  readonly guarded?: readonly (string | number)[];
  /** It looks up a table's rows, or an earlier stage's. */
  readonly readsTables?: boolean;
  readonly constant?: {
    readonly followsClock: boolean;
    /** It is written out, so its SQL may be run again. */
    readonly isLiteral: boolean;
    /** If its value is as written: its text, or that of each element of an ARRAY[]. */
    readonly literals?: readonly string[];
  };
  /** For a table's row, or a column of it. With `by`, it is the row in which those columns equal the arguments. */
  readonly place?: { readonly table: string; readonly by?: readonly string[]; readonly column?: string };
}

export interface TermType {
  /** Bare if it is built in. */
  readonly name: string;
  readonly oid: Oid;
  readonly array: Oid;
  /** Follows a value, to give it this type and collation. */
  readonly cast: string;
  readonly isEnum: boolean;
  readonly hasOneSpelling: boolean;
}

export interface CubeCell {
  readonly term: Term;
  /** The cell of several groups together is the sum of theirs. */
  readonly addsUp: boolean;
  /** For an average or a ratio: what is divided, and by what. */
  readonly quotient?: readonly [above: CubeCell, below: CubeCell];
  /** For an average: the count of the rows that it is over, with those where its value is NULL. */
  readonly rows?: Term;
  /** For a count or sum with a FILTER. */
  readonly part?: { readonly of: Term; readonly where: Term };
}

/** The rows of `source` that pass the filters, grouped by the keys. */
export interface Cube<Binding = unknown> {
  /** Its arguments are relations, and its rows are all their combinations. A table joined on its key is not one. */
  readonly source: Term;
  readonly filters: readonly Term[];
  readonly keys: readonly Term[];
  /** One for each aggregate of the measurement. */
  readonly cells: readonly CubeCell[];
  /** FROM items over earlier stages' results, which the rows are also combined with. */
  readonly joined: readonly string[];
  /** For the placeholders in its guarded SQL, which runs with only `pg_catalog` on the search path. */
  readonly bindings: readonly Binding[];
  /** Its cells follow from the above alone: they rest on no earlier stage, and no group was left out as unwanted. */
  readonly isReusable: boolean;
}

export interface Cubes<Binding> {
  /** Undefined for a stage that cannot be described. */
  readonly stages: readonly (Cube<Binding> | undefined)[];
  /** For each column of the result, the keys whose values it shows unchanged. Empty if it can show anything else. */
  readonly fields: readonly { readonly name: string; readonly keys: readonly Term[] }[];
  /** Every table that the statement reads. */
  readonly tables: readonly Oid[];
  /** The finish step reads some of them. */
  readonly finishesOnTables?: boolean;
}
