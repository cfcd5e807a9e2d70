/** Finds the identities that a statement's exact figures would obey, and makes its released ones obey them too. */
import { nameOf } from '../../measure/first-pass.js';
import type { Finding, Measurement, ReleasedRows } from '../../measure/model.js';
import { inputAt, scaleOf } from '../../measure/probes/inputs.js';
import { type Cell, exactCell } from '../../mechanisms/cell.js';
import type { Cube, Term } from '../../rewriter/cubes/model.js';
import { nth } from '../../rewriter/plan/build.js';
import type { Program } from '../../rewriter/stages/model.js';
import type { Label, Names } from './labels.js';
import { Figure, fit, gapOf, type Quotient, type Sum, varianceOf } from './least-squares.js';
import { splitBy } from './partition.js';

interface Measured {
  readonly cube: Cube | undefined;
  readonly measurement: Measurement;
  readonly rows: ReleasedRows;
  readonly hiddenShare: number;
}

type Table = Measured & { readonly cube: Cube; readonly label: Label };
type Row = ReleasedRows[number];

/** Parts that miss their whole by more standard errors than this leave out rows: hidden ones, or those with a NULL. */
const TOO_FAR = 3;

export function reconciled(
  program: Program,
  measured: readonly ReleasedRows[],
  findings: readonly Finding[],
  names: Names | undefined,
): readonly ReleasedRows[] {
  if (!names) return measured;
  const stages = program.stages.map(({ measurement }, stage): Measured => {
    const { hiddenShare } = nth(findings, stage);
    return { cube: program.cubes.stages[stage], measurement, rows: nth(measured, stage), hiddenShare };
  });
  const tables = stages
    .flatMap(({ cube, ...stage }) => (cube ? [{ ...stage, cube, label: names.label(cube) }] : []))
    .sort((one, other) => other.cube.keys.length - one.cube.keys.length);
  const identities = new Identities(names);
  for (const [index, table] of tables.entries()) {
    identities.addQuotients(table);
    identities.addSplits(table);
    for (const coarse of tables.slice(index + 1)) identities.addSubtotals(table, coarse);
  }
  const { sums, quotients, figures } = identities;
  if (sums.length + quotients.length === 0) return measured;
  fit(sums, quotients);
  return stages.map(({ rows }) =>
    rows.map((row) => ({ ...row, cells: row.cells.map((cell) => cell && (figures.get(cell)?.cell ?? cell)) })),
  );
}

function doubt(figures: readonly Figure[]): void {
  for (const figure of figures) figure.isInDoubt = true;
}

class Identities {
  readonly sums: Sum[] = [];
  readonly quotients: Quotient[] = [];
  /** Aggregates that were measured as one share a cell, and so stay equal. */
  readonly figures = new Map<Cell, Figure>();

  constructor(private readonly names: Names) {}

  /** An average is its sum over its count, and likewise any ratio. Without its own count, that of all rows may do. */
  addQuotients(table: Table): void {
    for (const [cell, { quotient: parts, rows }] of table.cube.cells.entries()) {
      const [top = -1, own = -1] = parts?.map(({ term }) => this.position(table, term)) ?? [];
      const bottom = own < 0 && rows ? this.position(table, rows) : own;
      for (const row of top < 0 || bottom < 0 ? [] : table.rows) {
        const [quotient, above, below] = [cell, top, bottom].map((each) => this.figure(table, row, each));
        if (!quotient || !above?.variance || !below || above === below) continue;
        const shortfall = Math.abs(quotient.value * below.value) - Math.abs(above.value);
        const stderr = Math.hypot(above.stderr, quotient.value * below.stderr, below.value * quotient.stderr);
        if (own < 0 && shortfall > TOO_FAR * stderr) continue;
        this.quotients.push({ quotient, above, below });
        if (own < 0) doubt([quotient, above, below]);
      }
    }
  }

  /** Counts and sums whose FILTERs split the rows add up to the unfiltered one, and their shares of it to 1. */
  addSplits(table: Table): void {
    const families = new Map<string, { whole: number | 'one'; cells: number[]; conditions: Term[] }>();
    for (const [cell, { part: own, quotient }] of table.cube.cells.entries()) {
      const part = own ?? quotient?.[0].part;
      if (!part || (quotient && this.names.of(quotient[1].term) !== this.names.of(part.of))) continue;
      const name = [this.names.of(part.of), !own, ...[...columnsIn(part.where)].map(this.names.of).sort()].join();
      const family = families.get(name) ?? {
        whole: own ? this.position(table, part.of) : 'one',
        cells: [],
        conditions: [],
      };
      families.set(name, family);
      family.cells.push(cell);
      family.conditions.push(part.where);
    }
    for (const { whole, cells, conditions } of families.values()) {
      const split = cells.length > 1 && whole !== -1 && splitBy(conditions, this.names);
      const [{ term }] = nth(table.cube.cells, cells[0]!).quotient ?? [nth(table.cube.cells, cells[0]!)];
      for (const row of split ? table.rows : []) {
        const total = whole === 'one' ? new Figure(exactCell(1)) : this.figure(table, row, whole);
        const parts = cells.map((cell) => this.figure(table, row, cell));
        this.addSum(total, parts, 'likely', (gap, stderr) =>
          term.name === 'count' && gap < 0 ? true : split === 'whole' && Math.abs(gap) <= TOO_FAR * stderr,
        );
      }
    }
  }

  /** A coarse group is the sum of the fine ones in it, unless the hidden fine ones could matter. */
  addSubtotals(fine: Table, coarse: Table): void {
    const rowsOf = ({ label }: Table): string => [label.source, ...label.filters.map(({ name }) => name).sort()].join();
    const positions = coarse.label.keys.map(({ name }) => fine.label.keys.findIndex((key) => key.name === name));
    if (!fine.cube.isReusable || !coarse.cube.isReusable || positions.includes(-1) || rowsOf(fine) !== rowsOf(coarse))
      return;
    const members = new Map<string, Row[]>(coarse.rows.map(({ key }) => [nameOf(key), []]));
    for (const row of fine.rows) members.get(nameOf(positions.map((at) => row.key[at] ?? null)))?.push(row);
    for (const [cell, { term, addsUp }] of coarse.cube.cells.entries()) {
      const position = this.position(fine, term);
      if (!addsUp || position < 0) continue;
      const shown = fine.rows.reduce((sum, { cells }) => sum + Math.abs(cells[position]?.value ?? 0), 0);
      const hidden = (shown * fine.hiddenShare) / (1 - fine.hiddenShare);
      for (const row of coarse.rows) {
        const parts = members.get(nameOf(row.key))!.map((member) => this.figure(fine, member, position));
        this.addSum(this.figure(coarse, row, cell), parts, hidden === 0 ? 'sure' : 'likely', (gap, stderr) => {
          // Few individuals can hold much of a total, and then only the gap shows it.
          const isHiddenSmall = hidden <= stderr && (hidden === 0 || Math.abs(gap) <= TOO_FAR * stderr);
          return isHiddenSmall || (term.name === 'count' && gap < 0);
        });
      }
    }
  }

  private addSum(
    whole: Figure | undefined,
    parts: readonly (Figure | undefined)[],
    certainty: 'sure' | 'likely',
    holds: (gap: number, stderr: number) => boolean,
  ): void {
    if (!whole || parts.length === 0 || !parts.every((part) => part !== undefined) || parts.includes(whole)) return;
    const sum = { whole, parts };
    if (!(varianceOf(sum) > 0 && holds(gapOf(sum), Math.sqrt(varianceOf(sum))))) return;
    this.sums.push(sum);
    if (certainty === 'likely') doubt([whole, ...parts]);
  }

  private position({ label }: Table, term: Term): number {
    return label.cells.indexOf(this.names.of(term));
  }

  private figure({ measurement }: Table, { cells }: Row, position: number): Figure | undefined {
    const cell = cells[position];
    if (!cell || !Number.isFinite(cell.stderr)) return undefined;
    if (this.figures.has(cell)) return this.figures.get(cell);
    const aggregate = nth(measurement.aggregates, position);
    const figure = aggregate.kind.startsWith('count')
      ? new Figure(cell, 0, Math.min(1, cell.value))
      : aggregate.kind === 'sum'
        ? new Figure(cell, scaleOf(inputAt(measurement, aggregate.input)))
        : new Figure(cell, undefined, aggregate.kind === 'ratio' && cell.low >= 0 ? 0 : -Infinity);
    this.figures.set(cell, figure);
    return figure;
  }
}

function columnsIn(condition: Term): Set<Term> {
  const terms = new Set([condition]);
  for (const term of terms) if (term.sql !== undefined) for (const arg of term.args) terms.add(arg);
  return new Set([...terms].filter(({ sql }) => sql === undefined));
}
