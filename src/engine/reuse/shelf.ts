/** Finds the views and stored answers that a session may read for nothing. */
import { LRUCache } from 'lru-cache';
import type pg from 'pg';
import type { Catalog } from '../../catalog/model.js';
import type { Ledger } from '../../ledger/ledger.js';
import { call } from '../../ledger/routines.js';
import type { Labels } from '../../ledger/stored.js';
import type { Finding, ReleasedRows } from '../../measure/model.js';
import { nth } from '../../rewriter/plan/build.js';
import type { Program } from '../../rewriter/stages/model.js';
import type { SessionState } from '../../settings/model.js';
import type { Oid } from '../../sql/values.js';
import { unpackRows, type Width, widthOf } from '../released.js';
import type { Names } from './labels.js';
import type { Store, StoredStage } from './match.js';
import { decodeRows, policyOver, type ViewContent, type ViewLabels } from './view-format.js';

interface AnswerLabels {
  readonly policyVersion: string;
  readonly stages: readonly (StoredStage & Width)[];
}

interface ListedView {
  readonly name: string;
  readonly build: string;
  readonly asOf: string;
  readonly ageSeconds: number;
  readonly isExpired: boolean;
  readonly sources: readonly Oid[];
  readonly labels: ViewLabels;
}

const MOST_CACHED_CELLS = 2_000_000;

export function storedStages(
  { cubes }: Program,
  names: Names | undefined,
  findings: readonly Finding[],
): StoredStage[] {
  return findings.map(({ hiddenShare, unseenShare, threshold }, stage) => {
    const cube = cubes.stages[stage];
    return { label: cube?.isReusable && names ? names.label(cube) : null, hiddenShare, unseenShare, threshold };
  });
}

export const scopesOf = (stages: readonly StoredStage[]): string[] =>
  stages.flatMap(({ label }) => label?.source ?? []);

/** What the ledger keeps beside an answer. */
export function labelsOf(program: Program, stages: readonly StoredStage[], { policyVersion }: Catalog): Labels {
  const content: AnswerLabels = {
    policyVersion,
    stages: stages.map((stage, index) => ({ ...stage, ...widthOf(nth(program.stages, index)) })),
  };
  return { scopes: scopesOf(stages), content };
}

export class Shelf {
  /** By build or by answer. Whether a session may read one is asked each time. */
  private readonly cache = new LRUCache<string, readonly ReleasedRows[]>({
    maxSize: MOST_CACHED_CELLS,
    sizeCalculation: (stages) =>
      stages.reduce((size, rows) => size + rows.length * (2 + (rows[0]?.cells.length ?? 0)), 100),
  });

  constructor(
    private readonly pool: pg.Pool,
    private readonly ledger: Pick<Ledger, 'storedFor' | 'readStored'>,
  ) {}

  /** Views by name, then answers by age, so that the choice among them stays the same. */
  async storesFor(session: SessionState, catalog: Catalog, scopes: readonly string[]): Promise<Store[]> {
    return (await Promise.all([this.views(session, catalog, scopes), this.answers(session, catalog, scopes)])).flat();
  }

  private async views({ role }: SessionState, catalog: Catalog, scopes: readonly string[]): Promise<Store[]> {
    const { result } = await call<ListedView[]>(this.pool, 'list_views', { role, scopes });
    return result
      .filter(({ sources, labels }) => policyOver(sources, catalog) === labels.policy)
      .map(({ name, build, asOf, ageSeconds, isExpired, labels: { stages, rho } }) => ({
        stages,
        ageSeconds,
        view: { name, asOf, rho, isExpired },
        load: this.cached(build, async () => {
          const { result: content } = await call<ViewContent | null>(this.pool, 'read_view', { build });
          return content?.stages.map(decodeRows);
        }),
      }));
  }

  private async answers(session: SessionState, catalog: Catalog, scopes: readonly string[]): Promise<Store[]> {
    return (await this.ledger.storedFor(session, scopes)).flatMap(({ id, ageSeconds, content }) => {
      const { policyVersion, stages } = content as AnswerLabels;
      const load = this.cached(id, async () => {
        const packed = await this.ledger.readStored(session, id);
        return packed && unpackRows(packed, stages);
      });
      return policyVersion === catalog.policyVersion ? [{ stages, ageSeconds, load }] : [];
    });
  }

  private cached(key: string, read: Store['load']): Store['load'] {
    let loading: ReturnType<Store['load']> | undefined;
    return async () => {
      const stages = this.cache.get(key) ?? (await (loading ??= read()));
      if (stages) this.cache.set(key, stages);
      return stages;
    };
  }
}
