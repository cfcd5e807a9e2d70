import { serialize } from 'pg-protocol';
import type { Logger } from 'pino';
import type { Role } from '../catalog/model.js';
import { Refusal } from '../sql/refusal.js';
import { decodeParameterStatus, encodeError, withoutProcessIds } from '../wire/backend.js';
import { MessageReader, Outbox } from '../wire/framing.js';
import { Link } from '../wire/link.js';
import {
  Backend,
  ConnectionState,
  Frontend,
  TransactionStatus,
  protocolViolation,
  upstreamLost,
} from '../wire/protocol.js';
import { Channel } from './channel.js';
import { canceled, shuttingDown, toRefusal } from './errors.js';
import { onBind, onClose, onDescribe, onExecute, onFlush, onParse, onSync } from './extended-query.js';
import type { Services } from './services.js';
import { logRefusal } from './logging.js';
import { onFunctionCall, onQuery } from './simple-query.js';
import { checkReportedSetting } from './text-settings.js';
import type { Outcome, Task } from './turn.js';

/** A session's view of its two connections. */
export interface SessionPorts {
  toClient(bytes: Buffer): void;
  toUpstream(bytes: Buffer): void;
  cancelUpstream(): Promise<void>;
  /** `congested` may have changed. */
  onProgress(): void;
  /** Called once, when both connections are to be closed. */
  onEnd(): void;
}

export interface SessionStart {
  /** As it was at login. */
  readonly role: Role;
  readonly logger: Logger;
  /** Whatever each peer sent after its part of the login. */
  readonly fromClient?: MessageReader;
  readonly fromUpstream?: MessageReader;
}

/** Reading goes on for a while behind a slow statement, so that a client that leaves is noticed. */
const MAX_WAITING_BYTES = 64 * 1024;
/** Far more than Postgres can answer without filling its output buffer, so their replies come without a Flush. */
const MAX_REQUESTS_IN_FLIGHT = 10_000;

const HANDLERS: ReadonlyMap<number, (channel: Channel, message: Buffer) => Outcome> = new Map([
  [Frontend.query, onQuery],
  [Frontend.parse, onParse],
  [Frontend.bind, onBind],
  [Frontend.describe, onDescribe],
  [Frontend.execute, onExecute],
  [Frontend.close, onClose],
  [Frontend.flush, onFlush],
  [Frontend.functionCall, onFunctionCall],
]);

/** One message is being handled, and later ones wait. */
interface Busy {
  readonly kind: 'busy';
  readonly controller: AbortController;
  /** The same as the controller's signal says, but making a signal costs as much as forwarding a statement. */
  isCancelled: boolean;
}

type State = { readonly kind: 'ready' } | Busy | { readonly kind: 'ended' };

/** One logged-in client, as bytes in and bytes out. */
export class Session {
  private readonly inbox: MessageReader;
  private readonly channel: Channel;
  private readonly role: Role;
  private state: State = { kind: 'ready' };
  private endWhenIdle = false;
  /** No waiting message came later than this `performance.now()`. */
  private lastArrival = 0;
  private work: Promise<void> = Promise.resolve();

  constructor(
    private readonly ports: SessionPorts,
    services: Services,
    { role, logger, fromClient = new MessageReader(), fromUpstream }: SessionStart,
  ) {
    const client = new Outbox((bytes) => ports.toClient(bytes));
    const link = new Link(
      {
        write: (bytes) => ports.toUpstream(bytes),
        pass: (bytes) => client.add(bytes),
        observe: (message) => this.observe(message),
        censor: role.admin ? undefined : withoutProcessIds,
      },
      fromUpstream,
    );
    this.inbox = fromClient;
    this.role = role;
    this.channel = new Channel(link, client, role.name, services, logger);
  }

  /** Whether the client has sent as much as is worth holding for now. */
  get congested(): boolean {
    const { link } = this.channel;
    const waiting = this.state.kind === 'busy' && link.mode !== 'copying' ? this.inbox.buffered : 0;
    return waiting > MAX_WAITING_BYTES || link.owed > MAX_REQUESTS_IN_FLIGHT;
  }

  /** Resolves when the message in hand is done with. A query that was stopped still has its charge to record. */
  settled(): Promise<void> {
    return this.work;
  }

  fromClient(chunk: Buffer): void {
    this.lastArrival = performance.now();
    this.inbox.push(chunk);
    this.advance();
  }

  fromUpstream(chunk: Buffer): void {
    if (this.state.kind === 'ended') return;
    try {
      this.channel.link.receive(chunk);
    } catch (error) {
      return this.end(error);
    }
    if (this.channel.link.mode === 'closed') return this.end();
    this.advance();
  }

  upstreamClosed(): void {
    this.end(upstreamLost());
  }

  /** Stops what is running, in the proxy and upstream. With nothing running it has no effect. */
  async cancel(): Promise<void> {
    if (this.state.kind === 'busy') {
      this.state.isCancelled = true;
      this.state.controller.abort(canceled('user request'));
    }
    if (!this.channel.link.idle) await this.ports.cancelUpstream();
  }

  /** Ends the session as soon as it is outside a transaction with nothing running. */
  shutDown(): void {
    this.endWhenIdle = true;
    this.advance();
  }

  /** Ends the session now, stopping what is running, and tells the client why if there is a reason. */
  end(reason?: unknown): void {
    if (this.state.kind === 'ended') return;
    const { link, client, logger, services } = this.channel;
    void this.cancel();
    if (reason !== undefined) {
      const refusal = toRefusal(reason, { logger, counters: services.counters });
      logger.info({ sqlstate: refusal.fields.sqlstate }, 'session ended by the proxy');
      if (!link.insideRow) client.add(encodeError(refusal, 'FATAL'));
    }
    this.state = { kind: 'ended' };
    if (link.idle) link.tell(serialize.end());
    link.flush();
    client.flush();
    link.close();
    this.ports.onEnd();
  }

  private observe(message: Buffer): void {
    const { link, portals, services } = this.channel;
    if (message[0] === Backend.parameterStatus) {
      checkReportedSetting(...decodeParameterStatus(message), this.role, services.serverEncoding);
    } else if (link.status === TransactionStatus.idle) portals.clear();
  }

  /** Handles the messages that need not wait, and writes out what they produce. */
  private advance(): void {
    const { link, client, services } = this.channel;
    try {
      while (this.state.kind === 'ready' || (this.state.kind === 'busy' && link.mode === 'copying')) {
        const message = this.inbox.next(services.limits.messageBytes);
        if (!message) break;
        if (link.mode === 'copying') this.onCopy(message);
        else this.onMessage(message);
      }
    } catch (error) {
      return this.end(error);
    }
    if (this.state.kind === 'ended') return;
    link.flush();
    client.flush();
    if (this.endWhenIdle && this.isIdle()) this.end(shuttingDown());
  }

  private isIdle(): boolean {
    const { link } = this.channel;
    const betweenTransactions = link.idle && !link.unsynced && link.status === TransactionStatus.idle;
    return this.state.kind === 'ready' && betweenTransactions && this.inbox.buffered === 0;
  }

  private onMessage(message: Buffer): void {
    let outcome: Outcome;
    this.channel.noteArrival(this.lastArrival);
    try {
      outcome = this.dispatch(message);
    } catch (error) {
      if (error instanceof Refusal && error.fields.sqlstate === ConnectionState.protocolViolation) throw error;
      return this.channel.refuse(error);
    }
    if (outcome === undefined) return;
    const busy: Busy = { kind: 'busy', controller: new AbortController(), isCancelled: false };
    this.state = busy;
    this.work = (outcome instanceof Promise ? outcome : this.perform(outcome, busy)).then(
      () => {
        if (this.state.kind === 'ended') return;
        this.state = { kind: 'ready' };
        this.advance();
        this.ports.onProgress();
      },
      (error: unknown) => this.end(error),
    );
  }

  private dispatch(message: Buffer): Outcome {
    const { channel } = this;
    const type = message[0];
    if (type === Frontend.sync) return onSync(channel, message);
    if (type === Frontend.terminate) return channel.link.drain().then(() => this.end());
    // Postgres too drops these outside COPY, since a client may go on sending them after an error.
    if (type === Frontend.copyData || type === Frontend.copyDone || type === Frontend.copyFail) return undefined;
    const handler = HANDLERS.get(type ?? 0);
    if (!handler) throw protocolViolation(`invalid frontend message type ${type}`);
    return channel.link.halted ? undefined : handler(channel, message);
  }

  private async perform(task: Task, busy: Busy): Promise<void> {
    const { channel } = this;
    try {
      // The slow way meets the same error, and reports it in its place among the replies.
      const send = task.shortcut && (await task.shortcut().catch(() => undefined));
      if (send && !busy.isCancelled && !channel.link.halted) return await send();
      await channel.link.drain();
      if (!channel.link.halted || channel.exchange.hasFailed) await task.run({ channel, controller: busy.controller });
    } catch (error) {
      await channel.link.drain();
      await logRefusal(channel, error, task.sql);
      channel.refuse(error, task.sql);
    }
  }

  private onCopy(message: Buffer): void {
    const { link } = this.channel;
    const type = message[0];
    if (type === Frontend.copyData) link.tell(message);
    else if (type === Frontend.copyDone || type === Frontend.copyFail) link.endCopy(message);
    // Postgres ignores Flush and Sync here. Holding them back keeps the count of its replies certain.
    else if (type !== Frontend.flush && type !== Frontend.sync) {
      throw protocolViolation(`unexpected message type ${type} during COPY from stdin`);
    }
  }
}
