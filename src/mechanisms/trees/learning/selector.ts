/**
 * Names a node that about half of the units hold. Each unit has a set of nodes, and an anchor: the nodes on its path in
 * a tree, or a Boolean combination of its paths in several. Its exceptions are where the two differ. It is
 * (ε, δ)-differentially private for adding or removing one unit, whatever the sets are. Three steps share ρ:
 *
 * 1. The anchors' trees are released. That gives the number of units n, and a count for each node of a public list.
 * 2. A node's loss is how far from n / 2 it lies, by its released count (0 if unlisted) and the exact sum of the
 *    exceptions at it. A unit moves each loss by at most 1 either way, so the exponential mechanism has a range of 2.
 *    The candidates are the list, "none", and the unlisted nodes whose sum is above 0. Only a unit's first k exceptions
 *    count, so it makes at most k candidates that the neighbouring table lacks. Each has a sum of 1. "None" leads them
 *    by odds of k / δ, so one of them is chosen with probability at most δ. That lead grows with log k.
 * 3. The chosen node's holders less the other units get Gaussian noise. A unit moves that by 1. This turns away a node
 *    that only seemed balanced, as can happen when units have more than k exceptions.
 */
import { splitBudget, type Privacy } from '../budget.js';
import { choiceScale, leadFor } from '../choice.js';
import { addTo } from '../frequent.js';
import { sigmaFor, type Noise } from '../noise.js';
import { measureTrees, type Records, type Summary } from '../summary.js';

const SHARES = { trees: 0.5, choice: 0.45, check: 0.05 } as const;
/** "None" is as good as a node this far from half: between the 10% that is hoped for and the 25% that is allowed. */
const LOSS_OF_NONE = 0.2;

/** Exact counts of what the units hold. */
export class Holdings {
  units = 0;
  readonly holders = new Map<string, number>();
  /** By node, the units that add it to their anchor less those that omit it. */
  readonly exceptions = new Map<string, number>();

  constructor(readonly mostExceptions: number) {}

  add(held: ReadonlySet<string>, anchor: ReadonlySet<string>): void {
    this.units++;
    for (const node of held) addTo(this.holders, node, 1);
    const differing = [...held, ...anchor].filter((node) => held.has(node) !== anchor.has(node));
    for (const node of differing.sort().slice(0, this.mostExceptions))
      addTo(this.exceptions, node, held.has(node) ? 1 : -1);
  }
}

/** Read from the release alone. */
export interface AnchorCounts {
  readonly units: number;
  /** The anchors that hold each node, in whole units. Light nodes may be left out. */
  readonly nodes: ReadonlyMap<string, number>;
}

export interface Selection {
  /** Where each unit's paths end. */
  readonly anchors: Records;
  readonly holdings: Holdings;
  read(summary: Summary): Promise<AnchorCounts>;
}

/** Undefined if no node is found. */
export async function selectBalanced(
  { anchors, holdings, read }: Selection,
  privacy: Privacy,
  noise: Noise,
): Promise<string | undefined> {
  const { rho, delta } = splitBudget(privacy, 1 + anchors.trees.filter(({ plan }) => plan === 'levels').length);
  const { units, nodes } = await read(await measureTrees(anchors, { rho: SHARES.trees * rho, delta }, noise));

  const { exceptions, holders, mostExceptions } = holdings;
  const half = Math.round(units / 2);
  const scale = choiceScale(2, SHARES.choice * rho);
  const lead = leadFor(Math.max(1, mostExceptions) / delta, scale);
  const unlisted = [...exceptions.keys()].filter((node) => !nodes.has(node) && exceptions.get(node)! > 0);
  const candidates = [...nodes.keys(), ...unlisted.sort()];
  const losses = candidates.map((node) => Math.abs((nodes.get(node) ?? 0) + (exceptions.get(node) ?? 0) - half));
  losses.push(Math.min(Math.round(LOSS_OF_NONE * units), Math.abs(1 - half) - lead));
  const node = candidates[await noise.choose(losses, scale)];
  if (node === undefined) return undefined;

  const [excess] = await noise.add([2 * (holders.get(node) ?? 0) - holdings.units], sigmaFor(1, SHARES.check * rho));
  return Math.abs(excess!) <= half ? node : undefined;
}

/**
 * The node whose path from the top differs least from the set, if any path is nearer than the empty one. `held` has
 * only nodes of the tree. Ties go by name, so the order of the set does not show.
 */
export function nearestPath(
  held: ReadonlySet<string>,
  parentOf: (node: string) => string | undefined,
): string | undefined {
  const scores = new Map<string | undefined, number>([[undefined, 0]]);
  let best: string | undefined;
  for (const node of [...held].sort()) {
    const unscored: string[] = [];
    let step: string | undefined = node;
    for (; !scores.has(step); step = parentOf(step!)) unscored.push(step!);
    let score = scores.get(step)!;
    for (const each of unscored.reverse()) scores.set(each, (score += held.has(each) ? 1 : -1));
    if (score > scores.get(best)!) best = node;
  }
  return best;
}
