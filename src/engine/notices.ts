/** What an analyst is told about an answer. All of it is worked out from released values. */
import type { Finding, ReleasedRows } from '../measure/model.js';
import type { PaidAnswer } from '../ledger/ledger.js';
import { median } from '../mechanisms/cell.js';
import { guaranteeOf, shareOf } from '../mechanisms/currency.js';
import type { Budget, Price } from '../mechanisms/price.js';
import type { Settings } from '../settings/model.js';

/** Stored with an answer, so that a replay says the same. */
export interface Summary {
  /** The median of the cells' standard errors over their values. */
  readonly typicalError?: number | undefined;
  /** For each stage. */
  readonly hiddenShares: readonly number[];
  readonly gainInDp?: number | undefined;
}

/** The other mode is named if the error is this large, and it would be this many times smaller there. */
const WORTH_SWITCHING = { error: 0.03, gain: 3 };
/** The typical error is taken from about this many groups. */
const SAMPLE = 1000;

export function summarise(stages: readonly ReleasedRows[], findings: readonly Finding[]): Summary {
  const errors = stages
    .flatMap((rows) => rows.filter((_, index) => index % Math.ceil(rows.length / SAMPLE) === 0))
    .flatMap(({ cells }) => cells.map((cell) => (cell ? cell.stderr / Math.abs(cell.value) : NaN)));
  return {
    typicalError: median(errors.filter(Number.isFinite)),
    hiddenShares: findings.map(({ hiddenShare }) => hiddenShare),
    gainInDp: median(findings.flatMap(({ gainInDp }) => gainInDp ?? [])),
  };
}

const brief = (value: number, digits: number = 2): number => Number(value.toPrecision(digits));
const percent = (share: number, digits?: number): string => `${brief(100 * share, digits)}%`;

export function priceInWords(price: Price, budget: Budget, { privacy_mode: mode }: Settings): string {
  const { nats, epsilon, delta } = guaranteeOf(price, budget, mode === 'pac' ? budget.order : Infinity);
  return `${percent(shareOf(price, budget))} of the budget (${brief(nats)} nats; epsilon ${brief(epsilon)}, delta ${brief(delta)})`;
}

function noisedNotice(
  { typicalError, hiddenShares, gainInDp = 0 }: Summary,
  paid: PaidAnswer,
  settings: Settings,
): string {
  const { price, budget, left } = paid;
  const hidden = Math.max(...hiddenShares);
  const isSwitchWorthIt = (typicalError ?? 0) > WORTH_SWITCHING.error && gainInDp > WORTH_SWITCHING.gain;
  const remainder = left ? `, and ${percent(1 - shareOf(spentOf(budget, left), budget), 3)} is left` : '';
  return [
    `this result is noised${typicalError ? `, with a typical error of ${percent(typicalError)}` : ''}`,
    hidden === 1 && 'every group was too small to show',
    hidden > 0 && hidden < 1 && `about ${percent(hidden)} of the individuals are in groups too small to show`,
    price.rho > 0 &&
      `it ${left ? 'cost' : 'would cost an analyst'} ${priceInWords(price, budget, settings)}${remainder}`,
    isSwitchWorthIt &&
      `SET privacy_mode = 'dp_standard' would be about ${brief(gainInDp, 1)} times as accurate for that price`,
  ]
    .filter(Boolean)
    .join('; ');
}

function spentOf(budget: Price, left: Price): Price {
  return { rho: budget.rho - left.rho, delta: budget.delta - left.delta };
}

export function noticesFor(summary: Summary, paid: PaidAnswer, settings: Settings): string[] {
  return [
    ...(settings.privacy_notice ? [noisedNotice(summary, paid, settings)] : []),
    ...(paid.ageSeconds === undefined
      ? []
      : [
          `this is the answer stored ${Math.round(paid.ageSeconds)} s ago, at no further cost; SET privacy_answer_ttl = 0 to ask afresh`,
        ]),
  ];
}
