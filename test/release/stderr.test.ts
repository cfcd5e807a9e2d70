import { beforeAll, expect, test } from 'vitest';
import { below, seededRandom } from '../../src/mechanisms/random.js';
import { sumOf } from '../../src/mechanisms/sums.js';
import { allOf, anyOf, not, restrict, span, under, type Gate } from '../../src/mechanisms/trees/gate.js';
import { Oracle } from '../../src/mechanisms/trees/oracle.js';
import { measureSummary } from '../../src/mechanisms/trees/summary.js';
import { PRIVACY, recordsOf, seededNoise, type Row } from './records.js';

const RELEASES = 80;
const random = seededRandom('stderr');
const rows = Array.from({ length: 1000 }, (_, index): Row => {
  const path = [`${index % 2}`, `${index % 5}`];
  return { places: [path, Math.floor(index / 10)], weight: 30 + below(10, random) };
});
const oracles: Oracle[] = [];

beforeAll(async () => {
  const records = recordsOf(
    [
      { plan: 'levels', height: 2 },
      { plan: 'order', size: 100 },
    ],
    rows,
  );
  const noise = seededNoise('stderr');
  while (oracles.length < RELEASES) oracles.push(new Oracle(await measureSummary(records, PRIVACY, noise)));
});

function truthOf(gate: Gate) {
  return sumOf(rows, ({ places, weight }) => {
    const [path, position] = places as [string[], number];
    const passes = restrict(gate, (part) =>
      part.kind === 'span'
        ? part.from <= position && position < part.to
        : 'path' in part && part.path.every((label, depth) => label === path[depth]),
    );
    return passes ? weight : 0;
  });
}

// Seeded. The ratio has a standard error of 8%, so under another seed a true one of 0.85 to 1 would seldom leave the band.
test.each<[string, Gate]>([
  ['the total', true],
  ['a node', under(0, ['1', '3'])],
  ['all but a node', not(under(0, ['1', '3']))],
  ['a range', span(1, 21, 70)],
  ['a node and a range', allOf([under(0, ['1']), span(1, 37, 100)])],
  ['a leaf and not a range', allOf([under(0, ['0', '2']), not(span(1, 0, 12))])],
  ['a leaf or a range', anyOf([under(0, ['0', '2']), span(1, 50, 53)])],
])('the standard error of %s is the size of its errors', (_, gate) => {
  const truth = truthOf(gate);
  const squared = sumOf(oracles, (oracle) => ((oracle.count(gate).count - truth) / oracle.stderr(gate)) ** 2);
  expect(Math.sqrt(squared / RELEASES)).toSatisfy((ratio: number) => ratio > 0.6 && ratio < 1.25);
});

test('a label that was not reported, and a cut inside a step, are not taken to be exact', () => {
  expect(oracles[0]!.stderr(under(0, ['unseen']))).toBeGreaterThan(20);
  expect(oracles[0]!.stderr(span(1, 0, 50.5))).toBeGreaterThan(2 * oracles[0]!.stderr(span(1, 0, 50)));
  expect(oracles[0]!.stderr(false)).toBe(0);
});
