import { LRUCache } from 'lru-cache';
import type { Relation } from '../catalog/model.js';
import { rounded, type Estimate } from '../mechanisms/trees/estimate.js';
import type { Gate } from '../mechanisms/trees/gate.js';
import { MAX_REGION_TUPLES, Oracle, TooManyRegions } from '../mechanisms/trees/oracle.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, textParameter, TypeOid, type SqlRunner } from '../sql/values.js';
import { domainOf } from './domains/domain.js';
import type { Domain, TreeView } from './domains/model.js';
import { RELEASE_FORMAT, type Content, type ReleaseDocument } from './model.js';
import { noSuchColumn, tooLarge } from './refusals.js';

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

  treeOf(column: string): OpenedTree {
    const tree = this.trees.find(({ columns }) => columns.includes(column));
    if (tree) return tree;
    throw noSuchColumn(column, 'the release', 'Its table was altered after the release was built.');
  }

  cannotAnswer(what: string, location?: number): Refusal {
    return new Refusal(`the private release cannot answer ${what}`, {
      sqlstate: SqlState.featureNotSupported,
      detail: 'It holds counts for the nodes of its declared trees only.',
      hint: `These work, with AND, OR and NOT between conditions: ${this.trees.map(({ domain }) => domain.forms).join('; ')}.`,
      location,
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

  /** For one question, where the bounds hold for all at once. */
  stderr(gate: Gate): number {
    // Refuses a question that combines in too many ways.
    this.estimate(gate);
    return this.oracle.stderr(gate);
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

  /** Asks as the client, so that Postgres checks its right to the release and shows it its own uncommitted refresh. */
  async openFor({ oid }: Relation, client: SqlRunner): Promise<OpenedRelease> {
    const ask = async (what: 'build' | 'document'): Promise<string> => {
      const parameters = [textParameter(TypeOid.oid, String(oid))];
      return String((await allRows(client, { sql: `SELECT pacsql.release_${what}($1)`, parameters }))[0]![0]);
    };
    return this.open(await ask('build'), async () => JSON.parse(await ask('document')) as ReleaseDocument);
  }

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
