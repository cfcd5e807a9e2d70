import { expect, test } from 'vitest';
import type { StageTable } from '../../src/rewriter/stages/model.js';
import { boundOf } from '../../src/timing/bound.js';
import { withShardPlans } from '../../src/timing/citus.js';
import type { PlanNode } from '../../src/timing/plan-node.js';
import { scaleOf } from '../../src/timing/scale.js';

const tables: StageTable[] = [
  { oid: 1, name: 'people', owner: { kind: 'key', columns: ['id'], unique: true } },
  { oid: 2, name: 'sales', owner: { kind: 'link', columns: ['person'], parent: 1, unitTable: 1 } },
];
const sizes = new Map(
  tables.map(({ oid, name }) => {
    const members = [{ schema: 'public', name, isForeign: false, indexes: [] }];
    return [oid, { rows: 1e6 * oid, units: 1e6, bytes: 0, members }];
  }),
);
const scale = scaleOf({ tables, hasArms: false, mostSent: 3, madeUpKeys: false }, [], sizes);
const bound = (plan: PlanNode, lengths: number[] = []) =>
  boundOf(
    {
      plan: withShardPlans(plan, scale, lengths),
      loopsAreForced: false,
      lengths,
      memory: { most: 2 ** 29, fits: 2 ** 28 },
    },
    scale,
    {
      perRow: 1,
      perPair: 0,
      perDescent: 0,
      keptBytes: 0,
    },
  );

const scan = (name: string) => ({ 'Node Type': 'Seq Scan', Schema: 'public', 'Relation Name': name });
const call = (text: string) => ({ 'Node Type': 'Function Scan', 'Function Call': text });
const join = (...Plans: PlanNode[]) => ({ 'Node Type': 'Hash Join', 'Join Type': 'Inner', Plans });
const distributed = (tasks: number, Plan: PlanNode, ...first: PlanNode[]) => ({
  'Node Type': 'Custom Scan',
  'Distributed Query': {
    Subplans: first.map((Plan) => ({ PlannedStmt: [{ Plan }] })),
    Job: { 'Task Count': tasks, Tasks: [{ 'Remote Plan': [[{ Plan }]] }] },
  },
});

test('a shard stands for its whole table', () => {
  const [people, sales] = ['people_102008', 'sales_102016'].map((name) => bound(distributed(8, scan(name))));
  expect(people!.whole).toBeGreaterThan(bound(scan('people')).whole);
  expect(sales!.unit).toBeGreaterThan(10 * people!.unit);
  expect(sales).toMatchObject({ skippable: 0, isRemote: true });
});

test('one shard could skip a join, however broad the answer', () => {
  expect(bound(join(scan('sales'), scan('people'))).skippable).toBe(0);
  expect(bound(distributed(8, join(scan('sales_2'), scan('people_1')))).skippable).toBeGreaterThan(2e6);
});

test('the work of a subplan counts, also within another', () => {
  const result = (name: string) => call(`read_intermediate_result('${name}'::text, 'binary'::citus_copy_format)`);
  const work = distributed(8, join(scan('sales_2'), scan('people_1')));
  const nested = distributed(1, result('5_1'), distributed(1, result('6_1'), work));
  expect(bound(nested).skippable).toBeGreaterThanOrEqual(bound(work).skippable);
  expect(bound(nested).whole).toBeGreaterThan(bound(work).whole);
});

test('a hidden list is as long as the longest parameter', () => {
  const list = distributed(1, call('unnest(COALESCE((InitPlan 1).col1))'));
  expect(bound(list, [3, 50_000]).whole).toBeGreaterThan(50_000);
  expect(bound(list, [3, 5]).whole).toBeLessThan(5000);
});
