/** LEARN PRIVATE SPLIT: a node that about half of the units have in their array. */
import type { Privacy } from '../../mechanisms/trees/budget.js';
import type { Gate } from '../../mechanisms/trees/gate.js';
import { Holdings, nearestPath, selectBalanced, type AnchorCounts } from '../../mechanisms/trees/learning/selector.js';
import type { Noise } from '../../mechanisms/trees/noise.js';
import type { Summary } from '../../mechanisms/trees/summary.js';
import { domainOf } from '../domains/domain.js';
import { labelLiteral } from '../domains/label-text.js';
import type { Lineage } from '../domains/model.js';
import type { Tree } from '../model.js';
import { OpenedRelease } from '../opened.js';
import type { Field } from '../../sql/values.js';
import { RecordList } from '../records.js';
import type { Reading } from '../source.js';
import type { Lesson } from './lessons.js';

/** A node under this share of the units in every tree is taken to be in no anchor. */
const LEAST_SHARE = 0.02;

/** Gathers the units' sets and anchors, and then selects. */
export class Split {
  private readonly lineages: readonly Lineage[];
  private readonly anchors: RecordList;
  private readonly holdings: Holdings;

  constructor(
    private readonly trees: readonly Tree[],
    private readonly lesson: Pick<Lesson, 'near' | 'exceptions'>,
  ) {
    const domains = trees.map(domainOf);
    this.lineages = domains.map(({ lineage }) => lineage!);
    this.anchors = new RecordList(
      domains,
      domains.map(() => 1),
    );
    this.holdings = new Holdings(lesson.exceptions);
  }

  get entries(): number {
    return this.anchors.entries + this.holdings.holders.size + this.holdings.exceptions.size;
  }

  /** `places` has the unit's value in each tree. An array stands for the path that is nearest to it. */
  add(held: readonly string[], places: readonly (string | readonly string[] | undefined)[]): void {
    const paths = this.lineages.map(({ has, nodeOf, parentOf }, tree) => {
      const place = places[tree] ?? [];
      const path: string[] = [];
      let node = typeof place === 'string' ? nodeOf(place) : nearestPath(new Set(place.filter(has)), parentOf);
      for (; node !== undefined; node = parentOf(node)) path.push(node);
      return path;
    });
    const field = (tree: number): Field => (paths[tree]!.length > 0 ? Buffer.from(paths[tree]![0]!) : null);
    this.anchors.add({ field, inPlace: (tree, visit) => visit(field(tree), 0, field(tree)?.length ?? 0) }, 1);
    const sets = paths.map((path) => new Set(path));
    const anchor = paths.flat().filter((node) => this.lesson.near(sets.map((set) => set.has(node))));
    this.holdings.add(new Set(held), new Set(anchor));
  }

  select(privacy: Privacy, noise: Noise): Promise<string | undefined> {
    const { anchors, holdings } = this;
    return selectBalanced({ anchors, holdings, read: (summary) => this.anchorCounts(summary, noise) }, privacy, noise);
  }

  private async anchorCounts(summary: Summary, noise: Noise): Promise<AnchorCounts> {
    const release = new OpenedRelease({ trees: this.trees, summary });
    const units = release.count(true).count;
    const onPath = (name: string): Gate[] =>
      release.trees.map(
        ({ domain, columns }) => domain.lineage!.has(name) && domain.condition(columns[0]!, 'under', [name])!,
      );
    const nodes = new Map<string, number>();
    const pending = release.trees.flatMap(({ view }) => view.root.children());
    for (let branch = pending.pop(); branch; branch = pending.pop()) {
      const name = branch.weight > LEAST_SHARE * units && branch.name?.();
      if (typeof name !== 'string') continue;
      for (const child of branch.children()) pending.push(child);
      if (nodes.size % 64 === 0) await noise.pause();
      nodes.set(name, release.count(this.lesson.near(onPath(name))).count);
    }
    return { units, nodes };
  }
}

const listOf = (field: Field | undefined): string[] => JSON.parse(String(field)) as string[];

/** NULL if no node is found. `isArray` is for each tree's column. */
export async function learnSplit(
  lesson: Lesson,
  { trees, sql, keys, runner, holding, isArray }: Reading & { readonly isArray: readonly boolean[] },
  privacy: Privacy,
  noise: Noise,
): Promise<string | null> {
  const split = new Split(trees, lesson);
  await runner.stream({ sql: `SELECT label, ${keys.join(', ')} FROM (${sql}) one`, parameters: [] }, (row) => {
    const [held, ...places] = row.fields();
    split.add(
      listOf(held),
      places.map((place, tree) => (isArray[tree] ? listOf(place) : place?.toString())),
    );
    holding(split.entries);
  });
  const node = await split.select(privacy, noise);
  return node === undefined ? null : `${labelLiteral(node)} = ANY (${lesson.label})`;
}
