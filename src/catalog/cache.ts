import type pg from 'pg';
import { CatalogConnections, within } from './connections.js';
import { agree, readFingerprint, readMerged } from './fingerprint.js';
import { Lane } from './lane.js';
import { NO_MENTIONS, type Mentions } from './mentions.js';
import type { Catalog } from './model.js';
import { readMoment } from './moment.js';
import { Snapshot, type Part } from './snapshot.js';

/** How old a check may be for a statement that names nothing, such as COMMIT, and so can show no row. */
export const CATALOG_LEASE_MS = 20;
/** A check of more names than this takes a connection of its own, so that it holds up no smaller one. */
const MAX_NARROW_NAMES = 200;
/** Between checks of the whole catalog that nobody waits for, as a multiple of the time that the last one took. */
const REST_FACTOR = 20;

export interface CatalogEvents {
  onLostConnection?(error: unknown): void;
  /** The schema `pacsql` has been dropped and made again, as by a restore. What was prepared against it is void. */
  onReinstalled?(): void;
}

interface Question {
  readonly snapshot: Snapshot;
  readonly part: Part;
}

/**
 * The catalog, read again only when its fingerprint changes. A statement waits for a check of the objects on which it
 * depends. The rest is checked in the background, and for those who ask for all of it.
 */
export class CatalogCache {
  readonly connections: CatalogConnections;
  private snapshot?: Snapshot;
  private readonly narrow = new Lane((questions: readonly Question[]) => this.checkParts(questions, true));
  private readonly wide = new Lane((questions: readonly Question[]) => this.checkParts(questions, false));
  private readonly whole = new Lane<void, Catalog>(() => this.checkWhole());
  /** The moment of the last check, and whether nothing had committed since the one before. */
  private last: { readonly moment?: string; readonly quiet: boolean } = { quiet: true };
  private restUntil = 0;
  private leaseEndedAt = -Infinity;
  private loadFailed = false;

  constructor(
    pool: pg.Pool,
    private readonly events: CatalogEvents = {},
  ) {
    this.connections = new CatalogConnections(pool, (error) => events.onLostConnection?.(error));
  }

  /** The last one read, of any age. */
  get current(): Catalog | undefined {
    return this.snapshot?.catalog;
  }

  /** Reflects everything committed before the call. It is the same object for as long as nothing changes. */
  fresh(): Promise<Catalog> {
    return this.whole.join();
  }

  /** The same, but only as far as a statement with these names can tell. */
  async freshFor(mentions: Mentions): Promise<Catalog> {
    return (await this.confirmed(mentions)) ?? this.fresh();
  }

  /** Whether `current` is known to be fresh for a statement that arrived at the given `performance.now()`. */
  holds(mentions: Mentions, arrival: number): boolean {
    if (!this.snapshot) return false;
    const checked = Math.max(this.snapshot.whole.at, this.snapshot.partFor(mentions).at);
    if (mentions.key !== NO_MENTIONS.key || checked <= this.leaseEndedAt) return checked > arrival;
    const age = performance.now() - checked;
    // A failure here ends the lease, and the next statement meets it.
    if (age > CATALOG_LEASE_MS / 2 && age < CATALOG_LEASE_MS && this.narrow.idle)
      this.freshFor(mentions).catch(() => 0);
    return checked > arrival || age < CATALOG_LEASE_MS;
  }

  /** Ends the lease, also that of a check now running. */
  invalidate(): void {
    this.leaseEndedAt = performance.now();
  }

  /** Whether statements can be served, as far as `ms` is enough to tell. A slow reload is no failure. */
  async isHealthy(ms: number): Promise<boolean> {
    let answered = false;
    const check = async (): Promise<void> => {
      const catalog = await this.confirmed(NO_MENTIONS);
      answered = true;
      if (!catalog || this.loadFailed) await this.fresh();
    };
    await within(ms, check()).catch(() => undefined);
    return answered && !this.loadFailed;
  }

  private async confirmed(mentions: Mentions): Promise<Catalog | undefined> {
    const { snapshot } = this;
    const part = snapshot?.partFor(mentions);
    if (!snapshot || !part?.names) return undefined;
    const lane = part.names.length > MAX_NARROW_NAMES ? this.wide : this.narrow;
    const changed = await lane.join({ snapshot, part });
    if (changed.has(part)) return undefined;
    const mayHaveChanged = part.moment !== this.snapshot?.whole.moment;
    if (mayHaveChanged && this.whole.idle && performance.now() > this.restUntil) this.fresh().catch(() => 0);
    return snapshot.catalog;
  }

  /** Gives the parts that have changed. */
  private checkParts(questions: readonly Question[], isQuick: boolean): Promise<ReadonlySet<Part>> {
    return this.connections.use(async (client, promptly) => {
      const at = performance.now();
      // On a server that keeps committing, the cheap question would only put off the other.
      const moment = this.last.quiet || !isQuick ? this.note(await promptly(readMoment(client))) : undefined;
      const doubtful = new Map<Part, Snapshot>();
      for (const { snapshot, part } of questions) {
        if (moment && (moment === part.moment || moment === snapshot.whole.moment)) Object.assign(part, { at, moment });
        else doubtful.set(part, snapshot);
      }
      const changed = new Set<Part>();
      if (doubtful.size === 0) return changed;

      const reading = readFingerprint(client, [...new Set([...doubtful.keys()].flatMap(({ names = [] }) => names))]);
      const now = await (isQuick ? promptly(reading) : reading);
      if (!moment) this.note(now.moment);
      for (const [part, { fingerprint }] of doubtful) {
        if (agree(fingerprint, now, part.names)) Object.assign(part, { at, moment: now.moment });
        else changed.add(part);
      }
      return changed;
    });
  }

  private note(moment: string | undefined): string | undefined {
    this.last = { moment, quiet: moment === this.last.moment };
    return moment;
  }

  private async checkWhole(): Promise<Catalog> {
    const began = performance.now();
    try {
      const { catalog } = await this.connections.use(async (client, promptly) => {
        const { snapshot } = this;
        const at = performance.now();
        const moment = await promptly(readMoment(client));
        if (snapshot && at < snapshot.expires) {
          const isSame = moment !== undefined && moment === snapshot.whole.moment;
          const now = isSame ? { ...snapshot.merged, moment } : await readMerged(client);
          if (agree(snapshot.merged, now)) {
            Object.assign(snapshot.whole, { at, moment: now.moment });
            return snapshot;
          }
        }
        this.snapshot = await Snapshot.load(client, snapshot);
        if (snapshot && snapshot.installation !== this.snapshot.installation) this.events.onReinstalled?.();
        return this.snapshot;
      });
      this.loadFailed = false;
      return catalog;
    } catch (error) {
      this.loadFailed = true;
      throw error;
    } finally {
      const ended = performance.now();
      this.restUntil = ended + Math.max(CATALOG_LEASE_MS, REST_FACTOR * (ended - began));
    }
  }
}
