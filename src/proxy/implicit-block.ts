import { serialize } from 'pg-protocol';
import { EXECUTE_RESERVED, RESERVED, bindRequests } from '../wire/exchange.js';
import { SWALLOW, type Reply } from '../wire/link.js';
import { Backend, TransactionStatus } from '../wire/protocol.js';
import type { Channel } from './channel.js';
import type { Effect } from './route.js';

/**
 * The transaction block in which Postgres runs the statements of one Query. When the proxy sends them one at a time
 * it has to open and close that block itself, or SET LOCAL and DECLARE would not work there.
 */
export class ImplicitBlock {
  /** Who opened the block that the session is in. */
  private owner: 'nobody' | 'proxy' | 'client';
  private adopted = false;

  constructor(private readonly channel: Channel) {
    this.owner = channel.link.status === TransactionStatus.idle ? 'nobody' : 'client';
  }

  /** Brings the session into the state in which Postgres would run a statement with this effect. */
  before(effect: Effect): void {
    const action = effect.kind === 'transaction' ? effect.action : undefined;
    this.adopted = action === 'begin' && this.owner === 'proxy';
    if (action === undefined) {
      if (this.owner !== 'nobody') return;
      this.owner = 'proxy';
      return this.run('BEGIN');
    }
    // Outside a block the statement then draws the warning or the error that it draws in an implicit one.
    if (this.owner === 'proxy' && action !== 'begin') this.run(action === 'commit' ? 'COMMIT' : 'ROLLBACK');
    const staysOpen = action === 'begin' || (action === 'inner' && this.owner === 'client');
    this.owner = staysOpen ? 'client' : 'nobody';
  }

  /** A BEGIN takes the proxy's block over, without the warning that a transaction is in progress. */
  quieten(reply: Reply): Reply {
    return this.adopted ? { ...reply, onNotice: () => undefined } : reply;
  }

  /** Ends the Query with one ReadyForQuery. */
  async end(): Promise<void> {
    const { channel } = this;
    if (this.owner !== 'proxy') return channel.endBatch(serialize.sync());
    await channel.link.drain();
    if (!channel.link.halted) {
      this.run('COMMIT');
      return channel.endBatch(serialize.sync());
    }
    channel.link.send(serialize.sync(), SWALLOW);
    return channel.endBatch(serialize.query('ROLLBACK'), {
      onMessage: (message) => message[0] === Backend.readyForQuery && channel.client.add(message),
    });
  }

  private run(sql: string): void {
    for (const request of [...bindRequests({ sql, parameters: [] }, RESERVED, []), EXECUTE_RESERVED]) {
      this.channel.link.send(request, SWALLOW);
    }
  }
}
