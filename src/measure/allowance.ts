/** What a statement may spend. It follows from the statement, the settings and the budget, before any row is read. */
import { rhoWithin } from '../mechanisms/currency.js';
import { Weight } from '../mechanisms/pipeline/weights.js';
import type { Budget, Price } from '../mechanisms/price.js';
import { DEFAULT_SETTINGS } from '../settings/definitions.js';
import type { SessionState } from '../settings/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';

/** As shares of the budget: a portion by default, and the most for one statement. */
const PORTION = 1 / 200;
const MOST = 1 / 8;

export type Asker = Pick<SessionState, 'settings' | 'epsilonFromDba'>;

export interface Allowance {
  readonly ceiling: Price;
  /** The rho that a step of weight 1 may spend. */
  readonly portion: number;
  /** The weight of a last step. */
  readonly totals: number;
  /** Whether `dp_epsilon` fixes the price, so that the last steps take all that the others leave. */
  readonly isFixed: boolean;
}

function tooDear(epsilon: number): Refusal {
  return new Refusal(`dp_epsilon = ${epsilon} is more than one statement may spend`, {
    sqlstate: SqlState.configurationLimitExceeded,
    detail: 'One statement may spend an eighth of the privacy budget.',
    hint: 'Lower dp_epsilon, or RESET it to let pacsql choose a price.',
  });
}

/** `weightAt` gives the weight of all the statement's steps, from that of a last step. */
export function allowanceOf(
  { settings, epsilonFromDba }: Asker,
  budget: Budget,
  weightAt: (totals: number) => number,
): Allowance {
  const { privacy_mode: mode, dp_epsilon: epsilon, dp_delta: delta } = settings;
  const isFixed = mode !== 'pac' && epsilon !== null;
  // Less PAC noise costs more in proportion, until the last steps alone would take half of the most.
  const mostTotals = MOST / PORTION / 2 / Math.max(1, weightAt(1) - weightAt(0));
  const raised = mode === 'pac' ? Math.min(mostTotals, settings.pac_mi / DEFAULT_SETTINGS.pac_mi) : 1;
  const totals = Weight.totals * Math.max(1, raised);
  const weight = weightAt(totals);
  // Half of dp_delta pays for selecting keys, and half for turning rho into epsilon.
  const rho = isFixed ? rhoWithin(epsilon, delta / 2) : Math.min(weight * PORTION, MOST) * budget.rho;
  if (isFixed && !epsilonFromDba && rho > MOST * budget.rho) throw tooDear(epsilon);
  const inStep = budget.delta * Math.min(1, rho / budget.rho);
  const ceiling = { rho, delta: mode === 'pac' ? inStep : Math.min(inStep, delta / 2) };
  return { ceiling, portion: rho / weight, totals, isFixed };
}
