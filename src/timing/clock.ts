/** Runs a statement's passes under pinned plans, and keeps count of what its reply must hide. */
import type { Budget } from '../mechanisms/price.js';
import type { FanOut } from '../rewriter/privacy/growth.js';
import type { Extent } from '../rewriter/stages/model.js';
import type { RowCost } from '../rewriter/work/walk.js';
import type { SessionState } from '../settings/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { SqlRunner, Statement } from '../sql/values.js';
import { MeasureFault } from '../wire/measure-fault.js';
import type { Snapshot } from '../wire/service-pool.js';
import { chooseFee, feesFor, meanDelay } from './delay.js';
import { doubledPast, type Overruns } from './overruns.js';
import { explainBlindly, isExplain, pinPartitions, planPass } from './planner.js';
import { ORDINARY_ROW_BYTES, PER_PROBE } from './rates.js';
import type { HashMemory } from './reserves.js';
import { type Scale, scaleOf } from './scale.js';
import type { Tables } from './tables.js';

export interface Terms {
  readonly session: SessionState;
  readonly signal: AbortSignal;
  readonly budget: Pick<Budget, 'rho'>;
}

/** All of it is public or has been released. */
export interface StageFacts {
  readonly extent: Extent;
  readonly fanOuts: readonly FanOut<number>[];
  readonly rowCost: RowCost;
  /** The parts of it that read nothing private. */
  readonly rehearsals: readonly Statement[];
  /** Asked once the stage has been measured. */
  isNarrow(): boolean;
}

/** The statement's one snapshot. */
export interface Clock {
  /** For SQL that reads nothing private. */
  readonly runner: SqlRunner;
  /** Private rows are read only through the runner that this gives. */
  stage<T>(facts: StageFacts, measure: (runner: SqlRunner) => Promise<T>): Promise<T>;
  /** Gives the fee, once all stages have cost the ρ of `price`. */
  settle(price: number): number;
}

export function unpadded(runner: SqlRunner): Clock {
  return { runner, stage: (_, measure) => measure(runner), settle: () => 0 };
}

/** A deadline is this many times the bound on the work, plus time to start workers and to read the tables from disk. */
const GENEROSITY = 4;
const STARTING_MS = 25;
const BYTES_PER_MS = 500_000;
/** What PostgreSQL sets up for the first row that gets through, which in a narrow answer may be the one unit's. */
const FIRST_ROW_MS = 0.5;
const ROUND_TRIP_MS = 5;
const LONGEST_DELAY_MS = 120_000;
/** Running out of memory or temporary space is an error, so what one unit decides must stay far below any limit. */
const MOST_SWAYED_BYTES = 2 ** 30;

const deadlineFor = (microseconds: number, { bytes }: Scale): number =>
  STARTING_MS + (GENEROSITY * microseconds) / 1000 + bytes / BYTES_PER_MS;

/** A stage that has run. Either a delay or its hold hides what one unit does there. */
interface Finished {
  /** What one unit can add or switch off. Infinite if the stage must be held. */
  readonly swayMs: number;
  readonly deadlineMs: number;
  /** What is left of its hold. */
  readonly leftMs: number;
}

export class PaddedClock implements Clock {
  private readonly finished: Finished[] = [];
  private readonly forecast = { unitMs: 0, holdMs: 0 };
  /** What one unit can add in the proxy, which may go on after its stage. */
  private sentMs = 0;
  private fee: number;

  constructor(
    readonly runner: Snapshot,
    private readonly tables: Tables,
    private readonly overruns: Overruns,
    private readonly terms: Terms,
    private readonly memory: HashMemory,
  ) {
    [this.fee] = feesFor(0, terms.budget);
  }

  /** The reply must be held for `heldMs`, and then delayed so as to hide `unitMs` for the fee. */
  get owed(): { readonly heldMs: number; readonly unitMs: number; readonly fee: number } {
    const owed = { heldMs: 0, unitMs: this.sentMs, fee: this.fee };
    for (const { swayMs, deadlineMs, leftMs } of this.finished) {
      if (meanDelay(swayMs, this.fee) > deadlineMs) owed.heldMs += leftMs;
      else owed.unitMs += swayMs;
    }
    return owed;
  }

  settle(price: number): number {
    const { session, budget } = this.terms;
    if (!session.settings.privacy_hold) this.fee = chooseFee(this.forecast, price, budget);
    return this.fee;
  }

  async stage<T>(facts: StageFacts, measure: (runner: SqlRunner) => Promise<T>): Promise<T> {
    const { extent, fanOuts, rowCost } = facts;
    const { runner: snapshot, overruns } = this;
    const { session } = this.terms;
    const scale = scaleOf(extent, fanOuts, await this.tables.read(extent.tables, snapshot), rowCost.listBytes);
    pinPartitions(snapshot, scale);
    let [deadlineMs, spentMs, busyMs, unitMs, preparingMs] = [0, 0, 0, 0, 0];
    /** What one unit can add or switch off, behind each kind of answer. */
    const swayMs = { broad: 0, narrow: 0 };
    let bytes: number | undefined = scale.bytes;
    let rehearsedMs: number | undefined;
    const stream: SqlRunner['stream'] = async (statement, onRow) => {
      if (isExplain(statement)) return explainBlindly(snapshot, statement, scale, onRow);
      const planning = performance.now();
      const pass = await planPass(snapshot, statement, scale, rowCost, this.memory);
      const { whole, unit, skippable, skippableIfNarrow, sent } = pass.bound;
      if (unit === 0) return pass.run(onRow);
      if (pass.bound.marksPublicIndex) throw wouldMarkIndex();
      const ownMs = (unit + rowCost.once) / 1000;
      const dueMs = deadlineFor(whole + rowCost.once, scale);
      const waitMs = Math.min(meanDelay(unitMs + ownMs + skippable / 1000, this.fee), deadlineMs + dueMs);
      const sortedBytes = pass.bound.swayedRows * (rowCost.keptBytes - ORDINARY_ROW_BYTES);
      if (Math.max(sortedBytes, pass.bound.swayedBytes) > MOST_SWAYED_BYTES) throw tooLargeToHide();
      // A bound that has overflowed into NaN would mean no wait at all.
      if (!(waitMs <= LONGEST_DELAY_MS) || Object.values(pass.bound).some(Number.isNaN)) throw tooSlowToHide();
      this.sentMs += sent / 1000;
      unitMs += ownMs;
      rehearsedMs ??= await rehearse(facts.rehearsals, snapshot);
      const lazyMs = skippable > 0 || pass.bound.rescans ? Math.max(skippable / 1000, rehearsedMs) : 0;
      const heavyMs = (unit * scale.timesIfNarrow + rowCost.once) / 1000;
      swayMs.broad += ownMs + lazyMs;
      swayMs.narrow += FIRST_ROW_MS + heavyMs + Math.max(skippableIfNarrow / 1000, rehearsedMs);
      deadlineMs += dueMs + GENEROSITY * rehearsedMs;
      if (pass.bound.isRemote) bytes = undefined;
      const [start, loop] = [performance.now(), performance.eventLoopUtilization()];
      preparingMs += start - planning;
      await pass.run(onRow).finally(() => {
        spentMs += performance.now() - start;
        busyMs += performance.eventLoopUtilization(loop).active;
      });
    };

    const began = performance.now();
    const [outcome] = await Promise.allSettled([measure({ stream })]);
    if (outcome.status === 'rejected' && outcome.reason instanceof MeasureFault) throw outcome.reason;
    const { slack, isAlwaysHeld } = overruns.standingOf(session.loginRole);
    await overruns.judge(session.loginRole, { deadlineMs, spentMs, busyMs, bytes }, snapshot);
    // A hold covers what the proxy does with a pass's rows too, which may go on after the pass.
    const workedMs = performance.now() - began - preparingMs;

    const isHeld = outcome.status === 'rejected' || isAlwaysHeld || session.settings.privacy_hold;
    this.finished.push({
      swayMs: isHeld ? Infinity : facts.isNarrow() ? swayMs.narrow : swayMs.broad,
      deadlineMs,
      leftMs: deadlineMs > 0 ? doubledPast(workedMs, deadlineMs * slack) - workedMs : 0,
    });
    if (outcome.status === 'rejected') throw outcome.reason;
    this.foresee(facts, scale);
    return outcome.value;
  }

  /** As if each joined row took one lookup in each table. */
  private foresee(facts: StageFacts, scale: Scale): void {
    const perRow = facts.rowCost.perRow + PER_PROBE * facts.extent.tables.length;
    const unitMs = (scale.joined.unit * perRow) / 1000;
    this.forecast.unitMs += facts.isNarrow() ? FIRST_ROW_MS + unitMs * scale.timesIfNarrow : unitMs;
    this.forecast.holdMs += deadlineFor(scale.joined.all * perRow, scale);
  }
}

/** The time that some statements take, beyond that of sending and planning them. */
async function rehearse(statements: readonly Statement[], runner: SqlRunner): Promise<number> {
  const start = performance.now();
  for (const statement of statements) await runner.stream(statement, () => undefined);
  return Math.max(0, performance.now() - start - ROUND_TRIP_MS * statements.length);
}

function tooSlowToHide(): Refusal {
  return new Refusal("one individual's rows could slow this query too much", {
    sqlstate: SqlState.programLimitExceeded,
    detail: `To hide that, its answer would have to wait for over ${LONGEST_DELAY_MS / 1000} s.`,
    hint: 'Write a subquery that runs for each row as a join to a grouped one, or have the DBA index the link columns. Or pair each private row with fewer others.',
  });
}

function tooLargeToHide(): Refusal {
  return new Refusal("one individual's rows could make this query use too much space", {
    sqlstate: SqlState.programLimitExceeded,
    detail: 'It could take over a gigabyte for long values or hash tables, only because of them.',
    hint: 'Group, sort and count shorter values, or move the subquery that does so into FROM.',
  });
}

function wouldMarkIndex(): Refusal {
  return new Refusal('this query would leave a trace of private rows in the index of a public table', {
    sqlstate: SqlState.featureNotSupported,
    hint: 'Have the DBA turn enable_seqscan on for the service login.',
  });
}
