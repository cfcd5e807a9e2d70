// Runs the whole pipeline, SQL included, on one table, and again on another with every released value held fixed.
import { describe, expect, test, vi } from 'vitest';
import { noticesFor, summarise } from '../../src/engine/notices.js';
import type { Aggregate, KeySet, Measurement } from '../../src/measure/model.js';
import { DEFAULT_BUDGET } from '../../src/mechanisms/currency.js';
import { SecretWorld } from '../../src/mechanisms/pac/worlds.js';
import { unseal } from '../../src/mechanisms/primitives/exact.js';
import type * as Gaussian from '../../src/mechanisms/primitives/gaussian.js';
import { DEFAULT_SETTINGS } from '../../src/settings/definitions.js';
import type { Settings } from '../../src/settings/model.js';
import { quantile } from './fixtures.js';
import { DP, intKey, measurementOf, useMeasuring } from './harness.js';

/** Each list has its price or share, and for each number its exact value over its bound, and what was released. */
interface List {
  readonly terms: number;
  readonly exact: number[];
  readonly released: number[];
}

const tape = vi.hoisted(() => {
  const state = { lists: [] as List[], replayed: undefined as List[] | undefined };
  const start = (terms: number) => {
    const list: List = { terms, exact: [], released: [] };
    const held = state.replayed?.[state.lists.length];
    state.lists.push(list);
    return (exact: number, draw: () => number) => {
      list.exact.push(exact);
      list.released.push(state.replayed ? held!.released[list.released.length]! : draw());
      return list.released.at(-1)!;
    };
  };
  return { state, start };
});

vi.mock('../../src/mechanisms/primitives/gaussian.js', async (original) => {
  const real = await original<typeof Gaussian>();
  const taped =
    (make: typeof real.gaussian): typeof real.gaussian =>
    (terms, rho) => {
      const [noise, record] = [make(terms, rho), tape.start(rho)];
      return { ...noise, add: (exact, bound = 1) => record(unseal(exact) / bound, () => noise.add(exact, bound)) };
    };
  return { ...real, gaussian: taped(real.gaussian), unpaidNoise: taped(real.unpaidNoise) };
});

const noised = Reflect.get(SecretWorld.prototype, 'noised');
const outputsOf = new WeakMap<SecretWorld, ReturnType<typeof tape.start>[]>();
vi.spyOn(SecretWorld.prototype, 'noised').mockImplementation(function (this: SecretWorld, output, cell, bound) {
  const records = outputsOf.get(this) ?? outputsOf.set(this, []).get(this)!;
  const total = cell.reduce((sum, { tally, clip, factor }) => sum + factor * unseal(tally.total(clip)), 0);
  return (records[output] ??= tape.start(output))(total / bound, () => noised.call(this, output, cell, bound));
});

const { measure } = useMeasuring(`
  CREATE TABLE facts AS
  SELECT (random() ^ 2 * 5000)::int AS u, i % 4 AS g, exp(3 * random()) AS x, 1980 + 20 * random() AS y,
         CASE WHEN i % 2 = 0 THEN i % 6 ELSE i + 9 END AS v
  FROM generate_series(1, 16000) i`);

const inputs = [
  ...['x', 'y'].map(
    (column) => ({ kind: 'number', column, type: 'float8', nullable: false, maybeNaN: false }) as const,
  ),
  { kind: 'opaque', column: 'v', nullable: false } as const,
];
const [COUNT, SUM] = [{ kind: 'count' }, { kind: 'sum', input: 0 }] as const;
const QUESTIONS: Record<string, Aggregate[]> = {
  totals: [
    COUNT,
    SUM,
    { kind: 'countUnits' },
    { kind: 'avg', input: 0 },
    { kind: 'ratio', numerator: COUNT, denominator: SUM },
  ],
  moments: [
    { kind: 'avg', input: 1 },
    { kind: 'stddev', input: 1, sample: true },
  ],
  searches: [quantile(0.5), { kind: 'max', input: 0 }],
  distinct: [{ kind: 'countDistinct', input: 2 }],
};

/** The rows of one more unit. */
const TARGETS = [
  'SELECT -1, 0, 1e30, 1e30, -1',
  'SELECT -1, i % 4, -1e9, -1e9, -i FROM generate_series(1, 900) i',
  'SELECT -1, i % 2, 15.9, 1985, -i FROM generate_series(1, 7) i',
  'SELECT -1, i, 10, 2000, -i FROM generate_series(0, 40) i',
];

async function taped(measurement: Measurement, settings: Partial<Settings>, replayed?: List[], keys?: KeySet) {
  Object.assign(tape.state, { lists: [], replayed });
  const { rows, price, findings, statements } = await measure(measurement, settings, { keys });
  const paid = { answer: Buffer.of(), price, budget: DEFAULT_BUDGET, left: undefined };
  const notices = noticesFor(summarise([rows], findings), paid, { ...DEFAULT_SETTINGS, ...settings });
  return { lists: tape.state.lists, seen: { rows, price, findings, notices, passes: statements.length } };
}

describe.each([
  { mode: 'pac', settings: {} },
  { mode: 'dp_standard', settings: DP },
  { mode: 'dp_standard with given bounds', settings: { ...DP, dp_epsilon: 2, dp_sum_bound: 30, dp_count_bound: 2 } },
])('in $mode', ({ settings }) => {
  test.each(Object.keys(QUESTIONS).flatMap((name) => [[name, 'grouped'] as const, [name, 'whole'] as const]))(
    '%s, %s: one unit moves each list within its bound, and nothing else reads the rows',
    async (name, grouping) => {
      const over = (source: string) =>
        measurementOf(source, QUESTIONS[name]!, { inputs, keys: grouping === 'grouped' ? [intKey('g')] : [] });
      const absent = await taped(over('SELECT * FROM facts'), settings);
      expect(absent.seen.rows.flatMap(({ cells }) => cells)).not.toContain(null);
      const lengths = [];
      for (const target of TARGETS) {
        const present = await taped(over(`SELECT * FROM facts UNION ALL ${target}`), settings, absent.lists);
        expect(present.seen).toEqual(absent.seen);
        expect(present.lists.map(({ terms, exact }) => [terms, exact.length])).toEqual(
          absent.lists.map(({ terms, exact }) => [terms, exact.length]),
        );
        const moves = (list: List, at: number) =>
          list.exact.map((value, index) => value - absent.lists[at]!.exact[index]!);
        lengths.push(...present.lists.map((list, at) => Math.hypot(...moves(list, at))));
      }
      expect(Math.max(...lengths)).toBeCloseTo(1, 5);

      const unlike = 'SELECT u * 3 / 2 AS u, g, -1000 * y AS x, x AS y, v FROM facts';
      expect((await taped(over(unlike), settings, absent.lists)).seen).toEqual(absent.seen);
    },
  );
});

test.each([
  ['recalled', 1e9],
  ['selected again', 0],
])('where remembered keys are %s, one unit moves each list within its bound', async (outcome, hidden) => {
  const over = (source: string) => measurementOf(source, [COUNT, SUM], { inputs, keys: [intKey('g')] });
  const { selected } = (await taped(over('SELECT * FROM facts'), {})).seen.findings[0]!;
  const gone = { key: [Buffer.of(0, 0, 0, 40)], weight: 20 };
  const keys = { ...selected!, groups: [...selected!.groups.slice(0, 2), gone], hidden };
  const absent = await taped(over('SELECT * FROM facts'), {}, undefined, keys);
  expect(absent.seen.price.delta === 0).toBe(outcome === 'recalled');
  for (const target of TARGETS) {
    const present = await taped(over(`SELECT * FROM facts UNION ALL ${target}`), {}, absent.lists, keys);
    expect(present.seen).toEqual(absent.seen);
    for (const [at, { exact }] of present.lists.entries()) {
      expect(Math.hypot(...exact.map((value, index) => value - (absent.lists[at]!.exact[index] ?? 0)))).toBeLessThan(
        1 + 1e-5,
      );
    }
  }
});
