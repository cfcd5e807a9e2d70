/** The bodies of the release API. Types only, so that the console can import them. */
import type { ErrorBody } from './model.js';

/** Whole numbers of units. The bounds of a release all hold at once with probability 95%. */
export interface Estimate {
  readonly count: number;
  readonly low: number;
  readonly high: number;
}

export interface Answer extends Estimate {
  /** For this one question. */
  readonly stderr: number;
}

export interface ReleaseListing {
  /** As written in SQL, with its schema. */
  readonly name: string;
  readonly source: string;
  readonly unit: string;
  readonly pick: string | null;
  readonly trees: readonly string[];
  readonly epsilon: number;
  readonly delta: number;
  readonly units: number;
  readonly seeded: boolean;
  readonly builtAt: string;
  readonly builtBy: string;
  readonly build: string;
}

export interface TreeDescription {
  readonly name: string;
  readonly kind: 'hierarchy' | 'path' | 'ltree' | 'range' | 'inet' | 'parent';
  readonly columns: readonly string[];
  readonly definition: string;
  readonly plan: 'levels' | 'order';
  /** A predicate certified to hold for a quarter to three quarters of the units. */
  readonly balanced: string | null;
}

export interface ReleaseDescription extends Omit<ReleaseListing, 'trees'> {
  readonly trees: readonly TreeDescription[];
}

export interface TreeNode extends Estimate {
  /** Holds until the release is refreshed. */
  readonly id: string;
  readonly label: string;
  readonly predicate: string;
  readonly hasChildren: boolean;
}

export interface TreePage {
  readonly node: TreeNode;
  readonly children: readonly TreeNode[];
}

export interface QuestionBatch {
  readonly questions: readonly { readonly where?: string }[];
}

export interface AnswerBatch {
  readonly answers: readonly (Answer | { readonly error: ErrorBody })[];
}
