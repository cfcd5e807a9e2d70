import { LRUCache } from 'lru-cache';
import { rounded, type Estimate } from '../mechanisms/trees/estimate.js';
import type { Gate } from '../mechanisms/trees/gate.js';
import { MAX_REGION_TUPLES, Oracle, TooManyRegions } from '../mechanisms/trees/oracle.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { domainOf } from './domains/domain.js';
import type { Domain, TreeView } from './domains/model.js';
import { RELEASE_FORMAT, type Content, type ReleaseDocument } from './model.js';
import { tooLarge } from './refusals.js';

export interface OpenedTree {
  readonly name: string;
  readonly columns: readonly string[];
  readonly domain: Domain;
  readonly view: TreeView;
}

/** A release in memory, ready for questions. */
export class OpenedRelease {
  readonly trees: readonly OpenedTree[];
  private readonly oracle: Oracle;

  constructor({ trees, summary }: Content) {
    this.oracle = new Oracle(summary);
    this.trees = trees.map((tree, index) => {
      const domain = domainOf(tree, index);
      return { name: tree.name, columns: tree.columns, domain, view: domain.view(this.oracle.marginals[index]!) };
    });
  }

  estimate(gate: Gate): Estimate {
    try {
      return this.oracle.count(gate);
    } catch (error) {
      if (!(error instanceof TooManyRegions)) throw error;
      throw tooLarge(`the conditions combine in over ${MAX_REGION_TUPLES} ways`, 'Split the question into several.');
    }
  }

  /** In whole units. */
  count(gate: Gate): Estimate {
    return rounded(this.estimate(gate));
  }
}

const MAX_OPEN_RELEASES = 16;

/** A build never changes, so what is kept under its identifier is never stale. */
export class ReleaseCache {
  private readonly opened = new LRUCache<string, OpenedRelease>({ max: MAX_OPEN_RELEASES });

  /** The caller has checked that its user may read the release. */
  async open(build: string, load: () => Promise<ReleaseDocument>): Promise<OpenedRelease> {
    const known = this.opened.get(build);
    if (known) return known;
    const document = await load();
    if (document.version > RELEASE_FORMAT) {
      throw new Refusal(`private release ${document.name} has format version ${document.version}`, {
        sqlstate: SqlState.objectNotInPrerequisiteState,
        hint: 'Upgrade pacsql.',
      });
    }
    const release = new OpenedRelease(document.content);
    this.opened.set(document.build, release);
    return release;
  }
}
