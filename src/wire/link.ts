import { serialize } from 'pg-protocol';
import { UpstreamError, decodeReport, isFatal } from './backend.js';
import { MessageReader, Outbox } from './framing.js';
import { Backend, Frontend, HEADER_BYTES, TransactionStatus, protocolViolation } from './protocol.js';

/** What becomes of the reply to one request. A part that has no handler here is passed on. */
export interface Reply {
  /** One or more whole DataRow messages. */
  readonly onRows?: (dataRows: Buffer) => void;
  readonly onError?: (errorResponse: Buffer) => void;
  readonly onNotice?: (noticeResponse: Buffer) => void;
  /** Every other message of the reply. */
  readonly onMessage?: (message: Buffer) => void;
  /** Called once, also for a request that the server skipped or never answered. */
  readonly onEnd?: (succeeded: boolean) => void;
}

const ignore = (): void => undefined;
export const PASS: Reply = {};
/** Errors still pass. */
export const SWALLOW: Reply = { onRows: ignore, onMessage: ignore };

export interface LinkPorts {
  write(bytes: Buffer): void;
  pass(bytes: Buffer): void;
  /** Sees each ReadyForQuery and ParameterStatus before it is handled. */
  observe?(message: Buffer): void;
  /** Rewrites each error and notice before it is handled. */
  readonly censor?: (report: Buffer) => Buffer;
}

interface Expected {
  readonly request: number;
  readonly reply: Reply;
  failed: boolean;
  next?: Expected;
}

/** The messages that can be the last of a successful reply, by request. */
const LAST_MESSAGES: ReadonlyMap<number, readonly number[]> = new Map([
  [Frontend.parse, [Backend.parseComplete]],
  [Frontend.bind, [Backend.bindComplete]],
  [Frontend.close, [Backend.closeComplete]],
  [Frontend.describe, [Backend.rowDescription, Backend.noData]],
  [Frontend.execute, [Backend.commandComplete, Backend.emptyQueryResponse, Backend.portalSuspended]],
  [Frontend.sync, [Backend.readyForQuery]],
  [Frontend.query, [Backend.readyForQuery]],
]);

const endsBatch = (request: number): boolean => request === Frontend.sync || request === Frontend.query;

/** The requests sent to one server and the replies still owed for them. It needs no socket. */
export class Link {
  /** As of the last ReadyForQuery. */
  status: number = TransactionStatus.idle;
  /** Counts the Syncs and Queries sent. An error makes the server skip the rest of its own batch, and no more. */
  batch = 0;
  /** Counts those and the Binds and Executes: the requests that can plan or run a statement, or end a transaction. */
  runs = 0;
  /** Requests that are still to be answered. */
  owed = 0;
  /** Extended-protocol requests have been sent since the last Sync. */
  unsynced = false;
  /** `skipping`: an error has occurred and no Sync has been sent since. `copying`: the server wants COPY data. */
  mode: 'normal' | 'skipping' | 'copying' | 'closed' = 'normal';
  /** The error with which the server ended the connection. */
  fatal?: UpstreamError;

  private readonly outbox: Outbox;
  private head?: Expected;
  private tail?: Expected;
  private onDrained: (() => void)[] = [];

  constructor(
    private readonly ports: LinkPorts,
    private readonly reader: MessageReader = new MessageReader(),
  ) {
    this.outbox = new Outbox((bytes) => ports.write(bytes));
  }

  get idle(): boolean {
    return this.head === undefined;
  }

  /** An Execute is still to be answered. */
  get executing(): boolean {
    let expected = this.head;
    while (expected && expected.request !== Frontend.execute) expected = expected.next;
    return expected !== undefined;
  }

  /** Part of a row has been passed on, so nothing else can be said to the client just now. */
  get insideRow(): boolean {
    return this.reader.insideRow;
  }

  /** Whether requests other than Sync are dropped. */
  get halted(): boolean {
    return this.mode === 'skipping' || this.mode === 'closed';
  }

  send(message: Buffer, reply: Reply = PASS): void {
    const request = message.readUInt8(0);
    if (this.mode === 'skipping' && request === Frontend.sync) this.mode = 'normal';
    if (this.halted) return reply.onEnd?.(false);
    this.unsynced = !endsBatch(request);
    if (!this.unsynced) this.batch++;
    if (!this.unsynced || request === Frontend.bind || request === Frontend.execute) this.runs++;
    const expected: Expected = { request, reply, failed: false, next: undefined };
    if (this.tail) this.tail.next = expected;
    else this.head = expected;
    this.tail = expected;
    this.owed++;
    this.outbox.add(message);
  }

  /** For Flush, CopyData and Terminate, which have no reply. */
  tell(message: Buffer): void {
    this.outbox.add(message);
  }

  endCopy(doneOrFail: Buffer): void {
    this.mode = 'normal';
    this.outbox.add(doneOrFail);
    this.outbox.add(serialize.flush());
  }

  flush(): void {
    this.outbox.flush();
  }

  /** Has the server answer everything sent so far, without ending its batch. */
  demand(): void {
    if (this.unsynced) this.outbox.add(serialize.flush());
    this.flush();
  }

  /** Resolves once no reply is owed. */
  drain(): Promise<void> {
    if (this.idle) return Promise.resolve();
    const drained = new Promise<void>((resolve) => this.onDrained.push(resolve));
    this.demand();
    return drained;
  }

  receive(chunk: Buffer): void {
    const { reader } = this;
    reader.push(chunk);
    while (this.mode !== 'closed' && reader.buffered > 0) {
      const onRows = this.head?.reply.onRows;
      const rows = onRows ? reader.takeWholeRows() : reader.takeRows();
      if (rows) this.deliver(rows, onRows);
      const message = reader.next(Infinity);
      if (!message) return;
      this.dispatch(message);
    }
  }

  close(): void {
    this.mode = 'closed';
    while (this.head) this.settle(false);
  }

  private dispatch(message: Buffer): void {
    const type = message.readUInt8(0);
    const { head } = this;
    switch (type) {
      case Backend.errorResponse:
        return this.onError(this.ports.censor?.(message) ?? message);
      case Backend.noticeResponse:
        return this.deliver(this.ports.censor?.(message) ?? message, head?.reply.onNotice);
      case Backend.notificationResponse:
        return this.ports.pass(message);
      case Backend.parameterStatus:
        this.ports.observe?.(message);
        return this.ports.pass(message);
    }
    if (!head) throw protocolViolation('the database server sent a message that nothing had asked for');
    if (type === Backend.copyInResponse) this.mode = 'copying';
    if (type === Backend.readyForQuery) {
      this.status = message.readUInt8(HEADER_BYTES);
      this.ports.observe?.(message);
    }
    this.deliver(message, head.reply.onMessage);
    if (LAST_MESSAGES.get(head.request)?.includes(type)) this.settle(!head.failed);
  }

  private onError(message: Buffer): void {
    const { head } = this;
    const report = decodeReport(message);
    if (!head || isFatal(report)) {
      this.fatal = new UpstreamError(report);
      this.ports.pass(message);
      return this.close();
    }
    this.deliver(message, head.reply.onError);
    head.failed = true;
    if (this.mode === 'copying') this.mode = 'normal';
    if (endsBatch(head.request)) return;
    while (this.head && this.head.request !== Frontend.sync) this.settle(false);
    if (!this.head) this.mode = 'skipping';
  }

  private deliver(message: Buffer, handler: ((message: Buffer) => void) | undefined): void {
    if (handler) handler(message);
    else this.ports.pass(message);
  }

  private settle(succeeded: boolean): void {
    const settled = this.head;
    this.head = settled?.next;
    this.owed--;
    if (!this.head) this.tail = undefined;
    settled?.reply.onEnd?.(succeeded);
    if (this.head || this.onDrained.length === 0) return;
    for (const resolve of this.onDrained.splice(0)) resolve();
  }
}
