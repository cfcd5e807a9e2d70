/** Chooses the class of rules for a lesson, and spells what was learned. */
import type { Privacy } from '../../mechanisms/trees/budget.js';
import { boxes, listedSubtrees, thresholds, type Box } from '../../mechanisms/trees/learning/boxes.js';
import { learn } from '../../mechanisms/trees/learning/learner.js';
import type { RuleClass, Value } from '../../mechanisms/trees/learning/model.js';
import type { Point } from '../../mechanisms/trees/learning/spans.js';
import { subtrees, type Path } from '../../mechanisms/trees/learning/subtrees.js';
import { unions } from '../../mechanisms/trees/learning/unions.js';
import { valueSets } from '../../mechanisms/trees/learning/value-sets.js';
import type { Noise } from '../../mechanisms/trees/noise.js';
import { ROOT, type Label } from '../../mechanisms/trees/trie.js';
import type { Field } from '../../sql/values.js';
import type { Reading } from '../source.js';
import { examplesOf } from './examples.js';
import type { Lesson } from './lessons.js';

/** The values that rules are made of. */
interface Space<V extends Value> {
  valueOf(keys: readonly Field[]): V | undefined;
  only(value: V): string;
}

/** A rule is spelled as alternatives, none of which has an OR at its top. */
const either = (parts: readonly string[]): string => parts.join(' OR ') || 'false';

export function learnPredicate(lesson: Lesson, reading: Reading, privacy: Privacy, noise: Noise): Promise<string> {
  const { kind, exceptions, pieces } = lesson;

  async function run<V extends Value, Rule, Vote>(
    { valueOf, only }: Space<V>,
    rules: RuleClass<V, Rule, Vote>,
    spell: (rule: Rule) => string[],
  ): Promise<string> {
    const task = { rules, exceptions, examples: examplesOf(reading, valueOf), onGrowth: reading.holding };
    const learned = await learn(task, privacy, noise);
    const listed = (marked: boolean): string[] =>
      learned.exceptions.filter((each) => each.marked === marked).map(({ value }) => only(value));
    const [rule, omitted] = [spell(learned.rule), listed(false)];
    const kept = `${rule.length > 1 ? `(${either(rule)})` : either(rule)} AND (${either(omitted)}) IS NOT TRUE`;
    return either([...(omitted.length > 0 ? [kept] : rule), ...listed(true)]);
  }

  const values = <V extends Value>(space: Space<V>): Promise<string> =>
    run<V, readonly string[], readonly string[]>(space, valueSets(pieces), (ids) =>
      ids.map((id) => space.only(JSON.parse(id) as V)),
    );

  const [first] = reading.domains;
  if (first?.plan === 'levels') {
    const paths: Space<Path> = {
      valueOf(keys) {
        const path: Label[] = [];
        const read = first.stepsTo((key, from, to) => path.push(key && key.toString('utf8', from, to)));
        for (const key of keys) read(key, 0, key?.length ?? 0);
        return path;
      },
      only: first.only,
    };
    if (kind === 'values') return values(paths);
    return run(paths, subtrees(first.height), (path) =>
      path ? [path.length > 0 ? first.predicate(path) : 'true'] : [],
    );
  }

  const axes = reading.domains.filter((domain) => domain.plan === 'order');
  const axis = axes[0]!;
  // NULL has the last position, and is in no rule. Nor can a rule list the ids that a parent table lacks.
  const sizes = axes.map(({ size }) => size - 1);
  const size = sizes[0]!;
  const unnamed = reading.trees[0]!.kind === 'parent' && (kind === 'values' || exceptions > 0) ? ROOT : undefined;
  const points: Space<Point> = {
    valueOf(keys) {
      const point = axes.map(({ position }, index) => position(keys[index] ?? null));
      return point.every((position, index) => position < sizes[index]! && position !== unnamed) ? point : undefined;
    },
    only: (point) => point.map((position, index) => axes[index]!.only(position)).join(' AND '),
  };
  const spellBox = (box: Box): string[] =>
    box ? [box.map((side, index) => axes[index]!.enclosing(side).predicate).join(' AND ')] : [];
  switch (kind) {
    case 'values':
      return values(points);
    case 'intervals':
      return run(points, unions(size, pieces), (spans) => spans.map((span) => axis.enclosing(span).predicate));
    case 'threshold':
      return run(points, thresholds(size), spellBox);
    case 'subtree':
      return run(points, listedSubtrees(size, axis.enclosing), spellBox);
    default:
      return run(points, boxes(sizes), spellBox);
  }
}
