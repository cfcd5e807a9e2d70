import type { Sample } from './model.js';
import { mean } from './statistics.js';
import type { Verdict } from './verdict.js';

const NAME_WIDTH = 62;
const HEADINGS = ['trials', 'shown', 'accuracy', 'at least', 'bound', 'price', 'at least'];

const percent = (fraction: number): string => `${(100 * fraction).toFixed(1)}%`;

function line(name: string, figures: readonly string[], outcome: string = ''): string {
  return `${name.padEnd(NAME_WIDTH)}${figures.map((figure) => ` ${figure.padStart(8)}`).join('')}  ${outcome}`.trimEnd();
}

export function heading(title: string): string {
  return line(title, HEADINGS);
}

/** How often the first cell was shown tells a test of noise from one that met only NULLs. */
export function result(name: string, { absent, present }: Sample, verdict: Verdict, outcome: string): string {
  const { accuracy, accuracyAtLeast, bound, unit, price, priceAtLeast } = verdict;
  const amount = (value: number): string => `${unit === 'rho' ? 'ρ' : 'ε'} ${Number(value.toPrecision(2))}`;
  const shown = mean([...absent, ...present].map(([first]) => Number(first !== null)));
  const figures = [
    `${present.length}`,
    ...[shown, accuracy, accuracyAtLeast, bound].map(percent),
    amount(price),
    amount(priceAtLeast),
  ];
  return line(`  ${name}`, figures, outcome);
}
