import { ACCURACY_RISK, EPSILON_RISK, type Verdict } from './verdict.js';

const NAME_WIDTH = 56;

const percent = (fraction: number): string => `${(100 * fraction).toFixed(1)}%`;

export function line(name: string, ...columns: readonly string[]): string {
  const [trials = '', figure = '', interval = '', bound = '', outcome = ''] = columns;
  const figures = trials.padStart(7) + figure.padStart(10) + interval.padStart(18) + bound.padStart(8);
  return `${name.padEnd(NAME_WIDTH)}${figures}  ${outcome}`.trimEnd();
}

export function heading(title: string, kind: Verdict['kind']): string {
  return kind === 'epsilon'
    ? line(title, 'trials', '', `epsilon, ${100 * (1 - EPSILON_RISK)}% sure`, 'stated')
    : line(title, 'trials', 'accuracy', `${percent(1 - ACCURACY_RISK)} interval`, 'bound');
}

export function result(name: string, trials: number, verdict: Verdict, control: boolean): string {
  const outcome = outcomeOf(verdict, control);
  if (verdict.kind === 'epsilon') {
    return line(`  ${name}`, `${trials}`, '', `at least ${verdict.atLeast.toFixed(2)}`, `${verdict.stated}`, outcome);
  }
  const { accuracy, interval, bound } = verdict;
  const range = `${percent(interval.low)} - ${percent(interval.high)}`;
  return line(`  ${name}`, `${trials}`, percent(accuracy), range, bound ? percent(bound) : 'none', outcome);
}

function outcomeOf(verdict: Verdict, control: boolean): string {
  if (control) return verdict.broken ? 'caught' : 'MISSED';
  if (verdict.broken) return 'LEAK';
  return verdict.kind === 'accuracy' && verdict.bound === undefined ? 'measured' : 'ok';
}
