import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { SHOP_POLICY, SHOP_RELEASE, SHOP_VIEW } from '../../src/demo/schema.js';
import { loadShop } from '../../src/demo/shop.js';
import { splitStatements } from '../../src/sql/split.js';
import { type Stack, startStack } from '../support/stack.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ setup: (client) => loadShop(client, 30_000), policy: SHOP_POLICY });
  await stack.admin.query(SHOP_VIEW);
  await stack.admin.query(SHOP_RELEASE);
}, 120_000);
afterAll(() => stack.close());

const sqlIn = (page: string) =>
  [...readFileSync(page, 'utf8').matchAll(/^```sql\n(.*?)^```/gms)].map(([, block]) => block!);

test.each(['docs/tutorial.md', 'docs/analyst.md'])(
  'the SQL in %s does what it says',
  { timeout: 120_000 },
  async (page) => {
    const blocks = sqlIn(page);
    expect(blocks.length).toBeGreaterThan(2);
    for (const block of blocks) {
      const client = block.startsWith('-- as dba') ? stack.admin : stack.analyst;
      for (const { text } of splitStatements(block.replace('TO alice', `TO ${stack.analystName}`))) {
        const outcome = client.query(text);
        if (block.startsWith('-- as alice, refused'))
          await expect(outcome, text).rejects.toMatchObject({ code: '42501' });
        else if ((await outcome).command === 'SELECT') expect((await outcome).rows.length, text).toBeGreaterThan(0);
      }
    }
  },
);

test('links between pages lead to a file and a heading', () => {
  const pages = [
    'README.md',
    'CHANGELOG.md',
    ...readdirSync('docs')
      .filter((file) => file.endsWith('.md'))
      .map((file) => `docs/${file}`),
  ];
  const anchorsIn = (page: string) =>
    [...readFileSync(page, 'utf8').matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title!
        .toLowerCase()
        .replace(/[^\p{L}\d _-]/gu, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)/g)].flatMap(
      ([link, file, anchor]) => {
        const target = file ? path.join(path.dirname(page), file) : page;
        return existsSync(target) && (!anchor || anchorsIn(target).includes(anchor)) ? [] : [`${page}: ${link}`];
      },
    ),
  );
  expect(broken).toEqual([]);
});
