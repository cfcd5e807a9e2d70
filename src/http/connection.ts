import pg from 'pg';
import { Refusal, SqlState } from '../sql/refusal.js';
import { connectionLost, isSqlError } from './errors.js';
import type { HttpLimits } from './limits.js';
import type { Value } from './model.js';

export interface ProxyLogin {
  readonly client: pg.Client;
  cancel(): Promise<void>;
}

export interface TextResult extends pg.QueryArrayResult<Value[]> {
  readonly notices: readonly string[];
}

/** The connection, for as long as one request has it to itself. */
export interface Turn {
  query<Row extends pg.QueryResultRow>(text: string, values?: unknown[]): Promise<pg.QueryResult<Row>>;
  /** Yields values as Postgres prints them. */
  queryText(text: string): Promise<TextResult>;
  inTransaction(): boolean;
}

const AS_TEXT: pg.CustomTypesConfig = { getTypeParser: () => String };

/** One user's connection through the proxy, which their requests take turns on. */
export class UserConnection {
  private lastTurn: Promise<unknown> = Promise.resolve();
  private waiting = 0;
  private open = true;

  constructor(
    readonly user: string,
    private readonly login: ProxyLogin,
    private readonly limits: HttpLimits,
  ) {
    login.client.once('end', () => (this.open = false));
  }

  get isOpen(): boolean {
    return this.open;
  }

  /** A transaction that `work` leaves open is rolled back, so a forgotten tab holds no locks. */
  take<Result>(signal: AbortSignal, work: (turn: Turn) => Promise<Result>): Promise<Result> {
    if (this.waiting >= this.limits.waitingRequests) return Promise.reject(tooManyRequests());
    const turn: Turn = {
      query: (text, values) => this.run({ text, values }, signal),
      queryText: (text) => this.run({ text, types: AS_TEXT, rowMode: 'array' }, signal),
      inTransaction: () => this.open && this.login.client.getTransactionStatus() !== 'I',
    };
    this.waiting += 1;
    const result = this.lastTurn
      .then(() => work(turn))
      .finally(async () => {
        this.waiting -= 1;
        if (turn.inTransaction()) await this.login.client.query('ROLLBACK').catch(() => this.close());
      });
    this.lastTurn = result.catch(() => undefined);
    return result;
  }

  /** Ends any statement that is running. */
  async close(): Promise<void> {
    if (!this.open) return;
    this.open = false;
    if (this.waiting > 0) await this.login.cancel();
    await this.login.client.end();
  }

  private async run<Row extends pg.QueryResultRow>(
    config: pg.QueryConfig | pg.QueryArrayConfig,
    signal: AbortSignal,
  ): Promise<pg.QueryResult<Row> & { notices: string[] }> {
    if (signal.aborted) throw new Refusal('the request was cancelled', { sqlstate: SqlState.queryCanceled });
    if (config.text.includes('\0')) throw new Refusal('query holds a zero byte', { sqlstate: SqlState.syntaxError });
    const { client } = this.login;
    const { stream } = client.connection;
    const { resultRows, resultBytes } = this.limits;
    const rows: Row[] = [];
    const notices: string[] = [];
    let bytes = 0;
    let bytesAtLastMessage = 0;
    let cancelling: Promise<void> | undefined;

    const tooLarge = (): boolean => rows.length > resultRows || bytes > resultBytes;
    const cancel = (): void => void (cancelling ??= this.login.cancel());
    const onNotice = ({ message = '' }: { message?: string }): void => void (tooLarge() || notices.push(message));
    const onData = (chunk: Buffer): void => {
      bytes += chunk.length;
      if (tooLarge()) cancel();
      // One enormous value cannot be cancelled midway, and the driver would hold all of it.
      if (bytes - bytesAtLastMessage > resultBytes) stream.destroy();
    };
    const onMessage = (): void => void (bytesAtLastMessage = bytes);

    signal.addEventListener('abort', cancel);
    client.on('notice', onNotice);
    client.connection.on('message', onMessage);
    stream.on('data', onData);
    try {
      const result = await new Promise<pg.QueryResult<Row>>((resolve, reject) => {
        client
          .query(new pg.Query<Row>(config))
          .on('row', (row) => tooLarge() || rows.push(row))
          .on('error', reject)
          .on('end', resolve);
      });
      if (tooLarge()) throw resultTooLarge(this.limits);
      return { ...result, rows, notices };
    } catch (error) {
      // The driver reports an error before the transaction's status arrives.
      await client.query('').catch(() => this.close());
      if (tooLarge()) throw resultTooLarge(this.limits);
      throw isSqlError(error) || this.open ? error : connectionLost();
    } finally {
      signal.removeEventListener('abort', cancel);
      client.off('notice', onNotice);
      client.connection.off('message', onMessage);
      stream.off('data', onData);
      // A late cancel must not hit the next statement.
      await cancelling;
    }
  }
}

function resultTooLarge({ resultRows, resultBytes }: HttpLimits): Refusal {
  return new Refusal('result is too large', {
    sqlstate: SqlState.programLimitExceeded,
    detail: `Over HTTP a statement may return ${resultRows} rows and ${resultBytes} bytes.`,
    hint: 'Add a LIMIT, or connect with psql or a driver.',
  });
}

function tooManyRequests(): Refusal {
  return new Refusal('too many requests are waiting for this login', {
    sqlstate: SqlState.configurationLimitExceeded,
    hint: 'Wait for an answer before sending more.',
  });
}
