/** One line of the table of ratios. */
export interface Line {
  readonly work: string;
  readonly baseline?: string;
  readonly proxied?: string;
  readonly figure: string;
  readonly target?: { readonly text: string; readonly met: boolean };
  readonly failed?: true;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

/** A ratio under 1 counts as 1, so that a lucky plan cannot hide overhead elsewhere. */
export function meanRatio(ratios: readonly number[]): number {
  return Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(Math.max(1, ratio)), 0) / ratios.length);
}

export const times = (ratio: number): string => `${ratio.toFixed(2)}×`;
export const milliseconds = (ms: number): string => `${ms.toFixed(ms < 10 ? 2 : 0)} ms`;
export const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 2 : 0)} MB`;
export const percent = (share: number): string => `${Number((100 * share).toPrecision(3))}%`;

export function atMost(value: number, limit: number, show = times): Pick<Line, 'figure' | 'target'> {
  return { figure: show(value), target: { text: `≤ ${show(limit)}`, met: value <= limit } };
}

export function failure(work: string, error: unknown): Line {
  return { work, figure: `failed: ${(error as Error).message.split('\n')[0]}`, failed: true };
}

export function markdownTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = header.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]!.length)));
  return [header, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`)
    .join('\n');
}

export function cellsOf({ work, baseline = '', proxied = '', figure, target }: Line): string[] {
  return [work, baseline, proxied, figure, target ? `${target.text}: ${target.met ? 'met' : 'MISSED'}` : ''];
}
