import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadTpch, TPCH_POLICY, TPCH_QUERIES } from '../../bench/tpch/index.js';
import { type Stack, startStack } from '../support/stack.js';
import { expectSameResult, NOISE_FREE, resultOf } from './oracle.js';

const NAME_INDIVIDUALS = ['q3', 'q10', 'q18'];
let stack: Stack;

beforeAll(async () => {
  stack = await startStack({ setup: (client) => loadTpch(client, 0.01), policy: TPCH_POLICY });
  await stack.admin.query(`${NOISE_FREE}; ALTER ROLE ${stack.analystName} SET PRIVACY BUDGET 1000`);
});
afterAll(() => stack.close());

test.each(TPCH_QUERIES.filter(({ name }) => !NAME_INDIVIDUALS.includes(name)))(
  '$name equals plain Postgres',
  async ({ sql }) => {
    const expected = await resultOf(stack.direct, sql);
    expect(expected.rows.length).toBeGreaterThan(0);
    expectSameResult(await resultOf(stack.admin, sql), expected, { ordered: true });
    expect((await resultOf(stack.analyst, sql)).columns).toEqual(expected.columns);
  },
);

test.each(TPCH_QUERIES.filter(({ name }) => NAME_INDIVIDUALS.includes(name)))(
  '$name is refused with a hint',
  async ({ sql }) => {
    await expect(stack.analyst.query(sql)).rejects.toMatchObject({
      code: '42501',
      message: expect.stringContaining('cannot return one row for each'),
      hint: expect.stringContaining('Group by something that many individuals share'),
    });
  },
);
