/**
 * Learns a rule of a class, and up to k values at which the condition departs from it. It is (ε, δ)-differentially
 * private for adding or removing one unit. Without exceptions it is one election. With them, three steps share ρ:
 *
 * 1. A thresholded histogram releases the frequent pairs of a value and a label. A unit is in one pair.
 * 2. The units at other values are dealt into groups of blocks, and each group elects a candidate. Whether a unit takes
 *    part depends on its own value and on step 1. It changes one vote of one group, so the groups cost as much as one.
 * 3. Each candidate gets the released values that contradict it most, and the exponential mechanism chooses among them
 *    by their mistakes. One more unit raises each count of mistakes by 0 or 1, which is a range of 1.
 */
import { splitBudget, type Budget, type Privacy } from '../budget.js';
import { choiceScale } from '../choice.js';
import { addTo, frequent, histogramPlan } from '../frequent.js';
import type { Noise } from '../noise.js';
import { compareIds, idOf, largest, type Example, type Examples, type RuleClass, type Value } from './model.js';

const SHARES = { histogram: 0.25, elections: 0.7, choice: 0.05 } as const;
const CANDIDATES = 3;
/** Bounds the work: each block is shown about this many of the released values at most. */
const MAX_SHOWN = 256;

export interface Task<V extends Value, Rule, Vote> {
  readonly rules: RuleClass<V, Rule, Vote>;
  readonly examples: Examples<V>;
  readonly exceptions: number;
  /** Told how many distinct pairs are held in memory. It may stop the work. */
  onGrowth?(entries: number): void;
}

export interface Learned<V extends Value, Rule> {
  readonly rule: Rule;
  /** Each value has the label that the rule does not give it. */
  readonly exceptions: readonly Example<V>[];
}

/** Gives each group's rule. `ballot` says what a block votes on, given its own units. */
async function elect<V extends Value, Rule, Vote>(
  { rules, examples }: Task<V, Rule, Vote>,
  { groups, budget }: { readonly groups: number; readonly budget: Budget },
  noise: Noise,
  ballot: (block: number, own: readonly Example<V>[]) => readonly Example<V>[] = (_, own) => own,
): Promise<Rule[]> {
  const blocks = rules.blocks(budget);
  const cast = new Map<number, Vote>();
  await examples.inBlocks(groups * blocks, (block, own) => cast.set(block, rules.vote(ballot(block, own))));
  const elected: Rule[] = [];
  for (let group = 0; group < groups; group++) {
    const votes: Vote[] = [];
    for (let block = group * blocks; votes.length < blocks; block++) {
      if (block % 256 === 0) await noise.pause();
      votes.push(cast.has(block) ? cast.get(block)! : rules.vote(ballot(block, [])));
    }
    elected.push(await rules.elect(votes, budget, noise));
  }
  return elected;
}

const pairOf = ({ value, marked }: Example<Value>): string => `${marked ? '+' : '-'}${idOf(value)}`;
const isMarked = (pair: string): boolean => pair.startsWith('+');

export async function learn<V extends Value, Rule, Vote>(
  task: Task<V, Rule, Vote>,
  privacy: Privacy,
  noise: Noise,
): Promise<Learned<V, Rule>> {
  const { rules, examples, exceptions: most } = task;
  const { rho, delta } = splitBudget(privacy, Number(rules.hasCutoff) + Number(most > 0));
  if (most === 0) {
    const [rule] = await elect(task, { groups: 1, budget: { rho, delta } }, noise);
    return { rule: rule as Rule, exceptions: [] };
  }

  const pairs = new Map<string, number>();
  await examples.each((example) => {
    addTo(pairs, pairOf(example), 1);
    task.onGrowth?.(pairs.size);
  });
  const plan = histogramPlan({ squaredSensitivity: 1, raised: 1 }, { rho: SHARES.histogram * rho, delta });
  const leads = new Map<string, number>();
  for (const [pair, count] of await frequent(pairs, plan, noise))
    addTo(leads, pair.slice(1), isMarked(pair) ? count : -count);
  const released = new Map([...leads].map(([id, lead]) => [id, { value: JSON.parse(id) as V, marked: lead > 0 }]));

  // On a column with few values, all are released and no unit is left. So the first group's blocks are also shown the
  // released values, each as one example. The others are not, since in a small block an exception would pull the rule.
  const hands = Math.max(1, Math.ceil(released.size / MAX_SHOWN));
  const shown = Array.from({ length: hands }, (): Example<V>[] => []);
  [...released.values()].forEach((example, index) => shown[index % hands]!.push(example));
  const budget = { rho: SHARES.elections * rho, delta };
  const blocks = rules.blocks(budget);
  const elected = await elect(task, { groups: CANDIDATES, budget }, noise, (block, own) => [
    ...own.filter(({ value }) => !released.has(idOf(value))),
    ...(block < blocks ? shown[block % hands]! : []),
  ]);

  const candidates = elected.map((rule) => {
    const saved = [...leads].map(
      ([id, lead]) => [id, rules.holds(rule, released.get(id)!.value) ? -lead : lead] as const,
    );
    return { rule, flipped: new Set(largest(saved, most)), mistakes: 0 };
  });
  let seen = 0;
  for (const [pair, units] of pairs) {
    if (++seen % 2 ** 14 === 0) await noise.pause();
    const id = pair.slice(1);
    const value = JSON.parse(id) as V;
    for (const candidate of candidates) {
      const holds = rules.holds(candidate.rule, value) !== candidate.flipped.has(id);
      if (holds !== isMarked(pair)) candidate.mistakes += units;
    }
  }
  const losses = candidates.map(({ mistakes }) => mistakes);
  const { rule, flipped } = candidates[await noise.choose(losses, choiceScale(1, SHARES.choice * rho))]!;
  return { rule, exceptions: [...flipped].sort(compareIds).map((id) => released.get(id)!) };
}
