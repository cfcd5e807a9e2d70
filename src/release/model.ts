import type { Privacy } from '../mechanisms/trees/budget.js';
import type { Estimate } from '../mechanisms/trees/estimate.js';
import type { Summary } from '../mechanisms/trees/summary.js';
import type { QualifiedName } from '../sql/cursor.js';

/** The layout of `Description` and `Content`. Later versions of pacsql must go on reading it. */
export const RELEASE_FORMAT = 1;

interface Named {
  readonly name: string;
  readonly columns: readonly string[];
}

export type LabelTree = Named &
  (
    | { readonly kind: 'hierarchy' }
    | { readonly kind: 'path' | 'ltree'; readonly delimiter: string; readonly height: number }
  );

export type InetTree = Named & { readonly kind: 'inet'; readonly ipv4Bits: number; readonly ipv6Bits: number };

/** Values are counted in ticks: days, seconds, or the last of `digits` decimal places. */
export type RangeTree = Named & {
  readonly kind: 'range';
  readonly scale: 'number' | 'date' | 'timestamp' | 'timestamptz';
  readonly digits: number;
  /** The column has no values between ticks. Only learned rules use it. */
  readonly exact?: boolean;
  readonly first: number;
  readonly step: number;
  readonly cells: number;
};

/** Nodes in preorder. Node 0 stands above the table's own roots, and holds the ids that the table lacks. */
export type ParentTree = Named & {
  readonly kind: 'parent';
  readonly ids: readonly string[];
  readonly parents: readonly number[];
};

/** A tree with everything that it needs from the database looked up. All of it is public. */
export type Tree = LabelTree | InetTree | RangeTree | ParentTree;

export type RangeDeclaration = Named & {
  readonly kind: 'range';
  readonly low: string;
  readonly high: string;
  readonly step?: string;
};

export type ParentDeclaration = Named & {
  readonly kind: 'parent';
  readonly table: QualifiedName;
  readonly id: string;
  readonly parent: string;
};

export type TreeForm = LabelTree | InetTree | RangeDeclaration | ParentDeclaration;

/** A tree as the DBA wrote it. */
export type Declaration = TreeForm & { readonly text: string };

/** Which of a unit's rows stands for it. */
export type RowChoice =
  | { readonly kind: 'random'; readonly text: string }
  | { readonly kind: 'first'; readonly text: string; readonly keys: readonly { sql: string; order: string }[] };

/** All that a build needs besides its source. */
export interface Recipe {
  readonly trees: readonly Declaration[];
  readonly pick?: RowChoice;
  readonly privacy: Privacy;
}

export interface Description extends Privacy {
  readonly source: string;
  readonly unit: string;
  readonly pick: string | null;
  readonly units: number;
  /** Built under a `privacy_seed`, so its noise can be predicted, or cancelled against another such build. */
  readonly seeded: boolean;
  readonly trees: readonly (Named & {
    readonly kind: Tree['kind'];
    readonly definition: string;
    readonly plan: 'levels' | 'order';
    readonly balanced: string | null;
  })[];
  readonly cover: readonly (Estimate & { readonly tree: string; readonly predicate: string })[];
  readonly recipe: Recipe;
}

export interface Content {
  readonly trees: readonly Tree[];
  readonly summary: Summary;
}

/** What `SHOW PRIVATE RELEASE ... JSON` returns. */
export interface ReleaseDocument {
  readonly format: 'pacsql-release';
  readonly version: number;
  readonly name: string;
  readonly build: string;
  readonly builtAt: string;
  readonly builtBy: string;
  readonly description: Description;
  readonly content: Content;
}
