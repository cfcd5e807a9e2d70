import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pg from 'pg';
import type { Oid } from '../sql/values.js';
import { Pacer } from '../wire/pacer.js';
import { Dependencies, isIncomplete } from './dependencies.js';
import { merge, readFingerprint, type Fingerprint } from './fingerprint.js';
import { factsOf, inCatalogSnapshot, readCatalog, type Facts } from './load.js';
import type { Mentions } from './mentions.js';
import type { Catalog, Relation } from './model.js';
import { refreshObjects } from './refresh.js';

/** How soon a catalog that lacks something that was locked is read again. */
const RETRY_MS = 1000;
/** Another transaction is changing the policy, or the server takes no writes. */
const CANNOT_WRITE_NOW = new Set(['55P03', '25006', '40001']);
const MAX_REMEMBERED_BYTES = 16_000_000;
const NAME_BYTES = 64;

/** When something was last found to be as the database has it. */
export interface Confirmation {
  /** When that check began, by `performance.now()`. */
  at: number;
  moment?: string;
}

/** The part of a catalog on which some statements depend. */
export interface Part extends Confirmation {
  /** Undefined for all of it. */
  readonly names?: readonly string[];
}

/** One catalog, and how far it is known to be still true. */
export class Snapshot {
  readonly whole: Confirmation;
  /** When to load again even if nothing has changed. */
  readonly expires: number;
  private readonly dependencies: Dependencies;
  private readonly parts = new LRUCache<string, Part>({
    maxSize: MAX_REMEMBERED_BYTES,
    sizeCalculation: ({ names = [] }, key) => key.length + NAME_BYTES * (names.length + 1),
  });

  private constructor(
    readonly catalog: Catalog,
    readonly fingerprint: Fingerprint,
    readonly merged: Fingerprint,
    /** Their names, by oid. */
    private readonly schemas: ReadonlyMap<Oid, string>,
    began: number,
  ) {
    this.whole = { at: began, moment: fingerprint.moment };
    this.expires = [...catalog.relations.values()].some(isIncomplete) ? performance.now() + RETRY_MS : Infinity;
    this.dependencies = new Dependencies(catalog);
  }

  static async load(client: pg.ClientBase, previous: Snapshot | undefined): Promise<Snapshot> {
    await client.query('CALL pacsql.remember(false)').catch(unlessBusy);
    const began = performance.now();
    const snapshot = await inCatalogSnapshot(client, async () => {
      const fingerprint = await readFingerprint(client);
      const { rows } = await client.query<[Oid, string]>({
        text: 'SELECT oid, nspname FROM pg_namespace',
        rowMode: 'array',
      });
      const schemas = new Map(rows);
      const catalog = await readCatalog(client, await previous?.objectsStillKnown(client, fingerprint, schemas));
      const merged = await merge(fingerprint);
      await nextTurn();
      return new Snapshot(catalog, fingerprint, merged, schemas, began);
    });
    await rememberOncePrivate(client, snapshot.catalog).catch(unlessBusy);
    return snapshot;
  }

  get installation(): Oid | undefined {
    return this.catalog.relationsByName.get('format')?.find(({ schema }) => schema === 'pacsql')?.oid;
  }

  partFor(mentions: Mentions): Part {
    let part = this.parts.get(mentions.key);
    if (!part) this.parts.set(mentions.key, (part = { names: this.dependencies.of(mentions), at: -Infinity }));
    return part;
  }

  private async objectsStillKnown(
    client: pg.ClientBase,
    { server, named }: Fingerprint,
    schemas: ReadonlyMap<Oid, string>,
  ): Promise<Partial<Facts>> {
    if (server !== this.fingerprint.server) return {};
    const { builtIn, own } = factsOf(this.catalog);
    if ([...schemas].some(([oid, name]) => (this.schemas.get(oid) ?? name) !== name)) return { builtIn };
    const before = this.fingerprint.named;
    const changed = new Set<string>();
    const pacer = new Pacer();
    await pacer.each(named, ([name, hash]) => before.get(name) !== hash && changed.add(name));
    await pacer.each(before.keys(), (name) => named.has(name) || changed.add(name));
    return { builtIn, own: await refreshObjects(client, own, changed) };
  }
}

function unlessBusy(error: unknown): void {
  if (!(error instanceof pg.DatabaseError && CANNOT_WRITE_NOW.has(error.code ?? ''))) throw error;
}

/** Stores which relations have held private rows, and whether each is public by now. */
async function rememberOncePrivate(client: pg.ClientBase, catalog: Catalog): Promise<void> {
  const stored = new Map(factsOf(catalog).policy.oncePrivate.map(({ relation, isPublic }) => [relation, isPublic]));
  const isPublic = ({ exposure }: Relation): boolean => exposure.kind === 'public';
  const changed = [...catalog.relations.values()].filter((it) => it.wasPrivate && stored.get(it.oid) !== isPublic(it));
  if (changed.length === 0) return;
  await client.query(
    `INSERT INTO pacsql.once_private
     SELECT * FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.oid[]), pg_catalog.unnest($2::pg_catalog.bool[]))
     ON CONFLICT (relation) DO UPDATE SET is_public = excluded.is_public`,
    [changed.map(({ oid }) => oid), changed.map(isPublic)],
  );
}
