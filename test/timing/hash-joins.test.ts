import { beforeAll, afterAll, describe, expect, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import type { Catalog } from '../../src/catalog/model.js';
import type { Extent, StageTable } from '../../src/rewriter/stages/model.js';
import { boundOf } from '../../src/timing/bound.js';
import type { PlanNode } from '../../src/timing/plan-node.js';
import { scaleOf } from '../../src/timing/scale.js';
import { programOf } from '../queries/compiled.js';
import { type Stack, startStack } from '../support/stack.js';

/** The plans are written out, since it takes tuning to have PostgreSQL choose them. */

const ROWS = 100_000;
const tables: StageTable[] = [
  { oid: 1, name: 'people', owner: { kind: 'key', columns: ['id'], unique: true } },
  { oid: 2, name: 'orders', owner: { kind: 'link', columns: ['person'], parent: 1, unitTable: 1 } },
  { oid: 3, name: 'items' },
];
const sizes = new Map(
  tables.map(({ oid, name }) => {
    const members = [{ schema: 'public', name, isForeign: false, indexes: [{ name, unique: true, columns: ['id'] }] }];
    return [oid, { rows: ROWS, units: ROWS, bytes: 0, heapBytes: 0, members }];
  }),
);

function bound(plan: PlanNode, risks: Partial<Extent> = {}, copies = 1) {
  const fanOut = { combine: 'product', terms: [{ rowsOf: 2, perParent: false }, copies] } as const;
  const scale = scaleOf({ tables, ...risks } as Extent, [fanOut], sizes);
  const memory = { most: 2 ** 29, fits: 2 ** 28 };
  const cost = { perRow: 0, perPair: 0, perDescent: 0, keptBytes: 0 };
  return boundOf({ plan, loopsAreForced: false, lengths: [], memory }, scale, cost);
}

const scan = (table: string, Alias: string) => ({
  'Node Type': 'Seq Scan',
  Schema: 'public',
  'Relation Name': table,
  Alias,
});
const join = (type: string, condition: string, outer: PlanNode, inner: PlanNode, width = 8): PlanNode => ({
  'Node Type': 'Hash Join',
  'Join Type': type,
  'Hash Cond': condition,
  'Inner Unique': true,
  Plans: [outer, { 'Node Type': 'Hash', 'Plan Rows': ROWS, 'Plan Width': width, Plans: [inner] }],
});
const [people, orders, items] = [scan('people', 'p'), scan('orders', 'o_1'), scan('items', 'i')];

/** In microseconds, to go through one table's rows. */
const A_TABLE = ROWS * 0.04;

test.for([
  ['(p.id = o.person)', false],
  ['(i.id = o.person)', false],
  ['(i.price = o.person)', true],
  ['(p.id = o.item)', true],
] as const)("does a row meet other units' rows on %s? %s", ([condition, does]) => {
  const plan = join('Inner', condition, join('Inner', '(p.id = i.id)', people, items), orders);
  const { unit, outgrowsFanOut } = bound(plan, { mayCrossUnits: true });
  expect([unit >= A_TABLE, outgrowsFanOut]).toEqual([does, does]);
});

const blanked = join('Left', '(a.id = p.id)', scan('people', 'a'), people);
test.for([
  ['Right', '((o.person = p.id) AND (o.item = p.pay))', true],
  ['Left', '((o.person = p.id) AND (o.item = p.pay))', true],
  ['Inner', '((o.person = p.id) AND (o.item = p.pay))', false],
  ['Right', '(o.person = p.id)', false],
  ['Full', '(o.person = p.id)', true],
] as const)('can a row be sent to the NULL keys of a %s join on %s? %s', ([type, condition, can]) => {
  expect(bound(join(type, condition, orders, blanked), { hasChosenKeys: true }).unit >= A_TABLE).toBe(can);
});

const list = (Alias: string) => ({ 'Node Type': 'Values Scan', Alias, 'Plan Rows': 300 });
const pairs = (outer: PlanNode, inner: PlanNode) => ({
  ...join('Inner', '(x.z = y.z)', outer, inner),
  'Inner Unique': false,
});
test.for([
  ['((o.person = p.id) AND (o.item = p.pay))', pairs(people, list('x')), false],
  ['((o.person = p.id) AND (o.item = x.k))', pairs(people, list('x')), true],
  ['((o.person = p.id) AND (o.item = i.id))', pairs(people, items), true],
  ['((o.person = p.id) AND (o.item = ($1)[p.id]))', people, true],
  ['((o.person = x.a) AND (o.item = y.b))', pairs(list('x'), list('y')), true],
  ['((o.person = x.a) AND (o.item = i.id))', pairs(list('x'), items), true],
  ['(o.item = i.id)', pairs(items, list('x')), false],
] as const)('can all rows be steered to the bucket of one key, on %s?', ([condition, side, can]) => {
  const plan = join('Inner', condition, orders, side);
  expect(bound(plan, { longestValues: 300 }).unit >= A_TABLE).toBe(can);
});

test.for([
  [8, false],
  [4000, true],
] as const)('can one unit decide whether a batch of rows %s bytes wide is read? %s', ([width, can]) => {
  expect(bound(join('Inner', '(o.item = i.id)', orders, items, width)).skippable >= A_TABLE).toBe(can);
  expect(bound(join('Inner', '(p.id = o.person)', people, orders, width)).skippable >= A_TABLE).toBe(can);
});

test.for([
  ['multiplied by a list', pairs(orders, list('x')), 8, true],
  ['as they are stored', orders, 4000, false],
] as const)('can rows %s spill where the planner expects few?', ([, side, width, can]) => {
  const plan = join('Inner', '(p.id = o.person)', people, side, width);
  const hash = { ...plan.Plans![1]!, 'Plan Rows': 1 };
  expect(bound({ ...plan, Plans: [people, hash] }, { longestValues: 300 }, 300).skippable >= A_TABLE).toBe(can);
});

const arms = (...Output: string[]) => ({
  'Node Type': 'Append',
  Plans: [
    { ...items, Output },
    { ...scan('items', 'j'), Output: ['j.price', 'j.id'] },
  ],
});
test.for([
  ['a list', list('*VALUES*'), '"*VALUES*".c1', '"*VALUES*".c2', true],
  ['a list, on the same key', list('*VALUES*'), '"*VALUES*".c1', '"*VALUES*".c1', false],
  ['a union whose columns print alike', arms('i.price', 'i.price'), 'i.price', 'i.price', true],
  ['a union, on the same key', arms('i.price', 'i.id'), 'i.price', 'i.price', false],
] as const)('is a later equality on %s noticed?', ([, side, key, later, is]) => {
  const met = { ...join('Inner', `(p.pay = ${key})`, people, side), 'Inner Unique': false };
  const plan = join('Inner', `((o.person = p.id) AND (o.item = ${later}))`, orders, met);
  expect(bound(plan, { longestValues: 300, hasArms: true }).outgrowsFanOut).toBe(is);
});

test("another slice's keys are not taken for later equalities", () => {
  const slice = (n: string) => ({
    ...join('Inner', `(p${n}.pay = i${n}.price)`, scan('people', `p${n}`), scan('items', `i${n}`)),
    'Inner Unique': false,
  });
  expect(bound({ 'Node Type': 'Append', Plans: [slice(''), slice('_1')] }).outgrowsFanOut).toBe(false);
});

const lookup = (alias: string, sought: string): PlanNode => ({
  ...scan('people', alias),
  'Node Type': 'Index Scan',
  'Index Name': 'people',
  'Index Cond': `(${alias}.id = ${sought})`,
});
const fenced = (input: PlanNode, ...Output: string[]) => ({
  'Node Type': 'Subquery Scan',
  Alias: 's',
  Plans: [{ ...input, Output }],
});
const united = (second: string) => ({
  'Node Type': 'Append',
  Plans: [
    { ...orders, Output: ['o_1.person'] },
    { ...people, Output: [second] },
  ],
});
test.for([
  ['o.person', orders, false],
  ['o.id', orders, false],
  ['o.item', orders, true],
  ['$1', orders, true],
  ['(o.person % $1)', orders, true],
  ['s.c2', fenced(orders, 'o_1.item', 'o_1.person'), false],
  ['s.c1', fenced(orders, 'o_1.item', 'o_1.person'), true],
  ['o_7.person', { 'Node Type': 'Append', Plans: [scan('orders', 'o_8')] }, false],
  ['o_1.person', united('p.id'), false],
  ['o_1.person', united('p.pay'), true],
] as const)("can everybody's lookups by %s land on one person's row? (%#)", ([sought, outer, can]) => {
  const plan = { 'Node Type': 'Nested Loop', 'Join Type': 'Left', Plans: [outer, lookup('q', sought)] };
  expect(bound(plan, { hasArms: true }).unit >= A_TABLE).toBe(can);
});

test('a join that expects far too many rows starts a file for each', () => {
  const list = { 'Node Type': 'Function Scan', 'Function Call': 'unnest(p.tags)' };
  const listed = (planned: number) => ({
    'Node Type': 'Nested Loop',
    'Join Type': 'Inner',
    Plans: [people, { ...list, 'Plan Rows': planned }],
  });
  const unitWork = (listLength: number, expected: number) => {
    const plan = join('Inner', '(o.person = p.id)', orders, listed(listLength));
    return bound({ ...plan, Plans: [orders, { ...plan.Plans![1]!, 'Plan Rows': expected }] }).unit;
  };
  expect(unitWork(1e9, 1e9 * ROWS) - unitWork(1, ROWS)).toBeGreaterThan(16 * 50);
  // What it could have expected starts none.
  expect(unitWork(1e9, ROWS)).toBe(unitWork(1, ROWS));
});

describe('what the rewriter warns the padding of', () => {
  let stack: Stack;
  let catalog: Catalog;
  beforeAll(async () => {
    stack = await startStack({
      setup: `CREATE TABLE people (id int PRIMARY KEY, pay int);
        CREATE TABLE orders (id int PRIMARY KEY, person int NOT NULL REFERENCES people, item int);
        CREATE TABLE lines (ord int NOT NULL REFERENCES orders, place int, item int, PRIMARY KEY (ord, place));
        CREATE TABLE items (id int PRIMARY KEY, price int)`,
      policy: `ALTER TABLE people ADD PRIVACY_KEY (id), SET PU;
        ALTER TABLE orders ADD PRIVACY_LINK (person) REFERENCES people;
        ALTER TABLE lines ADD PRIVACY_LINK (ord) REFERENCES orders (id)`,
    });
    catalog = await loadCatalog(stack.direct);
  });
  afterAll(() => stack.close());

  async function planOf(sql: string, parameters: number) {
    await stack.direct.query(`DEALLOCATE ALL; SET plan_cache_mode = force_generic_plan; PREPARE rows AS ${sql}`);
    return JSON.stringify((await stack.direct.query(`EXPLAIN EXECUTE rows (${Array(parameters).fill('NULL')})`)).rows);
  }

  const CHAIN = 'people p JOIN orders o ON person = p.id JOIN lines l ON ord = o.id';
  test.for([
    [`${CHAIN} JOIN items i ON i.id = l.item`, false, false],
    [`${CHAIN} JOIN items i ON i.id = l.item AND price = pay`, true, false],
    [`${CHAIN} AND place = p.id`, true, false],
    ['people p JOIN orders o ON person = p.id WHERE (o.id, pay) IN (SELECT ord, item FROM lines)', true, false],
    ['people p JOIN orders o ON person = p.id WHERE o.id IN (SELECT ord FROM lines)', false, false],
    ['people p LEFT JOIN orders ON person = p.id', false, false],
    ['people p LEFT JOIN orders ON person = p.id AND item = pay', false, false],
    [
      `people a LEFT JOIN people p ON p.id = a.id AND a.id < 0 JOIN items i ON i.id = 1
        LEFT JOIN orders ON person = p.id AND item = price`,
      false,
      true,
    ],
    ['people p WHERE NOT EXISTS (SELECT FROM orders WHERE person = p.id AND item = pay)', false, true],
  ] as const)('%s', ([from, mayCrossUnits, hasChosenKeys]) => {
    const [stage] = programOf(`SELECT count(*) FROM ${from}`, catalog, true).stages;
    expect(stage!.extent).toMatchObject({ mayCrossUnits, hasChosenKeys });
  });

  test.for(['', ' AND \'a\' COLLATE "C" > pay::text'])(
    'an aggregate is worked out once for all its mentions%s',
    async (more) => {
      const subplans = async (mentions: number) => {
        const dear = `CASE WHEN pay = 7${more} THEN (SELECT max(price) FROM items WHERE id > pay) END`;
        const sql = `SELECT count(*) FROM (SELECT max(h) m FROM (SELECT id, ${dear} h FROM people) a GROUP BY id) b
        WHERE coalesce(${Array(mentions).fill('m')}) IS NULL`;
        const { measurement, bindings } = programOf(sql, catalog, true).stages[0]!;
        return (await planOf(measurement.source, bindings.length)).split('on items').length - 1;
      };
      expect(await subplans(9)).toBe(await subplans(2));
    },
  );

  test.for([
    `${CHAIN} WHERE NOT (pay + 1 <> place + 1)`,
    `(SELECT pay + 1 <> place + 1 AS differ FROM ${CHAIN}) s WHERE NOT differ`,
  ])('the planner sees no equality across units in %s', async (from) => {
    const { measurement, bindings } = programOf(`SELECT count(*) FROM ${from}`, catalog, true).stages[0]!;
    expect(await planOf(measurement.source, bindings.length)).toMatch(/NOT .* <> /);
  });

  test('the planner sees a tie that the branches of an OR write both ways', async () => {
    const on = 'item = pay AND (item > 3 AND person = p.id OR p.id = person AND pay < 9)';
    const { measurement, bindings } = programOf(`SELECT count(*) FROM people p JOIN orders ON ${on}`, catalog, true)
      .stages[0]!;
    expect(await planOf(measurement.source, bindings.length)).toMatch(/Cond: [^"]*person/);
  });

  test('the planner cannot take a public full join apart', async () => {
    const from =
      'people JOIN (items a FULL JOIN items b ON b.id = a.price) ON a.price = pay WHERE a.id > b.price AND pay > 0';
    const { measurement, bindings } = programOf(`SELECT count(*) FROM ${from}`, catalog, true).stages[0]!;
    expect(await planOf(measurement.source, bindings.length)).toContain('Full Join');
  });

  test("no number of rows is too many for a unit's distinct values to change", () => {
    const [stage] = programOf('SELECT count(DISTINCT item) FROM orders', catalog, true).stages;
    expect(stage!.extent.mostSent).toBeUndefined();
  });
});
