import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { chromium, type Browser, type Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { CLINIC, MARKUP, credentialsOf, startSite, type Site } from '../http/support.js';
import { startStack, type Stack } from '../support/stack.js';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((directory) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(directory, name)))
  .find((path) => existsSync(path));

const WAIT = { timeout: 60_000 };

// In CI a missing browser is a failure.
describe.skipIf(!executablePath && !process.env.CI)('the console in Chromium', () => {
  let stack: Stack;
  let site: Site;
  let browser: Browser;

  beforeAll(async () => {
    if (!executablePath) throw new Error('chromium is not on PATH');
    [stack, browser] = await Promise.all([
      startStack(CLINIC),
      chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] }),
      promisify(execFile)(process.execPath, ['--import', 'tsx', 'console/build.ts']),
    ]);
    await stack.admin.query(
      `CREATE PRIVATE RELEASE census ON people (TREE place HIERARCHY (town), TREE age RANGE (age, 0, 120))`,
    );
    site = await startSite(stack);
  });

  afterAll(async () => {
    await browser?.close();
    await site?.close();
    await stack?.close();
  });

  /** Fails the test on a script error, a breach of the content policy, or a request to anywhere else. */
  async function open(url?: string): Promise<Page> {
    const page = await browser.newPage();
    const faults: string[] = [];
    page.setDefaultTimeout(WAIT.timeout);
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on('request', (request) => request.url().includes(site.url) || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(site.url);
    if (url) await logIn(page, credentialsOf(url));
    return page;
  }

  async function logIn(page: Page, { user, password }: { user: string; password: string }) {
    await page.getByLabel('User').fill(user);
    await page.keyboard.press('Tab');
    await page.keyboard.insertText(password);
    await page.keyboard.press('Enter');
  }

  async function run(page: Page, sql: string) {
    await page.getByRole('textbox', { name: 'SQL' }).focus();
    await page.keyboard.press('ControlOrMeta+a');
    // Typing over a selection makes Chromium itself try an inline style, which would be logged as a breach.
    await page.keyboard.press('Backspace');
    await page.keyboard.insertText(sql);
    await Promise.all([page.waitForResponse(/console\/(query|compare)/), page.keyboard.press('ControlOrMeta+Enter')]);
  }

  const button = (page: Page, name: string) => page.getByRole('button', { name });
  const editorOf = (page: Page) => page.getByRole('textbox', { name: 'SQL' });
  const visit = (page: Page, name: string) => page.getByRole('link', { name }).press('Enter');
  const textOf = (page: Page, role: Parameters<Page['getByRole']>[0], name?: string) =>
    expect.poll(async () => (await page.getByRole(role, { name }).allInnerTexts()).join('\n'), WAIT);

  test('login takes a Postgres password, outlives a reload, and ends at logout', async () => {
    const page = await open();
    const analyst = credentialsOf(stack.analystUrl);
    await logIn(page, { ...analyst, password: 'wrong' });
    await textOf(page, 'alert').toMatch(/password authentication failed/i);
    await logIn(page, analyst);
    await textOf(page, 'heading').toContain('Query');
    await page.reload();
    await page.getByRole('button', { name: 'Log out' }).press('Enter');
    await textOf(page, 'heading').toBe('Log in to pacsql');
    expect(await page.context().cookies()).toEqual([]);
  });

  test('a query gives a table, a chart with error bars and the rewrite; a refusal its hint and place', async () => {
    const page = await open(stack.analystUrl);
    await run(page, 'SELECT town, count(*) FROM people GROUP BY 1 ORDER BY 1');
    await textOf(page, 'region', 'Rows').toMatch(/95% interval.*Bude\s+[\d,]+\s+[\d,]+ to [\d,]+/s);
    await expect.poll(() => page.locator('figure [aria-label="bar"] > *').count(), WAIT).toBe(3);
    expect(await page.locator('figure [aria-label="rule"] > *').count()).toBe(3);
    await page.getByRole('radio', { name: 'Result' }).press('ArrowRight');
    await textOf(page, 'region', 'Rewrite').toContain('pac_mi');

    await run(page, `SELECT '😀',\n  name FROM people`);
    await textOf(page, 'alert').toMatch(/42501.*line 2/s);
    expect(await page.locator('[role="alert"] .hint').innerText()).not.toBe('');
    expect(await page.locator('[role="alert"] mark').innerText()).toBe('people');
    expect(await page.locator('.cm-lintRange-error').innerText()).toBe('people');

    await page.keyboard.press('Tab');
    expect(await page.locator('button:focus').innerText()).toContain('Run');
  });

  test('a result leaves as CSV and as a link, and the history has what was written', async () => {
    const page = await open(stack.analystUrl);
    const sql = 'WITH t AS (SELECT age / 25 AS band, count(*) AS n FROM people GROUP BY 1) SELECT * FROM t ORDER BY 1';
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await run(page, sql);
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'CSV').click()]);
    expect(await readFile(await download.path(), 'utf8')).toMatch(/"band","n","n low","n high"\r\n0,\d+,\d+,\d+\r\n/);
    await button(page, 'Link').click();
    const clipboard = async () => String(await page.evaluate('navigator.clipboard.readText()'));
    await expect.poll(clipboard, WAIT).toContain('#/query?sql=');
    const link = await clipboard();

    await run(page, 'SELECT missing');
    await page.keyboard.insertText(' -- unfinished');
    await page.goto(link);
    await expect.poll(() => editorOf(page).innerText(), WAIT).toBe(sql);
    expect(await page.getByRole('alert').count()).toBe(0);
    await button(page, 'History').click();
    expect(await page.getByRole('region', { name: 'History' }).locator('code').allInnerTexts()).toEqual([
      'SELECT missing -- unfinished',
      'SELECT missing',
      sql,
    ]);
  });

  test('the price is in view, a double click pays once, and settings outlive the login', async () => {
    const login = await stack.addAnalyst();
    const page = await open();
    await logIn(page, login);
    await textOf(page, 'main').toContain('100% of your budget is left');
    await page.getByLabel('Mode').selectOption('dp_standard');
    await run(page, 'SET dp_epsilon = 0.5');
    await button(page, 'dp_epsilon = 0.5').waitFor();
    await button(page, 'Log out').click();
    await logIn(page, login);
    await button(page, 'dp_epsilon = 0.5').waitFor();
    await button(page, 'people by quarter').click();
    await page.getByRole('button', { name: 'Run', exact: true }).dblclick();
    await textOf(page, 'main').toMatch(/9[\d.]+% of your budget is left.*it cost.*95% interval/s);
    const { rows } = await login.client.query('SHOW PRIVACY LOG OUTCOME answered, failed');
    expect(rows).toMatchObject([{ outcome: 'answered', mode: 'dp_standard' }]);

    await page.context().setOffline(true);
    await page.getByRole('button', { name: 'Run', exact: true }).click();
    await textOf(page, 'alert').toMatch(/^could not reach the server(?!.*TypeError)/is);
  });

  test('an admin publishes a result as a view, and finds it in the log', async () => {
    const page = await open(stack.adminUrl);
    await run(page, 'SELECT fee, count(*) FROM visits GROUP BY 1');
    await button(page, 'Publish').click();
    await textOf(page, 'main').toContain('From an earlier run');
    expect(await page.getByRole('region', { name: 'Rows' }).count()).toBe(0);
    await Promise.all([page.waitForResponse(/console\/query/), page.keyboard.press('ControlOrMeta+Enter')]);
    await visit(page, 'Views');
    await textOf(page, 'region', 'my_view').toMatch(/Refreshed.*1 day/s);
    await visit(page, 'Audit log');
    await page.getByLabel('Outcome').selectOption('changed');
    await textOf(page, 'region', 'Private queries').toMatch(/^(?!.*answered).*my_view/s);
    await page.getByLabel(/^To/).fill('2020-01-01');
    await textOf(page, 'main').toContain('No entry matches');
  });

  test('on a phone, buttons suit a finger and a suggestion brings the editor into view', async () => {
    const page = await open(stack.analystUrl);
    await page.setViewportSize({ width: 390, height: 420 });
    expect((await button(page, 'Log out').boundingBox())!.height).toBeGreaterThanOrEqual(40);
    await page.locator('.starter').last().click();
    await expect.poll(async () => (await editorOf(page).boundingBox())!.y, WAIT).toBeGreaterThanOrEqual(-1);
  });

  test('each line of a chart over time has a band of its own', async () => {
    const page = await open(stack.adminUrl);
    await run(page, `SELECT date_trunc('quarter', joined), town, count(*) FROM people GROUP BY 1, 2`);
    await expect.poll(() => page.locator('figure [aria-label="area"] > *').count(), WAIT).toBe(3);
  });

  test('a release zooms, and answers a Boolean question', async () => {
    const page = await open(stack.analystUrl);
    const press = (name: string | RegExp) => page.getByRole('button', { name }).first().press('Enter');
    const estimate = () => page.getByRole('region', { name: 'Question' }).locator('.stat strong').innerText();
    await visit(page, 'Releases');
    await press('Add Bude');
    await press('Not Bude');
    await page.getByRole('radio', { name: 'age' }).check();
    await press(/^Open [2-6]\d/);
    await expect.poll(() => page.getByRole('navigation', { name: 'Path' }).getByRole('button').count(), WAIT).toBe(2);
    await press(/^Add [2-6]\d/);
    await textOf(page, 'region', 'Question').toMatch(/WHERE \(.*'Bude'.*\) IS NOT TRUE AND \(.*age/);

    const { rows } = await stack.analyst.query(await page.locator('.builder pre').innerText());
    await expect.poll(estimate, WAIT).toBe(Number(rows[0].count).toLocaleString('en'));
    await visit(page, 'Schema');
    await visit(page, 'Releases');
    await textOf(page, 'region', 'Question').toMatch(/standard error \d[^]*all questions at once[^]*'Bude'/);
    await Promise.all([page.waitForEvent('download'), press('Export')]);
  });

  test('the schema page draws every kind of table as a card, its name above its columns', async () => {
    const page = await open(stack.adminUrl);
    await visit(page, 'Schema');
    for (const name of ['people', 'notes', 'census']) {
      const card = page.getByRole('region', { name, exact: true });
      const [header, columns] = [await card.locator('header').boundingBox(), await card.locator('ul').boundingBox()];
      expect(columns!.y, name).toBeGreaterThanOrEqual(header!.y + header!.height - 1);
    }
  });

  test('markup in data, names, errors and the log stays text', async () => {
    const page = await open(stack.adminUrl);
    const expectText = async (text: string) => {
      await textOf(page, 'main').toContain(text);
      expect(await page.locator('main :is(img, b)').count()).toBe(0);
    };
    await run(page, 'TABLE notes');
    await expectText('<b>note</b>');
    await expectText(MARKUP);
    await run(page, `SELECT $$${MARKUP}$$::int`);
    await expectText(`integer: "${MARKUP}"`);
    await run(page, 'SELECT town, count(*) AS "<b>n</b>" FROM people GROUP BY 1');
    await expect.poll(() => page.locator('figure svg').textContent(), WAIT).toContain('<img src=x');
    await expectText('<b>n</b>');
    for (const [name, text] of [
      ['Schema', '<b>note</b>'],
      ['Releases', MARKUP],
      ['Audit log', '<b>n</b>'],
    ] as const) {
      await visit(page, name);
      await textOf(page, 'heading').toContain(name);
      await expectText(text);
    }
    expect(await page.title()).toBe('Audit log · pacsql');
  });

  test('an admin sees private beside exact as the setting is varied', async () => {
    const page = await open(stack.adminUrl);
    await visit(page, 'Compare');
    await textOf(page, 'heading').toContain('Compare');
    await run(page, 'SELECT town, count(*) FROM people GROUP BY 1');
    await textOf(page, 'region', 'Private and exact').toMatch(/Bude\s+[\d,]+\s+4,000/);
    await page.getByRole('slider').press('End');
    await textOf(page, 'main').toMatch(/pac_mi = 1\/8.*3 of 3.*would cost an analyst/s);
    await visit(page, 'Views');
    await visit(page, 'Compare');
    await button(page, 'Set for a role').click();
    await expect.poll(() => editorOf(page).innerText(), WAIT).toContain('SET pac_mi = 0.125');
    await run(page, (await editorOf(page).innerText()).replaceAll('role_name', (await stack.addAnalyst()).user));
    await expect.poll(() => page.getByRole('region', { name: 'Result' }).count(), WAIT).toBe(2);
  });

  test("an admin's Change button writes a statement that keeps the budget's other terms", async () => {
    await stack.admin.query(`ALTER ROLE ${stack.analystName} SET PRIVACY BUDGET 0.5 DELTA 1e-5 REFILL EVERY '1 day'`);
    const budget = async () => (await stack.admin.query(`SHOW PRIVACY BUDGET FOR ${stack.analystName}`)).rows[0];
    const { next_refill: _nextRefill, ...before } = await budget();
    const page = await open(stack.adminUrl);
    await visit(page, 'Budget');
    await page.getByRole('region', { name: stack.analystName }).getByRole('button', { name: 'Change' }).click();
    await textOf(page, 'heading').toContain('Query');
    await page.keyboard.press('ControlOrMeta+Enter');
    await textOf(page, 'region', 'Result').toContain('ALTER');
    expect(await budget()).toMatchObject(before);
  });

  test('an analyst has a budget page, and is denied the admin pages', async () => {
    const page = await open(stack.analystUrl);
    await visit(page, 'Budget');
    await textOf(page, 'region', 'Budget of').toContain('used');
    expect((await page.getByRole('link').allInnerTexts()).map((text) => text.trim())).toEqual([
      'Query',
      'Schema',
      'Views',
      'Releases',
      'Budget',
    ]);
    for (const [hash, title] of [
      ['log', 'Audit log'],
      ['compare', 'Compare'],
    ]) {
      await page.goto(`${site.url}/#/${hash}`);
      await textOf(page, 'heading').toBe(title);
      await textOf(page, 'alert').toMatch(/this page is for admins/i);
    }
  });
});
