/** LEARN PRIVATE ...: the tightest rule around the units that a condition marks, as a SQL predicate. */
import type { RandomSource } from '../mechanisms/random.js';
import { blockCount, learnEnds, learnSubtree } from '../mechanisms/trees/learner.js';
import type { Privacy } from '../mechanisms/trees/budget.js';
import type { Noise } from '../mechanisms/trees/noise.js';
import type { Label } from '../mechanisms/trees/trie.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { textParameter, TypeOid, type Field, type SqlRunner, type Statement } from '../sql/values.js';
import type { Work } from './command.js';
import type { Domain } from './domains/model.js';
import type { Recipe } from './model.js';
import { invalid } from './refusals.js';
import type { OpenSource, Source } from './source.js';
import { randomnessFor, recordSpending } from './spending.js';

export const RULE_CLASSES = ['threshold', 'interval', 'box', 'subtree'] as const;
export type RuleClass = (typeof RULE_CLASSES)[number];

export const RULE_SHAPE = 'SELECT NULL::pg_catalog.text AS rule WHERE false';

/** Gathers each block's vote, then elects a rule. */
interface Ballot {
  readonly blocks: number;
  add(block: number, row: readonly Field[]): void;
  elect(noise: Noise): Promise<string>;
}

export function checkRuleClass(rule: RuleClass, { trees }: Recipe): void {
  const fits = trees.every(({ kind }) => (kind === 'range') !== (rule === 'subtree'));
  if (fits && (rule === 'box' || trees.length === 1)) return;
  throw invalid(
    `these trees do not make ${rule === 'interval' ? 'an' : 'a'} ${rule}`,
    'THRESHOLD and INTERVAL take one RANGE, BOX takes several, and SUBTREE takes one tree of another kind.',
  );
}

/** Each block votes for the least and, unless the rule is a threshold, the greatest of its positives on each axis. */
function endsBallot(axes: readonly Extract<Domain, { plan: 'order' }>[], rule: RuleClass, privacy: Privacy): Ballot {
  const endsPerAxis = rule === 'threshold' ? 1 : 2;
  const blocks = blockCount(privacy, endsPerAxis * axes.length);
  // Until it has a positive, a block votes for the empty rule. NULL, at the last position, is in no rule.
  const spans = axes.map(({ size }) => ({
    nullAt: size - 1,
    from: new Array<number>(blocks).fill(size - 1),
    to: new Array<number>(blocks).fill(0),
  }));
  return {
    blocks,
    add(block, row) {
      const positions = axes.map((axis, index) => axis.position(row[index] ?? null));
      if (spans.some(({ nullAt }, index) => positions[index] === nullAt)) return;
      spans.forEach(({ from, to }, index) => {
        from[block] = Math.min(from[block]!, positions[index]!);
        to[block] = Math.max(to[block]!, positions[index]! + 1);
      });
    },
    async elect(noise) {
      const ends = spans.flatMap(({ nullAt, from, to }) =>
        [from, to].slice(0, endsPerAxis).map((votes) => ({ size: nullAt, votes })),
      );
      const medians = await learnEnds(ends, privacy, noise);
      const sides = spans.map(({ nullAt }, index) => {
        const [from = nullAt, to = nullAt] = medians.slice(index * endsPerAxis, (index + 1) * endsPerAxis);
        return from < to ? axes[index]!.enclosing(from, to) : undefined;
      });
      return sides.includes(undefined) ? 'false' : sides.join(' AND ');
    },
  };
}

/** Each block votes for the lowest common ancestor of its positives. */
function ancestorBallot(domain: Extract<Domain, { plan: 'levels' }>, privacy: Privacy): Ballot {
  const blocks = blockCount(privacy, 1);
  const votes = new Map<number, Label[]>();
  return {
    blocks,
    add(block, row) {
      const path = domain.path(row);
      const vote = votes.get(block) ?? path;
      const parting = vote.findIndex((label, depth) => label !== path[depth]);
      votes.set(block, parting < 0 ? vote : vote.slice(0, parting));
    },
    async elect(noise) {
      const ordered = [...votes].sort(([a], [b]) => a - b).map(([, path]) => path);
      const path = await learnSubtree({ height: domain.height, blocks, votes: ordered }, privacy, noise);
      return path === undefined ? 'false' : path.length === 0 ? 'true' : domain.predicate(path);
    },
  };
}

async function castVotes(
  { sql, unit, keys }: OpenSource,
  ballot: Ballot,
  random: RandomSource,
  runner: SqlRunner,
): Promise<void> {
  const hash = `hash_record_extended(ROW(${unit.join(', ')}), $1) & 9223372036854775807`;
  await runner.stream(
    {
      sql: `SELECT ((${hash}) % ${ballot.blocks})::int4, ${keys.join(', ')} FROM (${sql}) one WHERE label`,
      parameters: [textParameter(TypeOid.int8, String(random.uint32()))],
    },
    (row) => ballot.add(row.int4(0), row.fields().slice(1)),
  );
}

export async function learnRule(rule: RuleClass, source: Source, { privacy }: Recipe, work: Work): Promise<Statement> {
  if (source.labelType !== TypeOid.bool) {
    throw new Refusal('the condition after FOR must be of type boolean', { sqlstate: SqlState.datatypeMismatch });
  }
  const { random, noise } = randomnessFor(work);
  const ballot = await work.snapshots.withSnapshot(work.session, work.signal, async (runner) => {
    const opened = await source.open(runner);
    const [first] = opened.domains;
    const chosen =
      first?.plan === 'levels'
        ? ancestorBallot(first, privacy)
        : endsBallot(
            opened.domains.filter((domain) => domain.plan === 'order'),
            rule,
            privacy,
          );
    await castVotes(opened, chosen, random, runner);
    return chosen;
  });
  const predicate = await ballot.elect(noise);
  await recordSpending(
    work,
    source.unitTable,
    `LEARN PRIVATE ${rule.toUpperCase()} ON ${source.relation.display}`,
    privacy,
  );
  return { sql: 'SELECT $1 AS rule', parameters: [textParameter(TypeOid.text, predicate)] };
}
