import { serialize } from 'pg-protocol';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Row, SqlRunner, Statement } from '../sql/values.js';
import { UpstreamError, decodeReport } from './backend.js';
import { DataRowReader } from './data-row.js';
import { BINARY_FORMAT, encodeBind, encodeParse, encodeSubject, type Subject } from './frontend.js';
import { SWALLOW, type Link, type Reply } from './link.js';
import { Frontend, upstreamLost } from './protocol.js';

/** The statement and the portal that the proxy uses for its own SQL, which clients may not touch. */
export const RESERVED = 'pacsql.internal';
export const RESERVED_ARGUMENTS = 'pacsql.arguments';
const CLOSE_RESERVED_STATEMENT = encodeSubject(Frontend.close, { type: 'S', name: RESERVED });
export const CLOSE_RESERVED_PORTAL: Buffer = encodeSubject(Frontend.close, { type: 'P', name: RESERVED });
export const EXECUTE_RESERVED: Buffer = serialize.execute({ portal: RESERVED });

/** The requests that prepare `statement` under the reserved name and bind it to `portal` in place of what is there. */
export function bindRequests({ sql, parameters }: Statement, portal: string, formats: readonly number[]): Buffer[] {
  const types = parameters.map(({ type }) => type);
  return [
    CLOSE_RESERVED_STATEMENT,
    encodeSubject(Frontend.close, { type: 'P', name: portal }),
    encodeParse(RESERVED, sql, types),
    encodeBind({ portal, statement: RESERVED, values: parameters, resultFormats: formats }),
  ];
}

/** Chooses the error that stands for one that Postgres raised in answer to a request of the given type. */
export type ErrorFilter = (error: UpstreamError, request: number) => Refusal;

/** The proxy's own requests on a link. They end in Flush, never Sync, so they leave its batch and transaction open. */
export class Exchange implements SqlRunner {
  private failure?: Refusal;

  constructor(
    private readonly link: Link,
    private readonly filter: ErrorFilter = (error) => error,
  ) {}

  get hasFailed(): boolean {
    return this.failure !== undefined;
  }

  /** The error, not yet passed on to anyone, that has failed the link's batch. */
  takeFailure(): Refusal | undefined {
    const { failure } = this;
    this.failure = undefined;
    return failure;
  }

  /** For callers that may have let a rejection go by: after one, nothing more can be sent in this batch. */
  throwIfFailed(): void {
    if (this.failure) throw this.failure;
  }

  /** Sends without waiting. If the request fails, so does the next call that waits. */
  post(request: Buffer, reply: Reply = SWALLOW): void {
    this.link.send(request, {
      ...reply,
      onError: (error) => {
        this.failure ??= this.filter(new UpstreamError(decodeReport(error)), request.readUInt8(0));
      },
    });
  }

  /** Closing never fails, even if there is nothing to close. */
  close(subject: Subject): void {
    this.post(encodeSubject(Frontend.close, subject));
  }

  /** Resolves with the messages, rows aside, that answer the request. */
  ask(request: Buffer): Promise<Buffer[]> {
    return new Promise((resolve, reject) => {
      const messages: Buffer[] = [];
      this.post(request, {
        ...SWALLOW,
        onMessage: (message) => messages.push(message),
        onEnd: (succeeded) => (succeeded ? resolve(messages) : reject(this.whyFailed())),
      });
      this.link.demand();
    });
  }

  /** Replaces any statement of that name. */
  prepare(name: string, { sql, parameters }: Statement): void {
    const types = parameters.map(({ type }) => type);
    this.close({ type: 'S', name });
    this.post(encodeParse(name, sql, types));
  }

  /** `prepared` is the name under which the statement has been prepared, if it has. */
  stream(statement: Statement, onRow: (row: Row) => void, prepared?: string): Promise<void> {
    return new Promise((resolve, reject) => {
      const reader = new DataRowReader();
      let wanted = true;
      const resultFormats = [BINARY_FORMAT];
      const requests = prepared
        ? [encodeBind({ portal: RESERVED, statement: prepared, values: statement.parameters, resultFormats })]
        : bindRequests(statement, RESERVED, resultFormats);
      for (const request of requests) this.post(request);
      this.post(EXECUTE_RESERVED, {
        ...SWALLOW,
        onRows: (messages) => {
          try {
            if (wanted) reader.readEach(messages, onRow);
          } catch (error) {
            wanted = false;
            reject(error as Error);
          }
        },
      });
      this.ask(CLOSE_RESERVED_PORTAL).then(() => resolve(), reject);
    });
  }

  private whyFailed(): Refusal {
    if (this.failure) return this.failure;
    if (this.link.mode === 'closed') return upstreamLost();
    return new Refusal('skipped after an earlier error', { sqlstate: SqlState.objectNotInPrerequisiteState });
  }
}
