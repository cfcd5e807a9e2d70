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
  /** The weight that a group needed, in the stage that hides the most. */
  readonly threshold?: number | undefined;
  readonly gainInDp?: number | undefined;
}

/** The other mode is named if the error is this large, and it would be this many times smaller there. */
const WORTH_SWITCHING = { error: 0.03, gain: 3 };
/** The typical error is taken from about this many groups. */
const SAMPLE = 1000;

export function summarise(stages: readonly ReleasedRows[], findings: readonly Omit<Finding, 'isBroad'>[]): Summary {
  const errors = stages
    .flatMap((rows) => rows.filter((_, index) => index % Math.ceil(rows.length / SAMPLE) === 0))
    .flatMap(({ cells }) => cells.map((cell) => (cell ? cell.stderr / Math.abs(cell.value) : NaN)));
  return {
    typicalError: median(errors.filter(Number.isFinite)),
    hiddenShares: findings.map(({ hiddenShare }) => hiddenShare),
    threshold: findings.toSorted((one, other) => other.hiddenShare - one.hiddenShare)[0]?.threshold,
    gainInDp: median(findings.flatMap(({ gainInDp }) => gainInDp ?? [])),
  };
}

const brief = (value: number, digits: number = 2): number => Number(value.toPrecision(digits));
const percent = (share: number, digits?: number): string => `${brief(100 * share, digits)}%`;

export function priceInWords(price: Price, budget: Budget, { privacy_mode: mode }: Settings): string {
  const { nats, epsilon, delta } = guaranteeOf(price, budget, Infinity);
  // A PAC price holds only up to the budget's order, so its ε would start at 3 however little was spent.
  const inDp = mode === 'pac' ? '' : `; epsilon ${brief(epsilon)}, delta ${brief(delta)}`;
  return `${percent(shareOf(price, budget))} of the budget (${brief(nats)} nats${inDp})`;
}

/** The opening clauses of a notice. */
export function describeNoise(subject: string, { typicalError, hiddenShares, threshold }: Summary): string {
  const hidden = Math.max(...hiddenShares);
  const needs = threshold ? ` (a group needs about ${brief(threshold)}, or more where individuals are in several)` : '';
  const who = hidden === 1 ? 'every group was' : `about ${percent(hidden)} of the individuals are in groups`;
  const error = typicalError ? `, with a typical error of ${percent(typicalError)}` : '';
  return `${subject} is noised${error}${hidden > 0 ? `; ${who} too small to show${needs}` : ''}`;
}

function noisedNotice(summary: Summary, paid: PaidAnswer | undefined, settings: Settings): string {
  const { typicalError = 0, gainInDp = 0 } = summary;
  const isSwitchWorthIt = typicalError > WORTH_SWITCHING.error && gainInDp > WORTH_SWITCHING.gain;
  return [
    describeNoise('this result', summary),
    paid && paid.price.rho > 0 && describeCost(paid, settings),
    isSwitchWorthIt &&
      `SET privacy_mode = 'dp_standard' would be about ${brief(gainInDp, 1)} times as accurate for that price`,
  ]
    .filter(Boolean)
    .join('; ');
}

function describeCost({ price, budget, left }: PaidAnswer, settings: Settings): string {
  if (!left) return `it would cost an analyst ${priceInWords(price, budget, settings)}`;
  const spent = { rho: budget.rho - left.rho, delta: budget.delta - left.delta };
  return `it cost ${priceInWords(price, budget, settings)}, and ${percent(Math.floor(1000 * (1 - shareOf(spent, budget))) / 1000, 3)} is left`;
}

/** Where a free answer came from: a view, or else a stored answer. */
export interface Origin {
  readonly ageSeconds: number;
  readonly view?: { readonly name: string; readonly asOf: string };
}

export function describeOrigins(origins: readonly Origin[]): string {
  const phrases = origins.map(({ view, ageSeconds }) =>
    view ? `from the view ${view.name}, as of ${view.asOf}` : `the answer stored ${Math.round(ageSeconds)} s ago`,
  );
  return `this is ${[...new Set(phrases)].join(' and ')}, at no further cost; SET privacy_answer_ttl = 0 to ask afresh`;
}

export function noticesFor(summary: Summary, source: PaidAnswer | readonly Origin[], settings: Settings): string[] {
  const paid = 'price' in source ? source : undefined;
  const { ageSeconds } = paid ?? {};
  const origins = 'price' in source ? (ageSeconds === undefined ? [] : [{ ageSeconds }]) : source;
  return [
    ...(settings.privacy_notice ? [noisedNotice(summary, paid, settings)] : []),
    ...(origins.length > 0 ? [describeOrigins(origins)] : []),
  ];
}
