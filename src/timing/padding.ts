/**
 * Decides when a private query's answer, or its error, may leave. It waits a random delay that hides the work on one
 * unit's rows. Where one unit could switch other work on or off, it is also held to a deadline for all of the work.
 */
import type { Budget } from '../mechanisms/price.js';
import { type RandomSource, secureRandom } from '../mechanisms/random.js';
import type { FanOut } from '../rewriter/privacy/growth.js';
import type { Extent, StageTable } from '../rewriter/stages/model.js';
import type { RowCost } from '../rewriter/work/work.js';
import type { SessionState } from '../settings/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { SqlRunner, Statement } from '../sql/values.js';
import { abortable } from '../wire/abortable.js';
import { MeasureFault } from '../wire/measure-fault.js';
import type { ServicePool, Snapshot } from '../wire/service-pool.js';
import { drawDelay, meanDelay } from './delay.js';
import { doubledPast, Overruns } from './overruns.js';
import { explainBlindly, isExplain, pinPartitions, pinPlanner, planPass } from './planner.js';
import { scaleOf } from './scale.js';
import { Tables } from './tables.js';
import { type Wait, wait } from './wait.js';

export interface Terms {
  readonly session: SessionState;
  readonly signal: AbortSignal;
  /** The one that the timing fee was worked out for. */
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
}

export function unpadded(runner: SqlRunner): Clock {
  return { runner, stage: (_, measure) => measure(runner) };
}

export interface PaddingOptions {
  /** Called with the role whose query took longer than its deadline. */
  readonly onOverrun?: (role: string) => void;
  readonly wait?: Wait;
  readonly random?: RandomSource;
}

/** A deadline is this many times the bound on the work, plus time to start workers and to read the tables from disk. */
const GENEROSITY = 4;
const STARTING_MS = 25;
const BYTES_PER_MS = 500_000;
/** What PostgreSQL sets up for the first row that gets through, which in a narrow answer may be the one unit's. */
const FIRST_ROW_MS = 0.5;
const ROUND_TRIP_MS = 5;
const LONGEST_DELAY_MS = 120_000;
/** Running out of temporary space is an error, so wide rows that one unit decides must stay far below any limit. */
const MOST_SWAYED_BYTES = 2 ** 30;
const ORDINARY_ROW_BYTES = 1024;

export class Padding {
  private readonly random: RandomSource;
  private readonly tables: Tables;
  private readonly overruns: Overruns;

  constructor(
    private readonly snapshots: Pick<ServicePool, 'withSnapshot'>,
    private readonly options: PaddingOptions = {},
  ) {
    this.random = options.random ?? secureRandom();
    this.tables = new Tables(this.random);
    this.overruns = new Overruns(options.onOverrun);
  }

  /** The connection and its locks are kept until the wait is over, so that nobody sees the work end. */
  withClock<T>(terms: Terms, tables: readonly StageTable[], work: (clock: Clock) => Promise<T>): Promise<T> {
    const { session, budget } = terms;
    return this.snapshots.withSnapshot(session, terms.signal, async (snapshot) => {
      if (session.admin || !session.settings.privacy_timing) return work(unpadded(snapshot));
      const { signal } = snapshot;
      pinPlanner(snapshot, this.random);
      lockPublicTables(snapshot, tables);
      const clock = new PaddedClock(snapshot, this.tables, this.overruns, terms);
      const [outcome] = await Promise.allSettled([abortable(work(clock), signal)]);
      // The alarm cannot wait: lateness would show the fault before it had rung.
      if (outcome.status === 'rejected' && outcome.reason instanceof MeasureFault) throw outcome.reason;
      await (this.options.wait ?? wait)(clock.heldMs + drawDelay(clock.unitMs, budget, this.random), signal);
      signal.throwIfAborted();
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    });
  }
}

class PaddedClock implements Clock {
  /** The most that one unit can have added so far, beside what the hold hides. */
  unitMs = 0;
  /** What is left of the deadlines of the stages that are held. */
  heldMs = 0;

  constructor(
    readonly runner: Snapshot,
    private readonly tables: Tables,
    private readonly overruns: Overruns,
    private readonly terms: Terms,
  ) {}

  async stage<T>(facts: StageFacts, measure: (runner: SqlRunner) => Promise<T>): Promise<T> {
    const { extent, fanOuts, rowCost } = facts;
    const { runner: snapshot, overruns } = this;
    const { budget, session } = this.terms;
    const scale = scaleOf(extent, fanOuts, await this.tables.read(extent.tables, snapshot), rowCost.listBytes);
    pinPartitions(snapshot, scale);
    let [deadlineMs, spentMs, busyMs, unitMs] = [0, 0, 0, 0];
    /** What one unit can add or switch off, behind each kind of answer. */
    const swayMs = { broad: 0, narrow: 0 };
    let bytes: number | undefined = scale.bytes;
    let rehearsedMs: number | undefined;
    const stream: SqlRunner['stream'] = async (statement, onRow) => {
      if (isExplain(statement)) return explainBlindly(snapshot, statement, scale, onRow);
      const pass = await planPass(snapshot, statement, scale, rowCost);
      const { whole, unit, skippable, skippableIfNarrow, sent } = pass.bound;
      if (unit === 0) return pass.run(onRow);
      const ownMs = (unit + rowCost.once) / 1000;
      const dueMs = STARTING_MS + (GENEROSITY * (whole + rowCost.once)) / 1000 + scale.bytes / BYTES_PER_MS;
      const waitMs = Math.min(meanDelay(unitMs + ownMs, budget), deadlineMs + dueMs);
      if (!(waitMs <= LONGEST_DELAY_MS)) throw tooSlowToHide();
      if (pass.bound.swayedRows * (rowCost.keptBytes - ORDINARY_ROW_BYTES) > MOST_SWAYED_BYTES) throw tooLargeToHide();
      this.unitMs += sent / 1000;
      unitMs += ownMs;
      rehearsedMs ??= await rehearse(facts.rehearsals, snapshot);
      const lazyMs = skippable > 0 || pass.bound.rescans ? Math.max(skippable / 1000, rehearsedMs) : 0;
      const heavyMs = (unit * scale.timesIfNarrow + rowCost.once) / 1000;
      swayMs.broad += ownMs + lazyMs;
      swayMs.narrow += FIRST_ROW_MS + heavyMs + Math.max(skippableIfNarrow / 1000, rehearsedMs);
      deadlineMs += dueMs + GENEROSITY * rehearsedMs;
      if (pass.bound.isRemote) bytes = undefined;
      const [start, loop] = [performance.now(), performance.eventLoopUtilization()];
      await pass.run(onRow).finally(() => {
        spentMs += performance.now() - start;
        busyMs += performance.eventLoopUtilization(loop).active;
      });
    };

    const [outcome] = await Promise.allSettled([measure({ stream })]);
    if (outcome.status === 'rejected' && outcome.reason instanceof MeasureFault) throw outcome.reason;
    const { slack, isAlwaysHeld } = overruns.standingOf(session.loginRole);
    const judging = performance.now();
    await overruns.judge(session.loginRole, { deadlineMs, spentMs, busyMs, bytes }, snapshot);
    if (spentMs > deadlineMs) spentMs += performance.now() - judging;

    // Either way hides what one unit does, so the quicker is taken.
    const sway = facts.isNarrow() ? swayMs.narrow : swayMs.broad;
    const isQuicker = meanDelay(sway, budget) > deadlineMs;
    if (outcome.status === 'rejected' || isQuicker || isAlwaysHeld || session.settings.privacy_hold) {
      this.heldMs += doubledPast(spentMs, deadlineMs * slack) - spentMs;
    } else this.unitMs += sway;
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }
}

/** The time that some statements take, beyond that of sending and planning them. */
async function rehearse(statements: readonly Statement[], runner: SqlRunner): Promise<number> {
  const start = performance.now();
  for (const statement of statements) await runner.stream(statement, () => undefined);
  return Math.max(0, performance.now() - start - ROUND_TRIP_MS * statements.length);
}

/**
 * An analyst may be able to lock a public table. If a later stage were the first to wait for it, they would see when
 * the earlier ones had ended. Parsing a statement takes its locks.
 */
function lockPublicTables(snapshot: Snapshot, tables: readonly StageTable[]): void {
  const names = new Set(tables.flatMap(({ name, owner }) => (owner ? [] : name)));
  const sql = `SELECT FROM ${[...names].map((name, index) => `${name} t${index}`).join(', ')}`;
  if (names.size > 0) snapshot.prepare('pacsql_locks', { sql, parameters: [] });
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
    detail: 'It could sort or group over a gigabyte of long values only because of them.',
    hint: 'Group, sort and count shorter values, or move the subquery that does so into FROM.',
  });
}
