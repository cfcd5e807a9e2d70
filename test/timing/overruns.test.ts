import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import type { SqlRunner } from '../../src/sql/values.js';
import { Overruns } from '../../src/timing/overruns.js';
import { MeasureFault } from '../../src/wire/measure-fault.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => vi.useRealTimers());

const server = (slowness: number): SqlRunner => ({ stream: async () => void vi.advanceTimersByTime(30 * slowness) });
const aborted: SqlRunner = { stream: () => Promise.reject(new Error('cancelled')) };
const took = (spentMs: number, more = {}) => ({ deadlineMs: 100, spentMs, busyMs: 0, bytes: 0, ...more });

test('after an overrun, the same one falls within a hold', async () => {
  const logged: string[] = [];
  const overruns = new Overruns((role) => logged.push(role));
  await overruns.judge('a', took(99), server(1));
  expect(overruns.standingOf('a')).toEqual({ slack: 1, isAlwaysHeld: false });
  for (let again = 0; again < 5; again++) await overruns.judge('a', took(700), server(1));
  expect(overruns.standingOf('a')).toEqual({ slack: 16, isAlwaysHeld: true });
  expect(logged).toEqual(['a']);
  expect(overruns.standingOf('b').isAlwaysHeld).toBe(false);
});

test('cancelling does not escape that', async () => {
  const overruns = new Overruns();
  await overruns.judge('a', took(700), aborted);
  expect(overruns.standingOf('a').isAlwaysHeld).toBe(true);
});

test('a gross overrun is a fault, and so is the third', async () => {
  await expect(new Overruns().judge('a', took(14_000), server(1))).rejects.toBeInstanceOf(MeasureFault);
  const overruns = new Overruns();
  const longer = (deadlineMs: number, spentMs: number) => overruns.judge('a', took(spentMs, { deadlineMs }), server(1));
  await longer(200, 1500);
  await longer(100, 1700);
  await expect(longer(25, 1700)).rejects.toBeInstanceOf(MeasureFault);
});

test.for([
  ['a busy server', took(3000), 40],
  ['a busy proxy', took(14_000, { busyMs: 13_950 }), 1],
  ['another server', took(14_000, { bytes: undefined }), 1],
] as const)('%s brings only slack', async ([, timed, slowness]) => {
  const overruns = new Overruns();
  for (let again = 0; again < 5; again++) await overruns.judge('a', timed, server(slowness));
  expect(overruns.standingOf('a')).toEqual({ slack: 32, isAlwaysHeld: false });
});

test('a cold cache is no fault', async () => {
  await expect(new Overruns().judge('a', took(14_000, { bytes: 1e9 }), server(1))).resolves.toBeUndefined();
});
