/**
 * Elects a rule of a maximum class of dimension d, in up to d rounds. A round releases the votes' exact majority if a
 * noised margin shows it to be stable. Otherwise it selects a point on which the votes are divided, and fixes it in
 * every vote, which leaves a class of one dimension fewer. After d rounds the fixed points are the rule.
 *
 * Privacy: a vote is fixed from itself and released points alone, so neighbouring tables differ by one vote in each
 * round. That moves each point's margin, and the least of them, by at most 1. The 2d steps share ρ equally. Two
 * neighbouring majorities can differ only if both least margins are at most 1, and such a margin reaches the cutoff
 * with probability at most δ / d.
 */
import type { Budget } from '../budget.js';
import { choiceScale } from '../choice.js';
import type { Span } from '../gate.js';
import { sigmaFor, tailCutoff } from '../noise.js';
import { FEWEST_BLOCKS, type RuleClass, type Value } from './model.js';

/** Points that the same number of votes hold. */
export interface Stretch extends Span {
  readonly votes: number;
}

export interface MaximumClass<Rule, Vote> {
  /** Points run from 0 up to this. */
  readonly size: number;
  readonly dimension: number;
  /** They cover all points, in order. */
  stretches(votes: readonly Vote[]): Stretch[];
  /** `fixed` ends with the new point. */
  fix(vote: Vote, fixed: readonly number[]): Vote;
  /** It must depend on the points held, and not on where they were cut into stretches. */
  ruleOf(held: readonly Span[]): Rule;
  lastRule(fixed: readonly number[]): Rule;
}

/** One divided point should be this much more likely than all the others together. */
const ODDS = 1000;

export function byStability<Rule, Vote>(
  rules: MaximumClass<Rule, Vote>,
): Pick<RuleClass<Value, Rule, Vote>, 'hasCutoff' | 'blocks' | 'elect'> {
  const { size, dimension } = rules;
  const planOf = ({ rho, delta }: Budget): { sigma: number; cutoff: number; scale: number } => {
    const share = rho / (2 * dimension);
    const sigma = sigmaFor(1, share);
    return { sigma, cutoff: 1 + tailCutoff(sigma, delta / dimension), scale: choiceScale(2, share) };
  };
  return {
    hasCutoff: true,
    blocks(budget) {
      const { cutoff, scale } = planOf(budget);
      return Math.max(FEWEST_BLOCKS, 4 * cutoff, Math.round(2 * scale * Math.log(ODDS * size)));
    },
    async elect(cast, budget, noise) {
      const { sigma, cutoff, scale } = planOf(budget);
      const half = cast.length / 2;
      const fixed: number[] = [];
      for (let votes = cast; fixed.length < dimension; votes = votes.map((vote) => rules.fix(vote, fixed))) {
        const stretches = rules.stretches(votes);
        const margins = stretches.map((stretch) => Math.floor(Math.abs(stretch.votes - half)));
        const [least] = await noise.add([margins.reduce((a, b) => Math.min(a, b))], sigma);
        if (least! >= cutoff) return rules.ruleOf(stretches.filter((stretch) => stretch.votes > half));
        const widths = stretches.map(({ from, to }) => to - from);
        fixed.push(await noise.choose(margins, scale, widths));
      }
      return rules.lastRule(fixed);
    },
  };
}
