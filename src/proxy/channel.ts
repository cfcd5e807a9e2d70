import type { Logger } from 'pino';
import { FIRST_USER_OID } from '../catalog/fingerprint.js';
import type { Mentions } from '../catalog/mentions.js';
import type { Catalog } from '../catalog/model.js';
import { checkParameterTypes } from '../gate/judge.js';
import { SqlState } from '../sql/refusal.js';
import { characterPosition } from '../sql/text.js';
import type { Oid } from '../sql/values.js';
import { decodeReport, encodeCommandComplete, encodeError, encodeNotice, encodeReport } from '../wire/backend.js';
import { bindRequests, CLOSE_RESERVED_PORTAL, Exchange, EXECUTE_RESERVED, RESERVED } from '../wire/exchange.js';
import type { Outbox } from '../wire/framing.js';
import { decodeSql, encodeParse, type RawSql } from '../wire/frontend.js';
import { PASS, SWALLOW, type Link, type Reply } from '../wire/link.js';
import { Backend, TransactionStatus } from '../wire/protocol.js';
import { admit } from './admission.js';
import { OpenChanges } from './changes.js';
import { notSupported, toRefusal } from './errors.js';
import { Registry } from './registry.js';
import type { Effect, Prepared, QuickRoute, Route } from './route.js';
import type { Services } from './services.js';

/** A portal that needs more than forwarding. */
export type Portal =
  /** It is routed, and bound anew, at the first Execute. What Postgres holds until then must never run. */
  | { readonly kind: 'deferred'; readonly statement: Prepared; readonly bind: Buffer }
  | { readonly kind: 'bound'; readonly effect: Effect; readonly tag?: string };

/** FETCH runs a portal unseen, so it must be one of which the proxy has nothing to check or note, such as another FETCH. */
const isFetchable = (portal: Portal | undefined): boolean =>
  portal === undefined || (portal.kind === 'bound' && portal.effect.kind === 'none');

/** Fails after parsing, so that in a transaction that has already failed Postgres says that instead. */
const FAILING_PARSE = encodeParse(RESERVED, 'SELECT "statement refused by pacsql"', []);
const DISCARD_PLANS = [
  ...bindRequests({ sql: 'DISCARD PLANS', parameters: [] }, RESERVED, []),
  EXECUTE_RESERVED,
  CLOSE_RESERVED_PORTAL,
];
const IN_FAILED_TRANSACTION = '25P02';
const OID_BYTES = 8;

/** One client's way to its upstream session, and what the proxy knows of that session. */
export class Channel {
  readonly exchange: Exchange;
  readonly statements: Registry<Prepared>;
  readonly portals: Registry<Portal>;
  readonly changes: OpenChanges = new OpenChanges();
  private readonly preparedRoutes = new WeakMap<Prepared, { catalog: WeakRef<Catalog>; forward: QuickRoute }>();
  /** When the message in hand arrived, or a later time at which this session committed a change. */
  private horizon = 0;
  private lastLock?: { readonly query: string; readonly batch: number; readonly runs: number };

  constructor(
    readonly link: Link,
    readonly client: Outbox,
    readonly user: string,
    readonly services: Services,
    readonly logger: Logger,
  ) {
    const rules = { maxBytes: services.limits.retainedBytes, serverEncoding: services.serverEncoding };
    this.exchange = new Exchange(link);
    this.statements = new Registry(
      link,
      rules,
      ({ sql, substitute = '', parameterTypes }) => sql.length + substitute.length + OID_BYTES * parameterTypes.length,
    );
    this.portals = new Registry(link, rules, (portal) =>
      portal.kind === 'deferred' ? portal.bind.length + portal.statement.sql.length : 0,
    );
  }

  count(route: Route): void {
    const kind = route.kind === 'forward' ? 'public' : route.counted;
    if (kind) this.services.counters.statements[kind]++;
  }

  /** The next message must not run under a catalog older than this `performance.now()`. */
  noteArrival(time: number): void {
    this.horizon = Math.max(this.horizon, time);
  }

  /** The route of a query string under the last catalog read. It may be taken once it `isConfirmed`. */
  quickRoute(sql: RawSql, parameterTypes: readonly Oid[] = []): QuickRoute | undefined {
    const catalog = this.lastCatalog();
    if (!catalog || parameterTypes.some((type) => type >= FIRST_USER_OID)) return undefined;
    try {
      const role = admit(this.user, catalog);
      if (parameterTypes.length > 0) checkParameterTypes(parameterTypes, { catalog, role });
      return this.services.readings.forward(sql, catalog, role);
    } catch {
      // The slow way meets the same error, against a fresh catalog, and reports it.
      return undefined;
    }
  }

  /** The same for a prepared statement, which is bound far more often than the catalog changes. */
  quickRouteOf(statement: Prepared): QuickRoute | undefined {
    const catalog = this.lastCatalog();
    const known = this.preparedRoutes.get(statement);
    if (catalog && known?.catalog.deref() === catalog) return known.forward;
    const forward = this.quickRoute(statement.sql, statement.parameterTypes);
    if (catalog && forward) this.preparedRoutes.set(statement, { catalog: new WeakRef(catalog), forward });
    return forward;
  }

  isConfirmed({ mentions, lock }: QuickRoute): boolean {
    return (lock === undefined || this.hasJustLocked(lock)) && this.services.catalog.holds(mentions, this.horizon);
  }

  /** A catalog that is fresh for a statement with these names, or without them for any statement. */
  freshCatalog(mentions: Mentions | undefined): Promise<Catalog> {
    const { catalog } = this.services;
    // What bars a role is a grant on some other object, and its revocation must be seen at once.
    const isBarred = Boolean(catalog.current?.roles.get(this.user)?.revocations.length);
    return mentions && !isBarred ? catalog.freshFor(mentions) : catalog.fresh();
  }

  private lastCatalog(): Catalog | undefined {
    return this.changes.policy ? undefined : this.services.catalog.current;
  }

  /** Postgres locks what a query names as it parses it. Only a check that begins afterwards confirms a route. */
  async lock(query: string): Promise<void> {
    if (this.hasJustLocked(query)) return;
    this.exchange.close({ type: 'S', name: RESERVED });
    await this.exchange.ask(encodeParse(RESERVED, query, []));
    this.lastLock = { query, batch: this.link.batch, runs: this.link.runs };
    this.noteArrival(performance.now());
  }

  /**
   * A constant that holds a private table's id makes Postgres parse and plan a prepared statement again whenever that
   * table's statistics change, and the client can tell. After this it always does.
   */
  discardPlans(): void {
    for (const request of DISCARD_PLANS) this.link.send(request, SWALLOW);
  }

  /** Nothing has been sent since that could take long, or let go of a lock. */
  private hasJustLocked(query: string): boolean {
    return this.lastLock?.query === query && this.lastLock.runs === this.link.runs;
  }

  /** A Sync could let go of locks that a verdict relies on. */
  get hasLocked(): boolean {
    return this.lastLock?.batch === this.link.batch;
  }

  /** Notes that a statement with this effect is about to be sent, and extends its reply to note the outcome. */
  track(effect: Effect, reply: Reply): Reply {
    switch (effect.kind) {
      case 'none':
      case 'copyIn':
        return reply;
      case 'transaction':
      case 'change':
        this.changes.note(effect, this.link.batch);
        return reply;
      case 'fetch':
        if (isFetchable(this.portals.get(effect.portal))) return reply;
        throw notSupported('cannot FETCH from this portal until it has been executed', 'Use DECLARE instead.');
      case 'declare':
        return { ...reply, onEnd: this.portals.change(effect.portal, undefined) };
      case 'prepare':
        return { ...reply, onEnd: this.statements.change(effect.name, effect.statement) };
      case 'deallocate':
        if (effect.name !== undefined) return { ...reply, onEnd: this.statements.change(effect.name, undefined) };
        return { ...reply, onEnd: (succeeded) => succeeded && this.statements.clear({ keepUnnamed: true }) };
    }
  }

  /** Sends a Sync or a Query. If it may commit a change of policy, the next message waits for its reply. */
  endBatch(message: Buffer, reply: Reply = PASS): Promise<void> | undefined {
    const { changes, link, client } = this;
    if (!changes.any) return void link.send(message, reply);
    const { policy } = changes;
    const mayHaveCommitted = changes.endBatch(link.batch);
    const pass = reply.onMessage ?? ((answer: Buffer): void => client.add(answer));
    const onMessage = (answer: Buffer): void => {
      const committed = answer[0] === Backend.readyForQuery && mayHaveCommitted(link.status === TransactionStatus.idle);
      if (committed) {
        this.services.catalog.invalidate();
        this.noteArrival(performance.now());
        // What is private is remembered when the catalog is read. The next statement meets any failure.
        if (policy) this.services.catalog.fresh().catch(() => 0);
      }
      pass(answer);
    };
    link.send(message, { ...reply, onMessage });
    return policy ? link.drain() : undefined;
  }

  /**
   * Passes on the reply to SQL that is not the client's text as it was sent. `offset` is the number of characters
   * that precede it there; without one the SQL is the proxy's, and errors do not point into it.
   */
  relay({ tag, offset }: { readonly tag?: string; readonly offset?: () => number } = {}): Reply {
    const place = (message: Buffer): void => {
      const report = decodeReport(message);
      const P = offset && report.P ? String(Number(report.P) + offset()) : undefined;
      const hidden = offset ? {} : { p: undefined, q: undefined, W: undefined };
      this.client.add(encodeReport(message.readUInt8(0), { ...report, ...hidden, P }));
    };
    const onMessage = (message: Buffer): void =>
      this.client.add(tag && message[0] === Backend.commandComplete ? encodeCommandComplete(tag) : message);
    return { onError: place, onNotice: place, onMessage };
  }

  /** Only while no reply is owed, or it would overtake that. */
  notice(text: string): void {
    this.client.add(encodeNotice(text));
  }

  /**
   * Reports an error, whose location if any is in `sql`. Postgres is made to fail as well, so that the batch is
   * skipped and the transaction aborted exactly as if the error had been its own.
   */
  refuse(error: unknown, sql?: RawSql): void {
    const alreadyFailed = this.exchange.takeFailure() !== undefined;
    if (this.link.halted && !alreadyFailed) return;
    const refusal = toRefusal(error, { logger: this.logger, counters: this.services.counters });
    const { sqlstate, location } = refusal.fields;
    const position = sql && location !== undefined ? characterPosition(decodeSql(sql), location) : undefined;
    const report = encodeError(refusal, 'ERROR', position);
    this.logger.debug({ sqlstate }, 'statement refused');
    if (alreadyFailed) return this.client.add(report);
    this.link.send(FAILING_PARSE, {
      onError: (own) => {
        const comesFirst = decodeReport(own).C === IN_FAILED_TRANSACTION && sqlstate !== SqlState.syntaxError;
        this.client.add(comesFirst ? own : report);
      },
    });
  }
}
