/** Tables for the learners and the selector, held in memory. */
import { below, uniform, type RandomSource } from '../../src/mechanisms/random.js';
import { anyOf } from '../../src/mechanisms/trees/gate.js';
import type { Example, Examples, Value } from '../../src/mechanisms/trees/learning/model.js';
import type { Noise } from '../../src/mechanisms/trees/noise.js';
import { DEFAULT_PRIVACY } from '../../src/release/grammar.js';
import { Split } from '../../src/release/learn/split.js';
import type { ParentTree } from '../../src/release/model.js';
import { repeat } from './workloads.js';

/** A unit's block follows from its place in the list, so a unit added at the end moves no other. */
export function inMemory<V extends Value>(units: readonly Example<V>[]): Examples<V> {
  return {
    each: async (visit) => units.forEach((unit) => visit(unit)),
    async inBlocks(blocks, visit) {
      const dealt = repeat(blocks, (): Example<V>[] => []);
      units.forEach((unit, index) => dealt[index % blocks]!.push(unit));
      dealt.forEach((examples, block) => visit(block, examples));
    },
  };
}

const FAN_OUT = 4;
const HEIGHT = 5;

/** 1,364 topics, each named by its path. */
function topics(): ParentTree {
  const [ids, parents] = [[''], [0]];
  const grow = (parent: number): void => {
    for (let child = 0; child < FAN_OUT && ids[parent]!.length < HEIGHT; child++) {
      parents.push(parent);
      grow(ids.push(`${ids[parent]}${child}`) - 1);
    }
  };
  grow(0);
  return { kind: 'parent', name: 'topics', columns: ['tags'], ids, parents };
}

const TOPICS = topics();

/** The one node that 40% of the units hold is a topic, a tag from outside the tree, or a topic that many omit. */
export const SPLIT_CASES = ['path', 'added', 'omitted'] as const;

/** Each unit has a path and `exceptions` departures from it. Those to spare go to decoys that 20% of the units hold. */
export function taggedUnits(
  units: number,
  exceptions: number,
  kind: (typeof SPLIT_CASES)[number],
  random: RandomSource,
): string[][] {
  return repeat(units, (unit) => {
    const isChosen = unit % 5 < 2;
    const top = kind !== 'path' || isChosen ? 0 : 1 + below(FAN_OUT - 1, random);
    // Under a topic that all units have, no child may come near a quarter.
    const second =
      uniform(random) < 0.8 ? [below(FAN_OUT, random), ...repeat(HEIGHT - 2, () => below(FAN_OUT, random))] : [];
    const steps = [top, ...second].join('');
    const tags = repeat(steps.length, (depth) => steps.slice(0, depth + 1));
    const departs = kind === 'added' ? isChosen : kind === 'omitted' && !isChosen;
    if (departs && kind === 'added') tags.push('wanted');
    if (departs && kind === 'omitted') tags.shift();
    return [...tags, ...repeat(exceptions - Number(departs), (decoy) => `decoy ${decoy} ${below(5, random)}`)];
  });
}

/** In how many runs the selector, given only the arrays, names a node that a quarter to three quarters of the units hold. */
export async function splitSuccesses(
  units: readonly string[][],
  exceptions: number,
  noise: Noise,
  runs: number,
): Promise<number> {
  const split = new Split([TOPICS], { near: anyOf, exceptions });
  for (const tags of units) split.add(tags, [tags]);
  let successes = 0;
  for (let run = 0; run < runs; run++) {
    const node = await split.select(DEFAULT_PRIVACY, noise);
    const share = units.filter((tags) => tags.includes(node!)).length / units.length;
    successes += Number(share >= 0.25 && share <= 0.75);
  }
  return successes;
}
