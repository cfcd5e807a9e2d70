import { readFile } from 'node:fs/promises';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { MARKUP, credentialsOf, startSite, type Site } from '../http/support.js';
import type { Stack } from '../support/stack.js';
import {
  WAIT,
  button,
  editorOf,
  logIn,
  openPage,
  run,
  startClinic,
  suspendedTeam,
  textOf,
  visit,
  write,
} from './support.js';

describe('the console in Chromium', () => {
  let stack: Stack;
  let site: Site;
  let browser: Browser;

  beforeAll(async () => {
    ({ stack, browser } = await startClinic());
    site = await startSite(stack);
  });

  afterAll(async () => {
    await browser?.close();
    await site?.close();
    await stack?.close();
  });

  const open = (url?: string) => openPage(browser, site.url, url === undefined ? undefined : credentialsOf(url));
  const clipboardOf = (page: Page) => expect.poll(() => page.evaluate('navigator.clipboard.readText()'), WAIT);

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
    await button(page, 'Copy').click();
    await clipboardOf(page).toMatch(/^"band"\t"n"\t"n low"\t"n high"\r?\n0\t\d+\t\d+\t\d+/);
    await button(page, 'Link').click();
    await clipboardOf(page).toContain('#/query?sql=');
    const link = String(await page.evaluate('navigator.clipboard.readText()'));

    await run(page, 'SELECT missing');
    await page.keyboard.insertText(' -- unfinished');
    await page.goto(link);
    await expect.poll(() => editorOf(page).innerText(), WAIT).toBe(sql);
    expect(await page.getByRole('alert').count()).toBe(0);
    await button(page, 'History').click();
    const history = () => page.getByRole('region', { name: 'History' }).locator('code').allInnerTexts();
    expect(await history()).toEqual(['SELECT missing -- unfinished', 'SELECT missing', sql]);
    await page.getByRole('button', { name: 'Save', exact: true }).last().click();
    await button(page, 'Clear unsaved').click();
    await page.reload();
    await button(page, 'History').click();
    await expect.poll(history, WAIT).toEqual([sql]);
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
    await textOf(page, 'main').toMatch(/9[\d.]+% of your budget is left.*It cost.*95% interval/s);
    const { rows } = await login.client.query('SHOW PRIVACY LOG OUTCOME answered, failed');
    expect(rows).toMatchObject([{ outcome: 'answered', mode: 'dp_standard' }]);

    await page.context().setOffline(true);
    await page.getByRole('button', { name: 'Run', exact: true }).click();
    await textOf(page, 'alert').toMatch(/^could not reach the server(?!.*TypeError)/is);
    await textOf(page, 'main').toMatch(/From an earlier run.*95% interval/s);
  });

  test('a query waits for settings that did not reach the server, and a spent budget says so', async () => {
    const login = await stack.addAnalyst();
    const page = await open(login.url);
    await page.getByLabel('Mode').waitFor();
    await page.route('**/console/standing', (route) => route.abort(), { times: 1 });
    await page.getByLabel('Mode').selectOption('dp_standard');
    await textOf(page, 'alert').toMatch(/could not reach/i);
    await run(
      page,
      'SELECT CASE WHEN age < 45 THEN 0 ELSE 1 + extract(doy FROM joined) END, count(*) FROM people GROUP BY 1',
    );
    await textOf(page, 'region', 'Result').toMatch(/too small to show.*It cost.*count for 0/s);
    expect((await login.client.query('SHOW PRIVACY LOG')).rows).toMatchObject([{ mode: 'dp_standard' }]);
    await stack.admin.query(`ALTER ROLE ${login.user} SET PRIVACY BUDGET 1e-9 NATS`);
    await visit(page, 'Budget');
    await textOf(page, 'region', 'Budget of').toMatch(/spent\s+100% used/);
  });

  test('Cancel stops a run and keeps what it has finished, and the budget can be read meanwhile', async () => {
    const page = await open((await stack.addAnalyst()).url);
    await stack.direct.query('BEGIN; LOCK notes');
    onTestFinished(async () => void (await stack.direct.query('ROLLBACK')));
    await write(page, 'SELECT count(*) FROM people; TABLE notes');
    await page.keyboard.press('ControlOrMeta+Enter');
    const waiting = `SELECT FROM pg_locks WHERE relation = 'notes'::regclass AND NOT granted`;
    await expect.poll(async () => (await stack.direct.query(waiting)).rowCount, WAIT).toBe(1);
    await visit(page, 'Budget');
    await textOf(page, 'main').toMatch(/% used.*Waiting for your query/s);
    await visit(page, 'Query');
    await button(page, 'Cancel').click();
    await textOf(page, 'main').toMatch(/57014.*Finished before that.*It cost.*95% interval/s);
  });

  test("an admin sees who spent a team's budget, finds the query that suspended it, and resumes it", async () => {
    const { team, member, culprit } = await suspendedTeam(stack);
    const page = await open(stack.adminUrl);
    await visit(page, 'Budget');
    await page.getByLabel('Find a role').fill(member.user.toUpperCase());
    await textOf(page, 'region', `Who spent the budget of ${team}`).toMatch(
      new RegExp(`${member.user}\\s+1\\s+[\\d.]+%`),
    );
    await textOf(page, 'main').toMatch(/suspended.*every month/s);
    expect(await page.locator('.budget').count()).toBe(1);
    await visit(page, 'See its log');
    await textOf(page, 'region', 'Entries').toMatch(/^(?!.*FROM people).*FROM calls.*failed/s);
    expect(await page.getByLabel('Role').inputValue()).toBe(culprit.user);
    await page.goBack();
    await button(page, 'Resume').click();
    await run(page);
    expect((await member.client.query('SELECT count(*) FROM visits')).rowCount).toBe(1);
  });

  test('Revoke and Grant change who may aggregate a table', async () => {
    const login = await stack.addAnalyst();
    const page = await open(stack.adminUrl);
    onTestFinished(async () => void (await stack.admin.query('GRANT AGGREGATE ON visits TO pacsql_analyst')));
    const row = page.getByRole('region', { name: 'Rights' }).getByRole('row', { name: 'visits' });
    async function change(verb: string, role: string) {
      await row.getByRole('button', { name: verb }).click();
      await run(page, (await editorOf(page).innerText()).replace('role_name', role));
      await visit(page, 'Schema');
    }
    await visit(page, 'Schema');
    await change('Revoke', 'pacsql_analyst');
    await expect.poll(() => row.innerText(), WAIT).toContain('admins only');
    await expect(login.client.query('SELECT count(*) FROM visits')).rejects.toMatchObject({ code: '42501' });
    await change('Grant', login.user);
    await expect.poll(() => row.innerText(), WAIT).toContain(login.user);
    expect((await login.client.query('SELECT count(*) FROM visits')).rowCount).toBe(1);
  });

  test('an admin publishes a result as a view, refreshes it, and finds it in the log', async () => {
    const page = await open(stack.adminUrl);
    await run(page, 'SELECT fee, count(*) FROM visits GROUP BY 1');
    await button(page, 'Publish').click();
    await textOf(page, 'main').toContain('From an earlier run');
    expect(await page.getByRole('region', { name: 'Rows' }).count()).toBe(0);
    await Promise.all([page.waitForResponse(/console\/query/), page.keyboard.press('ControlOrMeta+Enter')]);
    await visit(page, 'Views');
    await textOf(page, 'region', 'my_view').toMatch(/Refreshed.*1 day/s);
    const builtAt = async () => Number((await stack.admin.query('SHOW PRIVATE VIEWS')).rows[0].built_at);
    const first = await builtAt();
    await button(page, 'Refresh').click();
    await run(page);
    expect(await builtAt()).toBeGreaterThan(first);
    await visit(page, 'Schema');
    await textOf(page, 'region', 'my_view').toContain('private view');
    await visit(page, 'Audit log');
    await page.getByLabel('Outcome').selectOption('changed');
    await textOf(page, 'region', 'Entries').toMatch(/^(?!.*answered).*my_view/s);
    await page.getByRole('searchbox').fill('refresh private');
    await textOf(page, 'region', 'Entries').toMatch(/^(?!.*CREATE).*REFRESH/s);
    await page.getByRole('searchbox').fill('');
    await textOf(page, 'region', 'Entries').toContain('CREATE');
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

  test('each line of a chart over time has a band of its own, and three months get three ticks', async () => {
    const page = await open(stack.adminUrl);
    await run(page, `SELECT date_trunc('quarter', joined), town, count(*) FROM people GROUP BY 1, 2`);
    await expect.poll(() => page.locator('figure [aria-label="area"] > *').count(), WAIT).toBe(3);
    await run(page, `SELECT to_char(joined, 'YYYY-MM'), count(*) FROM people WHERE joined >= '2024-10-01' GROUP BY 1`);
    const ticks = page.locator('figure [aria-label="x-axis tick label"] > *');
    await expect.poll(() => ticks.allTextContents(), WAIT).toEqual(['2024-10', '2024-11', '2024-12']);
  });

  test('a release zooms, and answers a Boolean question', async () => {
    const page = await open(stack.analystUrl);
    const press = (name: string | RegExp) => page.getByRole('button', { name }).first().press('Enter');
    const estimate = () => page.getByRole('region', { name: 'Question' }).locator('.stat strong').innerText();
    await visit(page, 'Releases');
    await press('Add Bude');
    await press('in Bude');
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

  test("a wide table's other columns can be opened", async () => {
    const columns = Array.from({ length: 30 }, (_, index) => `c${index} int`);
    await stack.admin.query(`CREATE TABLE wide (${columns.join()})`);
    const page = await open(stack.adminUrl);
    await visit(page, 'Schema');
    await button(page, 'more columns').click();
    await textOf(page, 'list', 'Columns of wide').toContain('c29');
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
    await run(page, 'SELECT town, count(*), pacsql.low(count(*)) FROM people GROUP BY 1');
    await textOf(page, 'region', 'Private and exact').toMatch(/Bude\s+[\d,]+\s+4,000\s+\S+%(\n|$)/);
    await page.getByRole('slider').press('End');
    await textOf(page, 'main').toMatch(/pac_mi = 1\/8.*3 of 3.*would cost an analyst/s);
    await visit(page, 'Views');
    await visit(page, 'Compare');
    await write(page, 'SELECT count(*) FROM visits');
    await textOf(page, 'main').toContain('From an earlier run');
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
