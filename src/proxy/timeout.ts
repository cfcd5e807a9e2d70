import { parseMilliseconds } from '../settings/values.js';
import { allRows } from '../sql/values.js';
import { TransactionStatus } from '../wire/protocol.js';
import type { Channel } from './channel.js';
import { canceled } from './errors.js';

/** The time that workers have taken over a message's statement, which counts against its timeout. */
const preparing = new WeakMap<AbortController, number>();

/** Aborts when what is left of `timeout` has passed. 0 is no limit. */
async function within<T>(controller: AbortController, timeout: number, work: () => Promise<T>): Promise<T> {
  const left = Math.max(0, timeout - (preparing.get(controller) ?? 0));
  const timer = timeout > 0 ? setTimeout(() => controller.abort(canceled('statement timeout')), left) : undefined;
  try {
    return await work();
  } finally {
    clearTimeout(timer);
  }
}

/** One of the steps before a statement runs. */
export async function prepareInTime<T>(
  controller: AbortController,
  timeout: number,
  step: () => Promise<T>,
): Promise<T> {
  const began = performance.now();
  try {
    return await within(controller, timeout, step);
  } finally {
    preparing.set(controller, (preparing.get(controller) ?? 0) + performance.now() - began);
  }
}

/** The last step. The next statement of the same message starts with the whole timeout. */
export function runInTime<T>(controller: AbortController, timeout: number, step: () => Promise<T>): Promise<T> {
  return within(controller, timeout, step).finally(() => preparing.delete(controller));
}

/** Unlike the session's state, it is read without a snapshot, so SET TRANSACTION can still follow. */
export async function showTimeout({ link, exchange }: Channel): Promise<number> {
  if (link.status === TransactionStatus.failed) return 0;
  const [row] = await allRows(exchange, { sql: 'SHOW statement_timeout', parameters: [] });
  return parseMilliseconds(String(row?.[0]), 'ms');
}
