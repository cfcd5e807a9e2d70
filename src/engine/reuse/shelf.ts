/** Finds the views and stored answers that a session may read for nothing. */
import { LRUCache } from 'lru-cache';
import type pg from 'pg';
import type { Catalog } from '../../catalog/model.js';
import type { Ledger } from '../../ledger/ledger.js';
import { call } from '../../ledger/routines.js';
import type { Labels } from '../../ledger/stored.js';
import type { Finding, ReleasedRows } from '../../measure/model.js';
import { nth } from '../../rewriter/plan/build.js';
import { memoized } from '../../rewriter/plan/traverse.js';
import type { Program } from '../../rewriter/stages/model.js';
import type { SessionState } from '../../settings/model.js';
import type { Oid } from '../../sql/values.js';
import { restrictedAmong } from '../grants.js';
import { unpackRows, type Width, widthOf } from '../released.js';
import type { Names } from './labels.js';
import { type Asking, serve, type Served, type Store, type StoredStage, whyNot } from './match.js';
import { decodeRows, policyOver, type ViewContent, type ViewLabels } from './view-format.js';

interface AnswerLabels {
  readonly policyVersion: string;
  /** The key of the rights under which it was asked. */
  readonly rights?: string;
  /** Those that its statement read, which may be more than a later question names. */
  readonly tables?: readonly Oid[];
  readonly stages: readonly (StoredStage & Width)[];
}

/** What stays the same for as long as a build lasts. */
interface Built {
  readonly asOf: string;
  readonly labels: ViewLabels;
}

interface ListedView {
  readonly name: string;
  readonly build: string;
  readonly ageSeconds: number;
  readonly isExpired: boolean;
  readonly sources: readonly Oid[];
  /** Null for a build that is known. */
  readonly built: Built | null;
}

const MOST_CACHED_CELLS = 2_000_000;
const MOST_CACHED_BUILDS = 2000;

const cellsIn = (rows: ReleasedRows): number => 100 + rows.length * (2 + (rows[0]?.cells.length ?? 0));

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

const scopesAsked = ({ cubes }: Program, names: Names): string[] => [
  ...new Set(cubes.stages.flatMap((cube) => (cube ? names.of(cube.source) : []))),
];

/** What the ledger keeps beside an answer. */
export function labelsOf(
  program: Program,
  stages: readonly StoredStage[],
  { policyVersion, rights }: Catalog,
  role: string,
): Labels {
  const content: AnswerLabels = {
    policyVersion,
    rights: rights.keyOf(role),
    tables: program.cubes.tables,
    stages: stages.map((stage, index) => ({ ...stage, ...widthOf(nth(program.stages, index)) })),
  };
  return { scopes: scopesOf(stages), content };
}

export class Shelf {
  /** A store's rows, by its build or its answer, and what has been made of them. Who may read them is asked each time. */
  private readonly cache = new LRUCache<string, readonly ReleasedRows[]>({
    maxSize: MOST_CACHED_CELLS,
    sizeCalculation: (stages) => stages.reduce((size, rows) => size + cellsIn(rows), 100),
  });
  /** For each list of scopes, the builds that were last found. */
  private readonly builds = new LRUCache<string, ReadonlyMap<string, Built>>({
    maxSize: MOST_CACHED_BUILDS,
    sizeCalculation: ({ size }) => size + 1,
  });
  private readonly policies = memoized<Catalog, Map<string, string>>(() => new Map());
  /** Those that views alone served last time. Views come first, so while they do, no answer need be looked for. */
  private readonly servedByViews = new WeakSet<Program>();

  constructor(
    private readonly pool: pg.Pool,
    private readonly ledger: Pick<Ledger, 'storedFor' | 'readStored'>,
  ) {}

  /** Tries views by name, then answers by age, so that the choice among them stays the same. */
  async serve(asking: Asking, session: SessionState, catalog: Catalog): Promise<Served[] | undefined> {
    const { program, names } = asking;
    const scopes = scopesAsked(program, names);
    const [views, listed] = await Promise.all([
      this.views(session, catalog, scopes),
      this.servedByViews.has(program) ? undefined : this.answers(session, catalog, scopes),
    ]);
    const served =
      (listed ? undefined : await serve(asking, views)) ??
      (await serve(asking, [...views, ...(listed ?? (await this.answers(session, catalog, scopes)))]));
    if (served?.every(({ store }) => store.view)) this.servedByViews.add(program);
    else this.servedByViews.delete(program);
    return served;
  }

  /** For EXPLAIN: a line for each view on the query's private tables that the role may read, but for those that `served`. */
  async describeUnused(
    asking: Omit<Asking, 'names'> & { readonly names: Names | undefined },
    session: SessionState,
    catalog: Catalog,
    served: readonly Served[] = [],
  ): Promise<string[]> {
    const { program, names, settings } = asking;
    const reasonFor = async (store: Store): Promise<string> => {
      if (settings.privacy_answer_ttl === 0) return 'privacy_answer_ttl is 0';
      if (store.stages.length === 0) return 'its tables or their policy have changed since it was built';
      if (!names) return 'the query has too many constants';
      return (await whyNot({ ...asking, names }, store)) ?? 'it could answer, but other figures come first';
    };
    const tables = program.cubes.tables.filter((table) => catalog.relations.get(table)?.exposure.kind === 'private');
    const used = new Set(served.map(({ store }) => store.view?.name));
    const lines: string[] = [];
    for (const store of await this.views(session, catalog, names ? scopesAsked(program, names) : [], tables)) {
      const { name } = store.view!;
      if (!used.has(name)) lines.push(`The view ${name} is not used: ${await reasonFor(store)}`);
    }
    return lines;
  }

  /** Those with one of the scopes, or with all the tables. One that was built under another policy has no stages. */
  private async views(
    { role }: SessionState,
    catalog: Catalog,
    scopes: readonly string[],
    tables?: readonly Oid[],
  ): Promise<Store[]> {
    const known = this.builds.get(scopes.join()) ?? new Map<string, Built>();
    const request = { role, scopes, tables, known: [...known.keys()] };
    const { result } = await call<ListedView[]>(this.pool, 'list_views', request);
    const found = new Map(result.map(({ build, built }) => [build, built ?? known.get(build)!]));
    this.builds.set(scopes.join(), found);
    return result.map(({ name, build, ageSeconds, isExpired, sources }) => {
      const { asOf, labels } = found.get(build)!;
      const stages = this.policyOver(sources, catalog) === labels.policy ? labels.stages : [];
      const contents = this.contents(build, async () => {
        const { result: content } = await call<ViewContent | null>(this.pool, 'read_view', { build });
        return content?.stages.map(decodeRows);
      });
      return { stages, ageSeconds, view: { name, asOf, rho: labels.rho, isExpired }, ...contents };
    });
  }

  private policyOver(sources: readonly Oid[], catalog: Catalog): string {
    const [known, key] = [this.policies(catalog), sources.join()];
    if (!known.has(key)) known.set(key, policyOver(sources, catalog));
    return known.get(key)!;
  }

  /** A total's error bar tells how many cells were added up, and those may be by a column that the role may not use. */
  private async answers(session: SessionState, catalog: Catalog, scopes: readonly string[]): Promise<Store[]> {
    return (await this.ledger.storedFor(session, scopes)).flatMap(({ id, ageSeconds, content }) => {
      const { policyVersion, rights, tables, stages } = content as AnswerLabels;
      const contents = this.contents(id, async () => {
        const packed = await this.ledger.readStored(session, id);
        return packed && unpackRows(packed, stages);
      });
      const mayUseAll = tables !== undefined && !restrictedAmong(tables, session.role, catalog);
      const mayUse = mayUseAll || rights === catalog.rights.keyOf(session.role);
      return mayUse && policyVersion === catalog.policyVersion ? [{ stages, ageSeconds, ...contents }] : [];
    });
  }

  private contents(id: string, read: Store['load']): Pick<Store, 'load' | 'made'> {
    const { cache } = this;
    let loading: ReturnType<Store['load']> | undefined;
    return {
      async load() {
        const stages = cache.get(id) ?? (await (loading ??= read()));
        if (stages) cache.set(id, stages);
        return stages;
      },
      made: { get: (key) => cache.get(`${id} ${key}`), set: (key, rows) => void cache.set(`${id} ${key}`, rows) },
    };
  }
}
