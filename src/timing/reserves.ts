/**
 * PostgreSQL sizes a hash table by its estimate, and clears all of it for each run, however few rows come. A query can
 * inflate that estimate at will. An estimate of private rows follows their statistics, so it is bounded here instead.
 */
import { sumOf } from '../mechanisms/sums.js';
import { inputsOf, keepsLeft, type PlanNode, rowsProbed, withInputs } from './plan-node.js';
import type { Rows } from './rows.js';
import type { Scale } from './scale.js';
import type { Sources } from './sources.js';
import type { Uniqueness } from './uniqueness.js';

/** What one run sets up for rows that never come. */
export interface Reserve {
  readonly bytes: number;
  /** A join that expects to spill starts a file for each batch that a row falls in. */
  readonly files: number;
}

/** The bytes that one hash table may take. */
export interface HashMemory {
  readonly most: number;
  /** A table of this size still fits under this statement's `work_mem`, which is secret. */
  readonly fits: number;
}

/** A table's length is rounded up to a power of two. */
const [BYTES_PER_GROUP, BYTES_PER_BUCKET] = [54, 16];
const BYTES_PER_JOINED_ROW = 100;
/** Beside its values, for a hashed row's headers and bucket. */
const ROW_OVERHEAD = 48;

export class Reserves {
  private readonly estimates = new Map<PlanNode, number>();

  constructor(
    private readonly scale: Scale,
    private readonly sources: Sources,
    private readonly uniqueness: Uniqueness,
    private readonly cte: (scan: PlanNode) => PlanNode | undefined,
    private readonly memory: HashMemory,
  ) {}

  /** For the distinct rows of `source`, of which `counted` are paid for as rows. */
  forGroups(source: PlanNode, counted: number): Reserve {
    return { bytes: Math.min(BYTES_PER_GROUP * this.excess(source, counted), 2 * this.memory.most), files: 0 };
  }

  forJoin(source: PlanNode, counted: number): Reserve {
    const excess = this.excess(source, counted);
    const batches = Math.min(Math.floor((BYTES_PER_JOINED_ROW * excess) / this.memory.most), this.memory.most);
    const bytes =
      Math.min(BYTES_PER_BUCKET * excess, this.memory.most / 4) +
      Math.min(BYTES_PER_BUCKET * batches, this.memory.most);
    return { bytes, files: 2 * batches };
  }

  /**
   * Whether a join may split its rows into batches. It skips a batch that one side has no row for, so one unit can
   * switch that on. The estimate decides it in PostgreSQL too. Rows that the query multiplies or widens can outgrow it.
   */
  maySpill(hash: PlanNode, counted: Rows, longBytes: number): boolean {
    const { 'Plan Rows': planned = 0, 'Plan Width': width = 0 } = hash;
    const rowBytes = ROW_OVERHEAD + width;
    const stored = withInputs(hash).reduce(
      (most, node) => Math.max(most, this.sources.scanned(node)?.rows.all ?? 0),
      0,
    );
    const isChosen = counted.unit === 0 || (this.scale.fanOut > 1 && counted.all > stored);
    return Math.max(planned * rowBytes, counted.all * (longBytes + (isChosen ? rowBytes : 0))) > this.memory.fits;
  }

  private excess(source: PlanNode, counted: number): number {
    return Math.max(0, this.mostExpected(source) - counted);
  }

  private mostExpected(node: PlanNode): number {
    const rows = this.estimates.get(node) ?? Math.min(Number.MAX_VALUE, Math.max(1, this.derive(node)));
    this.estimates.set(node, rows);
    return rows;
  }

  private derive(node: PlanNode): number {
    const { 'Node Type': type, 'Plan Rows': planned = 1 } = node;
    const [left, right] = inputsOf(node);
    const scanned = this.sources.scanned(node);
    if (scanned?.table.owner) return rowsProbed(node, scanned) ?? scanned.rows.all;
    // These estimates are constants, or come from public statistics.
    if (scanned || /^(Function|Values) Scan$/.test(type)) return planned;
    if (type === 'ProjectSet' && left) return this.mostExpected(left) * Math.round(planned / (left['Plan Rows'] || 1));
    const stored = this.cte(node);
    if (stored) return this.mostExpected(stored);
    if (!left) return type === 'Result' ? 1 : this.scale.joined.all;
    if (node.Strategy === 'Plain') return 1;
    if (!node['Join Type'] || !right) return sumOf(this.sources.wholeInputs(node), (parts) => this.ofParts(parts));
    if (keepsLeft(node)) return this.mostExpected(left);
    const isLoop = type === 'Nested Loop';
    if (!isLoop && (this.uniqueness.keepsRight(node) || /^Right (Semi|Anti)$/.test(node['Join Type'])))
      return this.mostExpected(right);
    return this.mostExpected(left) * this.mostExpected(right);
  }

  /** Each partition is expected to have a row, and that of a private table stands for all of it. */
  private ofParts(parts: readonly [PlanNode, ...PlanNode[]]): number {
    if (!this.sources.scanned(parts[0])?.table.owner) return sumOf(parts, (part) => this.mostExpected(part));
    return parts.reduce((most, part) => Math.max(most, this.mostExpected(part)), 0) + parts.length - 1;
  }
}
