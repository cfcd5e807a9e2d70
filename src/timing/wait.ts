import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';

/** Resolves after this many milliseconds, or as soon as the signal aborts. */
export type Wait = (milliseconds: number, signal: AbortSignal) => Promise<void>;

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const wait: Wait = async (milliseconds, signal) => {
  const end = performance.now() + milliseconds;
  for (let left = milliseconds; left > 0 && !signal.aborted; left = end - performance.now()) {
    // Timers count whole milliseconds, which would leave the fraction at which the work ended in plain view.
    if (left < 1) await nextTurn();
    else await sleep(Math.min(Math.floor(left), LONGEST_TIMER_MS), undefined, { signal }).catch(() => undefined);
  }
};
