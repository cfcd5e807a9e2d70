/**
 * Decides when a private query's answer, or its error, may leave. It waits a random delay that hides the work on one
 * unit's rows. Where one unit could switch other work on or off, it is also held to a deadline for all of the work.
 */
import { type RandomSource, secureRandom } from '../mechanisms/random.js';
import type { StageTable } from '../rewriter/stages/model.js';
import { abortable } from '../wire/abortable.js';
import { MeasureFault } from '../wire/measure-fault.js';
import type { ServicePool, Snapshot } from '../wire/service-pool.js';
import { type Clock, PaddedClock, type Terms, unpadded } from './clock.js';
import { drawDelay } from './delay.js';
import { Overruns } from './overruns.js';
import { pinPlanner } from './planner.js';
import { Tables } from './tables.js';
import { type Wait, wait } from './wait.js';

export interface PaddingOptions {
  /** Called with the role whose query took longer than its deadline. */
  readonly onOverrun?: (role: string) => void;
  readonly wait?: Wait;
  readonly random?: RandomSource;
}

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
    const { session } = terms;
    return this.snapshots.withSnapshot(session, terms.signal, async (snapshot) => {
      if (session.admin || !session.settings.privacy_timing) return work(unpadded(snapshot));
      const { signal } = snapshot;
      const memory = pinPlanner(snapshot, this.random);
      lockPublicTables(snapshot, tables);
      const clock = new PaddedClock(snapshot, this.tables, this.overruns, terms, memory);
      const [outcome] = await Promise.allSettled([abortable(work(clock), signal)]);
      // The alarm cannot wait: lateness would show the fault before it had rung.
      if (outcome.status === 'rejected' && outcome.reason instanceof MeasureFault) throw outcome.reason;
      const { heldMs, unitMs, fee } = clock.owed;
      await (this.options.wait ?? wait)(heldMs + drawDelay(unitMs, fee, this.random), signal);
      signal.throwIfAborted();
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    });
  }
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
