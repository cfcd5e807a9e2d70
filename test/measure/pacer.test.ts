import { afterEach, expect, test, vi } from 'vitest';
import { Pacer } from '../../src/wire/pacer.js';

afterEach(() => vi.restoreAllMocks());

test('tasks run in order, and other work gets a turn between slices', async () => {
  let clock = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => clock);
  const events: unknown[] = [];
  const slow = (item: number) => {
    events.push(item);
    clock += 3;
  };
  const pacer = new Pacer();
  for (const item of [1, 2, 3]) pacer.run(() => slow(item));
  setImmediate(() => events.push('turn'));
  await pacer.each([4, 5], slow);
  expect(events).toEqual([1, 2, 'turn', 3, 4, 5]);
});
