import { useEffect, useRef, useState } from 'preact/hooks';
import type { ErrorBody } from '../../src/http/model.js';
import { errorBodyOf } from './api.js';

export interface Outcome<Value> {
  readonly running: boolean;
  /** The last value, which stays while the next is awaited, and if that fails. */
  readonly value?: Value;
  readonly error?: ErrorBody;
}

/** `report` shows a part of the value before the work is done. */
type Work<Value> = (signal: AbortSignal, report: (partial: Value) => void) => Promise<Value>;

export interface Task<Value> extends Outcome<Value> {
  /** Cancels earlier work, whose outcome is then never shown. */
  start(work: Work<Value>): void;
  cancel(): void;
}

const CANCELLED: ErrorBody = { message: 'the query was cancelled', sqlstate: '57014' };

export function useTask<Value>(): Task<Value> {
  const [outcome, setOutcome] = useState<Outcome<Value>>({ running: false });
  const current = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => current.current?.abort(), []);
  return {
    ...outcome,
    start(work) {
      current.current?.abort();
      current.current = new AbortController();
      const { signal } = current.current;
      const show = (next: Outcome<Value>): void =>
        void (signal.aborted || setOutcome(({ value }) => ({ value, ...next })));
      show({ running: true });
      work(signal, (value) => show({ running: true, value })).then(
        (value) => show({ running: false, value }),
        (error: unknown) => show({ running: false, error: errorBodyOf(error) }),
      );
    },
    cancel() {
      current.current?.abort();
      setOutcome(({ value }) => ({ running: false, value, error: CANCELLED }));
    },
  };
}

/** Runs `work` now, and again whenever one of `inputs` changes. */
export function useLoaded<Value>(work: Work<Value>, inputs: readonly unknown[]): Outcome<Value> {
  const task = useTask<Value>();
  useEffect(() => task.start(work), [...inputs]);
  return task;
}
