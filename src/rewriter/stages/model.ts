import type { Type } from '../../catalog/model.js';
import type { Measurement } from '../../measure/model.js';
import type { Oid } from '../../sql/values.js';
import type { Cubes } from '../cubes/model.js';
import type { Constant } from '../guard/constants.js';
import type { CellPart } from '../plan/nodes.js';
import type { FanOut } from '../privacy/growth.js';
import type { Work } from '../work/work.js';

/** One column of what a stage released, as an array. */
export type ReleasedColumn = { readonly stage: number } & (
  { readonly key: number } | { readonly cell: number; readonly part: CellPart }
);

/** What one placeholder stands for. A secret is a fresh random int8. */
export type Binding = { readonly constant: number; readonly type: Oid } | ReleasedColumn | { readonly secret: true };

export interface StageTable {
  readonly oid: Oid;
  /** Qualified and quoted. */
  readonly name: string;
  /** Absent for a public table. */
  readonly owner?: { readonly columns: readonly string[] } & (
    | { readonly kind: 'key'; readonly unique: boolean }
    /** `sharedBy` are the parent's columns, if several of its rows may point at one here. */
    | {
        readonly kind: 'link';
        readonly parent: Oid;
        readonly unitTable: Oid;
        readonly sharedBy?: readonly string[] | undefined;
      }
  );
}

/** What the padding must know of a stage, and cannot see in the shape of its plan. */
export interface Extent {
  /** Those that it reads, and those between them and their unit's. */
  readonly tables: readonly StageTable[];
  /** It has a set operation, so a broad answer does not show that every part had rows. */
  readonly hasArms: boolean;
  /** The rows of its longest VALUES list. */
  readonly longestValues: number;
  /** The most rows of a pass's result that one unit changes, if that is fewer than its own rows. */
  readonly mostSent?: number | undefined;
  /** Public rows are matched on values that the query makes up, and could make to have one hash. */
  readonly madeUpKeys: boolean;
  /** Two private tables could be joined through a public one, or on part of a key, before a third ties them. */
  readonly mayCrossUnits: boolean;
  /** An outer join or a subquery matches private rows on more than their keys and links, which may be NULL. */
  readonly hasChosenKeys: boolean;
}

export interface Stage {
  readonly measurement: Measurement;
  /** For $1 onward, in the measurement and in `fanOuts`. They refer to earlier stages only. */
  readonly bindings: readonly Binding[];
  /** Each frequency is a SELECT of one int8, over public and released rows. */
  readonly fanOuts: readonly FanOut<string>[];
  /** They unpack every released key that it reads, so that no private row is the first to meet a bad one. */
  readonly keyTrials?: readonly string[] | undefined;
  readonly work: Work;
  readonly extent: Extent;
}

/** A private query, ready to run: evaluate the constants, measure each stage in turn, then finish. */
export interface Program {
  readonly parameterTypes: readonly Type[];
  /** Yields the result columns and no rows. */
  readonly shape: string;
  readonly constants: readonly Constant[];
  readonly stages: readonly Stage[];
  /** Its placeholders are the client's own, then `bindings`. */
  readonly finish: { readonly sql: string; readonly bindings: readonly Binding[] };
  /** What the analyst should know of how the query is answered. */
  readonly notices: readonly string[];
  /** What the stages measure, for answering them from figures that were released before. */
  readonly cubes: Cubes<Binding>;
  /** For each stage, what EXPLAIN says of it. */
  readonly notes: readonly {
    readonly unitPaths: readonly string[];
    readonly cellNames: readonly string[];
    readonly isSummarised: boolean;
  }[];
}
