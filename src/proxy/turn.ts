import type { Catalog, Role } from '../catalog/model.js';
import type { Execution } from '../engine/model.js';
import type { SessionState } from '../settings/model.js';
import type { Oid, Parameter } from '../sql/values.js';
import type { RawSql } from '../wire/frontend.js';
import type { Channel } from './channel.js';
import type { Patience } from './readings.js';
import type { QuickRoute, Route } from './route.js';
import { prepareInTime, runInTime, showTimeout } from './timeout.js';

/** The handling of one client message that has to wait for something. Its later messages wait in turn. */
export interface Turn {
  readonly channel: Channel;
  readonly controller: AbortController;
}

/** Work that starts once every earlier reply is in. The locations of its errors are in `sql`. */
export interface Task {
  readonly sql?: RawSql;
  /** Tried first, without waiting for those replies. It gives what to do in place of `run`, if it has found a way. */
  shortcut?(): Promise<(() => Promise<void> | undefined) | undefined>;
  run(turn: Turn): Promise<void>;
}

/** What is left to do for a message: nothing, a task, or waiting for a reply before reading the next one. */
export type Outcome = undefined | Task | Promise<void>;

/** Sends a message by its quick route, as soon as the catalog is known to allow that, or else leaves it to `slow`. */
export function quickly(
  channel: Channel,
  find: () => QuickRoute | undefined,
  send: (route: QuickRoute) => Promise<void> | undefined,
  slow: Task,
): Outcome {
  const guess = find();
  if (!guess) return slow;
  if (channel.isConfirmed(guess)) return send(guess);
  return {
    sql: slow.sql,
    run: (turn) => slow.run(turn),
    async shortcut() {
      if (guess.lock !== undefined) await channel.lock(guess.lock);
      await channel.freshCatalog(guess.mentions);
      const route = find();
      return route && channel.isConfirmed(route) ? () => send(route) : undefined;
    },
  };
}

/** What one statement is routed under. */
export interface Scope extends Turn {
  readonly catalog: Catalog;
  readonly role: Role;
  readonly patience: Patience;
  /** Read from upstream when first asked for: reading takes a snapshot, which SET TRANSACTION must not find. */
  session(): Promise<SessionState>;
  /** Routes a statement that this one names or holds. */
  route(text: string, parameterTypes: readonly Oid[]): Promise<Route>;
}

/** Runs work on the proxy's own connections under the client's statement_timeout, waits for the pool included. */
export async function execute<T>(
  scope: Scope,
  parameters: readonly Parameter[],
  work: (execution: Execution) => Promise<T>,
): Promise<T> {
  const { controller, channel } = scope;
  const { signal } = controller;
  const { statementTimeout } = await scope.session();
  signal.throwIfAborted();
  const result = await runInTime(controller, statementTimeout, () =>
    work({ parameters, client: channel.exchange, signal }),
  );
  signal.throwIfAborted();
  channel.exchange.throwIfFailed();
  return result;
}

/** Shorter text is read in a moment, and asking for the timeout would make its batch a transaction block. */
const UNTIMED_TEXT = 64 * 1024;

/** Waits for a worker that reads `text`, until the client cancels or its statement_timeout passes. */
export function patienceOf({ channel, controller }: Turn): Patience {
  return async (text, job) => {
    const timeout = text.length > UNTIMED_TEXT ? await showTimeout(channel) : 0;
    return prepareInTime(controller, timeout, () => job(controller.signal));
  };
}
