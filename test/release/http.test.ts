import { afterAll, beforeAll, expect, test } from 'vitest';
import { OpenedRelease } from '../../src/release/opened.js';
import { basic, credentialsOf, startSite, type Site } from '../http/support.js';
import { startStack, type Stack } from '../support/stack.js';
import { countOf, expectNear, NEARLY_EXACT, SIGNUPS, TRAFFIC_TREES } from './fixture.js';

let stack: Stack;
let site: Site;

beforeAll(async () => {
  stack = await startStack(SIGNUPS);
  await stack.admin.query(`
    SET privacy_seed = 'http';
    CREATE PRIVATE RELEASE traffic ON signups ${TRAFFIC_TREES} ${NEARLY_EXACT};
    CREATE PRIVATE RELEASE "a/b ""ü""" ON signups (INET (ip), PARENT (dept) REFERENCES departments (id, parent_id), RANGE (seen, '2024-01-01', '2025-01-01')) ${NEARLY_EXACT};
    CREATE PRIVATE RELEASE hidden ON signups (RANGE (age, 0, 120));
    REVOKE SELECT ON hidden FROM pacsql_analyst`);
  site = await startSite(stack);
});
afterAll(async () => {
  await site.close();
  await stack.close();
});

const ODD_NAME = 'public."a/b ""ü"""';
const call = (path: string, body?: unknown) =>
  site.request(`/api${path}`, { body, headers: basic(credentialsOf(stack.analystUrl)) });

test('lists and describes the releases that a login may read', async () => {
  const { releases } = (await call('/releases')).body;
  expect(releases.map(({ name }: any) => name)).toEqual([ODD_NAME, 'public.traffic']);
  expect((await call('/releases/traffic')).body).toEqual({
    ...releases[1],
    units: expect.closeTo(12_001, -2),
    seeded: true,
    trees: [
      {
        name: 'geo',
        kind: 'hierarchy',
        columns: ['country', 'region'],
        definition: 'HIERARCHY (country, region)',
        plan: 'levels',
        balanced: "country = 'DE'",
      },
      expect.objectContaining({ name: 'page', kind: 'path' }),
      expect.objectContaining({ name: 'age', plan: 'order' }),
    ],
  });
});

test('answers a batch, with an error in place of each bad question', async () => {
  const where = "country = 'DE' AND age >= 30 -- comment";
  const questions = [{}, { where }, { where: 'age % 2 = 0' }, { where: 'true) UNION SELECT 1, 2, 3 WHERE (true' }];
  const { answers } = (await call('/releases/traffic/query', { questions })).body;
  expectNear(answers[0].count, 12_001);
  expect(answers.slice(1)).toEqual([
    {
      count: await countOf(stack.analyst, `SELECT count(*) FROM traffic WHERE ${where}`),
      stderr: expect.any(Number),
      low: expect.any(Number),
      high: expect.any(Number),
    },
    { error: expect.objectContaining({ sqlstate: '0A000', hint: expect.stringContaining('BETWEEN') }) },
    { error: expect.objectContaining({ sqlstate: '42601' }) },
  ]);
});

test.each([
  ['traffic', 'geo', "country = 'DE' AND region"],
  ['traffic', 'page', "pacsql.under(url, '/"],
  ['traffic', 'age', 'age >= 30 AND age < 31'],
  [ODD_NAME, 'ip', '/32'],
  [ODD_NAME, 'dept', "pacsql.under(dept, '4')"],
  [ODD_NAME, 'seen', "seen >= '2024-03-0"],
])('zooms into %s, tree %s, by predicates that give the same counts', async (name, tree, leaf) => {
  for (let id = ''; ;) {
    const { node, children } = (await call(`/releases/${encodeURIComponent(name)}/trees/${tree}?node=${id}`)).body;
    expect(await countOf(stack.analyst, `SELECT count(*) FROM ${name} WHERE ${node.predicate}`)).toBe(node.count);
    expect(children.length > 0).toBe(node.hasChildren);
    if (!node.hasChildren) return expect(node.predicate).toContain(leaf);
    id = children.reduce((largest: any, child: any) => (child.count > largest.count ? child : largest)).id;
  }
});

test('exports a document from which the release reopens', async () => {
  const { body, headers } = await call(`/releases/${encodeURIComponent(ODD_NAME)}/export`);
  expect(headers['content-disposition']).toBe('attachment; filename="public._a_b_.json"');
  expect(body).toMatchObject({ format: 'pacsql-release', version: 1, name: ODD_NAME, description: { epsilon: 100 } });
  expect(new OpenedRelease(body.content).count(true).count).toBe(
    await countOf(stack.analyst, `SELECT count(*) FROM ${ODD_NAME}`),
  );
});

test.each([
  ['/releases/hidden', undefined, 403],
  ['/releases/hidden/export', undefined, 403],
  ['/releases/hidden/trees/age', undefined, 403],
  ['/releases/hidden/query', { questions: [{}] }, 403],
  ['/releases/nothing', undefined, 404],
  ['/releases/signups/query', { questions: [{}] }, 404],
  ['/releases/traffic/trees/nothing', undefined, 404],
  ['/releases/traffic/trees/geo?node=.99', undefined, 404],
  ['/releases/traffic/trees/geo?node=x', undefined, 400],
  ['/releases/traffic%3BSELECT%201', undefined, 400],
  ['/releases/traffic/query', { questions: [{ were: 'true' }] }, 400],
  ['/releases/traffic/query', { questions: Array(1001).fill({}) }, 400],
])('%s is turned away', async (path, body, status) => {
  expect((await call(path, body)).status).toBe(status);
});

test('needs a login, and is described in OpenAPI', async () => {
  expect((await site.request('/api/releases')).status).toBe(401);
  const paths = Object.keys((await call('/openapi.json')).body.paths).filter((path) => path.includes('/releases'));
  expect(paths).toHaveLength(5);
});
