import { nameOf } from '../measure/first-pass.js';
import type { ReleasedRows } from '../measure/model.js';
import { median } from '../mechanisms/cell.js';
import { DEFAULT_BUDGET } from '../mechanisms/currency.js';
import type { Price } from '../mechanisms/price.js';
import { nth } from '../rewriter/plan/build.js';
import type { Program } from '../rewriter/stages/model.js';
import type { Settings } from '../settings/model.js';
import { priceInWords } from './notices.js';

/** Runs every stage under these settings, all in one snapshot. */
export type MeasureWith = (
  settings: Settings,
  silent?: boolean,
) => Promise<{ rows: readonly ReleasedRows[]; price: Price }>;

const percent = (share: number | undefined): string => (share === undefined ? 'n/a' : `${(100 * share).toFixed(2)}%`);

/** Compares one private answer with the exact one, and gives its price. */
export async function utilityReport({ notes }: Program, settings: Settings, measure: MeasureWith): Promise<string[]> {
  const { rows: noised, price } = await measure(settings);
  const { rows: clipped } = await measure(settings, true);
  const { rows: exact } = await measure({ ...settings, privacy_mode: 'pac', pac_mi: 0, pac_clip_support: null });

  const lines = notes.flatMap(({ cellNames }, stage) => {
    const truth = new Map(nth(exact, stage).map((row) => [nameOf(row.key), row.cells]));
    const errors = (rows: ReleasedRows | undefined, cell: number): number[] =>
      (rows ?? []).flatMap((row) => {
        const [value, wanted] = [row.cells[cell]?.value, truth.get(nameOf(row.key))?.[cell]?.value];
        return value === undefined || !wanted ? [] : [(value - wanted) / Math.abs(wanted)];
      });
    const shown = nth(noised, stage).filter((row) => truth.has(nameOf(row.key)));
    return [
      `Measure ${stage + 1}: ${shown.length} of ${truth.size} groups shown (${percent(truth.size > 0 ? shown.length / truth.size : undefined)})`,
      ...cellNames.map((name, cell) => {
        const sizes = errors(shown, cell).map(Math.abs);
        const figures = [
          `median error ${percent(median(sizes))}`,
          `worst ${percent(sizes.length > 0 ? sizes.reduce((a, b) => Math.max(a, b)) : undefined)}`,
          `bias from clipping ${percent(median(errors(clipped[stage], cell)))}`,
          `${shown.filter(({ cells }) => cells[cell]).length} cells shown`,
        ];
        return `  ${name}: ${figures.join(', ')}`;
      }),
    ];
  });
  return [...lines, `Price: ${priceInWords(price, DEFAULT_BUDGET, settings)}`];
}
