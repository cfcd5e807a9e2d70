import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Lane } from '../../src/catalog/lane.js';

/** The jobs that serve one caller in each of five turns of the event loop, each of which takes `turnMs`. */
async function jobsFor(turnMs: number) {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const lane = new Lane(async (callers: readonly number[]) => [...callers]);
  const jobs = [];
  for (let caller = 0; caller < 5; caller++) {
    const turn = nextTurn();
    jobs.push(lane.join(caller));
    now += turnMs;
    await turn;
  }
  return Promise.all(jobs);
}

test('callers who come in turn after turn share one job', async () => {
  expect(await jobsFor(0)).toEqual(Array(5).fill([0, 1, 2, 3, 4]));
});

test('a busy event loop does not put the job off, and whoever comes after its start gets another', async () => {
  const jobs = await jobsFor(4);
  expect(jobs[0]).toEqual([0, 1]);
  jobs.forEach((job, caller) => expect(job).toContain(caller));
});
