/** Answers a statement from figures that were released before. It reads no private row, so it costs nothing. */
import type { Finding, ReleasedRows } from '../../measure/model.js';
import { rhoWithin } from '../../mechanisms/currency.js';
import type { Cube } from '../../rewriter/cubes/model.js';
import { nth } from '../../rewriter/plan/build.js';
import type { Program } from '../../rewriter/stages/model.js';
import { DEFAULT_SETTINGS } from '../../settings/definitions.js';
import type { Settings } from '../../settings/model.js';
import type { Field, Parameter } from '../../sql/values.js';
import type { Execution } from '../model.js';
import { parametersFor, type StageArrays, toArrays } from '../released.js';
import { digest, type Label, type Names } from './labels.js';
import { Miss } from './misses.js';
import { type Closed, type Hidden, type Regrouping, regrouping } from './regroup.js';
import { canMake, Recipes, rollUp, type Standard } from './roll-up.js';

/** One stage of a store. */
export interface StoredStage extends Hidden, Pick<Finding, 'threshold'> {
  /** Null if it can answer nothing. */
  readonly label: Label | null;
  readonly closed?: Closed;
}

/** A view, or a stored answer. */
export interface Store {
  readonly stages: readonly StoredStage[];
  readonly ageSeconds: number;
  /** `rho` is the price of one stage. Once it has expired, it answers only for its closed periods. */
  readonly view?: { readonly name: string; readonly asOf: string; readonly rho: number; readonly isExpired: boolean };
  /** Undefined if it has gone meanwhile. */
  load(): Promise<readonly ReleasedRows[] | undefined>;
  /** Keeps what a question got from it: one list of rows, or none. */
  readonly made?: {
    get(question: string): readonly ReleasedRows[] | undefined;
    set(question: string, rows: readonly ReleasedRows[]): void;
  };
}

export interface Asking extends Pick<Execution, 'client'> {
  readonly program: Program;
  readonly constants: readonly Field[];
  readonly names: Names;
  readonly settings: Settings;
}

export interface Served extends Pick<Finding, 'hiddenShare' | 'threshold'> {
  readonly store: Store;
  readonly rows: ReleasedRows;
  readonly arrays: StageArrays;
}

/** What a statement spends on its totals by default, and how much less PAC mode gets for that than DP does. */
const USUAL_RHO = 1 / 200;
const PAC_EFFICIENCY = 1 / 4;
/** Each try may be a round trip, so only this many stored stages are tried for one stage of the query. */
const MOST_TRIES = 8;

function standardFor(cube: Cube, { cells }: Label, { view }: Store, settings: Settings): Standard {
  const { privacy_mode: mode, pac_mi: mi, dp_epsilon: epsilon } = settings;
  const isPac = mode === 'pac';
  const fresh = isPac
    ? (USUAL_RHO * PAC_EFFICIENCY * mi) / DEFAULT_SETTINGS.pac_mi || Infinity
    : epsilon === null
      ? USUAL_RHO
      : rhoWithin(epsilon, settings.dp_delta / 2);
  // A price is shared among the cells. A stored answer was measured under the reader's own settings.
  const sharing = Math.min(1, (cube.cells.length + 1) / (cells.length + 1));
  return {
    isPac,
    accuracy: fresh === Infinity ? 0 : settings.privacy_accuracy,
    handicap: view ? Math.sqrt((view.rho * sharing) / fresh) : 1,
    isExact: !view && fresh === Infinity && settings.pac_clip_support === null,
  };
}

interface Candidate {
  readonly store: Store;
  readonly stage: number;
  readonly label: Label;
  readonly plan: Regrouping;
}

/** A miss if the stored rows cannot give the cube's, or not well enough. */
async function rowsFrom(
  { store, stage, label, plan }: Candidate,
  cube: Cube,
  standard: Standard,
  { names, settings, client }: Asking,
): Promise<ReleasedRows | Miss> {
  const { hiddenShare, unseenShare = 0 } = nth(store.stages, stage);
  // A view that was paid less for hides groups that a fresh answer would show.
  if (standard.handicap < 1 && hiddenShare > standard.accuracy) return new Miss('hidden');
  const stored = (await store.load())?.[stage];
  if (!stored) return new Miss('gone');
  const regrouped = await plan.run(stored, client);
  if (regrouped instanceof Miss) return regrouped;
  const { groups, fixesKeys } = regrouped;
  if (groups.some(({ members }) => members.length === 0)) return new Miss('noGroup');
  const isWhole = groups.every(({ members }) => members.length === 1) && (fixesKeys || hiddenShare + unseenShare === 0);
  // Hidden groups could together make up a group that the query should show.
  if (!isWhole && hiddenShare > 0 && (groups.length === 0 || cube.cells.length === 0)) return new Miss('hidden');
  // A limit on each unit's groups has dropped rows that a coarser answer would keep.
  if (!isWhole && !store.view && settings.dp_max_groups_contributed !== null) return new Miss('hidden');
  const recipes = new Recipes({ label, rows: stored, hiddenShare, unseenShare }, names, standard);
  return rollUp(cube.cells, groups, isWhole, recipes);
}

/** A dashboard repeats its questions, so each is worked out once for as long as the store lasts. */
async function rowsOnce(candidate: Candidate, cube: Cube, asking: Asking): Promise<ReleasedRows | Miss> {
  const { store, stage, label, plan } = candidate;
  const standard = standardFor(cube, label, store, asking.settings);
  if (!store.made || !plan.isRepeatable) return rowsFrom(candidate, cube, standard, asking);
  const question = digest(stage, store.view?.isExpired, asking.names.label(cube), asking.names.zone, standard);
  const known = store.made.get(question);
  if (known) return known[0] ?? new Miss('asBefore');
  const rows = await rowsFrom(candidate, cube, standard, asking);
  store.made.set(question, rows instanceof Miss ? [] : [rows]);
  return rows;
}

function candidateOf(
  store: Store,
  stage: number,
  cube: Cube,
  bound: readonly Parameter[],
  names: Names,
): Candidate | Miss {
  const { label, closed } = nth(store.stages, stage);
  if (!label) return new Miss('unlabelled');
  if (label.source !== names.of(cube.source)) return new Miss('source');
  const lacking = cube.cells.find((cell) => !canMake(cell, label, names));
  if (lacking) return new Miss('cell', lacking.term);
  const isExpired = store.view?.isExpired;
  const plan = regrouping(cube, bound, names, label, isExpired ? closed : undefined);
  if (plan instanceof Miss) return plan;
  return isExpired && !closed ? new Miss('expired') : { store, stage, label, plan };
}

/** The next stage, or what each stored one lacks. */
async function serveStage(
  asking: Asking,
  earlier: readonly Served[],
  stores: readonly Store[],
): Promise<Served | Miss[]> {
  const { program, names } = asking;
  const cube = program.cubes.stages[earlier.length];
  if (!cube) return [new Miss('indescribable')];
  const released = earlier.map(({ arrays }) => arrays);
  const bound = parametersFor(cube.bindings, program.stages, asking.constants, released);
  const found = stores.flatMap((store) =>
    [...new Set([earlier.length, ...store.stages.keys()])]
      .filter((stage) => stage < store.stages.length)
      .map((stage) => candidateOf(store, stage, cube, bound, names)),
  );
  const misses = found.filter((each) => each instanceof Miss);
  const candidates = found.flatMap((each) => (each instanceof Miss ? [] : each));
  // A figure that was published as such comes before one that must be added up.
  const rank = ({ store, plan }: Candidate): number => 2 * Number(!store.view) + Number(!plan.fixesKeys);
  for (const candidate of candidates.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_TRIES)) {
    const rows = await rowsOnce(candidate, cube, asking);
    if (rows instanceof Miss) {
      misses.push(rows);
      continue;
    }
    const { store, stage } = candidate;
    const { hiddenShare, threshold } = nth(store.stages, stage);
    const arrays = await toArrays(rows, nth(program.stages, earlier.length).measurement);
    return { store, rows, arrays, threshold, hiddenShare: rows.length === 0 && hiddenShare > 0 ? 1 : hiddenShare };
  }
  return misses;
}

/** Goes as far as it can. `misses` are those of the first stage that is not served. */
async function serveInTurn(asking: Asking, stores: readonly Store[]): Promise<{ served: Served[]; misses?: Miss[] }> {
  const served: Served[] = [];
  while (served.length < asking.program.stages.length) {
    const next = await serveStage(asking, served, stores);
    if (Array.isArray(next)) return { served, misses: next };
    served.push(next);
  }
  return { served };
}

async function serveAll(asking: Asking, stores: readonly Store[]): Promise<Served[] | undefined> {
  const { served, misses } = await serveInTurn(asking, stores);
  return misses ? undefined : served;
}

/** What keeps a store from answering by itself, if anything does. */
export async function whyNot(asking: Asking, store: Store): Promise<string | undefined> {
  const { served, misses } = await serveInTurn(asking, [{ ...store, made: undefined }]);
  const nearest = misses?.toSorted((a, b) => b.nearness - a.nearness)[0]?.describe();
  return nearest && asking.program.stages.length > 1 ? `for measure ${served.length + 1}, ${nearest}` : nearest;
}

/** Whether the store is an answer to this very question, which then has its last word. */
function isSameQuestion({ stages, view }: Store, { program, names }: Asking): boolean {
  if (view || stages.length !== program.stages.length) return false;
  const nameOf = (label: Label | null | undefined): string =>
    JSON.stringify(
      label && [label.source, label.cells, label.keys.map(({ name }) => name), label.filters.map(({ name }) => name)],
    );
  const asked = program.cubes.stages.map((cube) => nameOf(cube && names.label(cube)));
  return stages.every(({ label }, index) => nameOf(label) === asked[index]);
}

/** Every stage, or none. Of stores that are as good as each other the first wins, so list the oldest first. */
export async function serve(asking: Asking, stores: readonly Store[]): Promise<Served[] | undefined> {
  const ranked = [...new Set([...stores.filter((store) => isSameQuestion(store, asking)).reverse(), ...stores])];
  const mixed = await serveAll(asking, ranked);
  const used = new Set(mixed?.map(({ store }) => store));
  if (used.size < 2) return mixed;
  // Figures from one store add up.
  for (const store of used) {
    const alone = await serveAll(asking, [store]);
    if (alone) return alone;
  }
  return mixed;
}
