import pg from 'pg';
import { Refusal } from '../sql/refusal.js';
import { ConnectionState } from '../wire/protocol.js';
import { isUnread } from './exposure.js';
import { readFingerprint, readMoment, type Fingerprint } from './fingerprint.js';
import { requireInstalled } from './format.js';
import { inCatalogSnapshot, readCatalog } from './load.js';
import type { Catalog } from './model.js';
import { readObjectsOf, type Objects } from './objects.js';

/** How long after a check began its catalog may be used without another. */
export const CATALOG_LEASE_MS = 20;
/** How soon a catalog that lacks a locked view's definition is read again. */
const RETRY_MS = 1000;
/** Another transaction is changing the policy, or the server takes no writes. */
const CANNOT_WRITE_NOW = new Set(['55P03', '25006', '40001']);

interface Loaded {
  readonly catalog: Catalog;
  readonly builtIn: Objects;
  readonly fingerprint: Fingerprint;
  /** When to load again even if nothing has changed. */
  readonly expires: number;
  /** Nothing had committed between the last two checks. */
  readonly quiet?: boolean;
}

/** Clients see this, and must not take it for a fault of their own password, or learn the proxy's address. */
function explainRejection(error: unknown): never {
  if (!(error instanceof pg.DatabaseError && error.code?.startsWith('28'))) throw error;
  throw new Refusal("PostgreSQL rejects the proxy's service login", {
    sqlstate: ConnectionState.failure,
    detail:
      error.code === '28P01'
        ? 'Its password is wrong, or the role is gone.'
        : 'The role is gone or may not log in, or pg_hba.conf does not admit it.',
    hint: 'The DBA can run pacsql init, and start the proxy with the URL that it prints.',
  });
}

/** The current catalog, read again only when its fingerprint changes. */
export class CatalogCache {
  private loaded: Loaded | undefined;
  private leasedFrom = -Infinity;
  private invalidatedAt = -Infinity;
  private running: Promise<Catalog> | undefined;
  private queued: Promise<Catalog> | undefined;
  private readonly prepared = new WeakSet<pg.ClientBase>();

  constructor(private readonly pool: pg.Pool) {}

  /** Reflects everything committed before the call. It is the same object for as long as nothing changes. */
  fresh(): Promise<Catalog> {
    if (this.queued) return this.queued;
    if (!this.running) return this.startCheck();
    // The running check may have read before this call, so all later callers share the next one.
    const next = (): Promise<Catalog> => {
      this.queued = undefined;
      return this.startCheck();
    };
    this.queued = this.running.then(next, next);
    return this.queued;
  }

  /** The catalog as of at most one lease ago, if there is one. */
  recent(): Catalog | undefined {
    const age = performance.now() - this.leasedFrom;
    if (age >= CATALOG_LEASE_MS || this.leasedFrom <= this.invalidatedAt) return undefined;
    // A failure here ends the lease, and the next caller of `fresh` meets it.
    if (age >= CATALOG_LEASE_MS / 2 && !this.running) this.fresh().catch(() => undefined);
    return this.loaded?.catalog;
  }

  /** Ends the lease, also that of a check now running. */
  invalidate(): void {
    this.invalidatedAt = performance.now();
  }

  private startCheck(): Promise<Catalog> {
    this.running = this.check().finally(() => (this.running = undefined));
    return this.running;
  }

  private async check(): Promise<Catalog> {
    const client = await this.pool.connect().catch(explainRejection);
    // A pool does not listen to a client that is checked out. The query in flight reports the error.
    const ignore = (): void => undefined;
    client.on('error', ignore);
    try {
      await this.prepare(client);
      const began = performance.now();
      this.loaded = (await this.confirm(client)) ?? (await this.load(client));
      this.leasedFrom = began;
      client.release();
      return this.loaded.catalog;
    } catch (error) {
      client.release(true);
      throw error;
    } finally {
      client.off('error', ignore);
    }
  }

  private async prepare(client: pg.ClientBase): Promise<void> {
    if (this.prepared.has(client)) return;
    await client.query('SET search_path = pg_catalog, pg_temp; SET jit = off');
    await requireInstalled(client);
    this.prepared.add(client);
  }

  private async confirm(client: pg.ClientBase): Promise<Loaded | undefined> {
    const { loaded } = this;
    if (!loaded || performance.now() >= loaded.expires) return undefined;
    // On a server that keeps committing, the cheap question would only put off the dear one.
    if (loaded.quiet && (await readMoment(client)) === loaded.fingerprint.moment) return loaded;
    const fingerprint = await readFingerprint(client);
    if (fingerprint.digest !== loaded.fingerprint.digest) return undefined;
    return { ...loaded, fingerprint, quiet: fingerprint.moment === loaded.fingerprint.moment };
  }

  private async load(client: pg.ClientBase): Promise<Loaded> {
    await client.query('CALL pacsql.remember(false)').catch((error: unknown) => {
      if (!(error instanceof pg.DatabaseError && CANNOT_WRITE_NOW.has(error.code ?? ''))) throw error;
    });
    return inCatalogSnapshot(client, async () => {
      const fingerprint = await readFingerprint(client);
      const sameServer = this.loaded?.fingerprint.server === fingerprint.server;
      const builtIn = (sameServer && this.loaded?.builtIn) || (await readObjectsOf(client, 'server'));
      const catalog = await readCatalog(client, builtIn);
      const incomplete = [...catalog.relations.values()].some(
        (relation) =>
          isUnread(relation) || relation.columns.some(({ generated }) => generated?.virtual && !generated.expression),
      );
      return { catalog, builtIn, fingerprint, expires: incomplete ? performance.now() + RETRY_MS : Infinity };
    });
  }
}
