/** The console as it is deployed: behind nginx with TLS, on a PostgreSQL of its own, and in a second browser. */
import axe from 'axe-core';
import type { Browser, Page } from 'playwright-core';
import puppeteer from 'puppeteer-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startScratchServer, type ScratchServer } from '../../src/scratch/server.js';
import { credentialsOf, startSite, type Site } from '../http/support.js';
import { makeCertificate } from '../support/certificate.js';
import { startDaemon } from '../support/daemon.js';
import type { Stack } from '../support/stack.js';
import {
  WAIT,
  button,
  editorOf,
  logIn,
  openPage,
  programOnPath,
  run,
  startClinic,
  suspendedTeam,
  textOf,
  visit,
} from './support.js';

const BY_TOWN = 'SELECT town, count(*) FROM people GROUP BY 1 ORDER BY 1';

let server: ScratchServer;
let stack: Stack;
let site: Site;
let browser: Browser;
let nginx: Awaited<ReturnType<typeof startDaemon>>;
let url: string;

beforeAll(async () => {
  server = await startScratchServer();
  ({ stack, browser } = await startClinic(server.url));
  site = await startSite(stack);
  nginx = await startNginx(site.url);
  url = `https://127.0.0.1:${nginx.port}/pacsql/`;
});

afterAll(async () => {
  await Promise.all([browser?.close(), nginx?.stop(), site?.close()]);
  await stack?.close().finally(() => server.stop());
});

function startNginx(upstream: string) {
  const { cert, key, remove } = makeCertificate();
  remove();
  return startDaemon((port) => ({
    command: 'exec nginx -p . -e stderr -c nginx.conf',
    files: {
      'cert.pem': [cert],
      'key.pem': [key],
      'nginx.conf': [
        'daemon off; master_process off; pid nginx.pid; events {}',
        'http { access_log off;',
        ...['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`),
        `server { listen 127.0.0.1:${port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;`,
        `location /pacsql/ { proxy_pass ${upstream}/; proxy_read_timeout 1h;`,
        'proxy_set_header Host $http_host; proxy_set_header X-Forwarded-For $remote_addr; } } }',
      ],
    },
  }));
}

test('behind nginx, under a prefix and with TLS, the cookie is secure and queries and releases work', async () => {
  const page = await openPage(browser, url, credentialsOf(stack.analystUrl));
  await run(page, BY_TOWN);
  await textOf(page, 'region', 'Rows').toMatch(/Bude\s+[\d,]+\s+[\d,]+ to [\d,]+/);
  expect(await page.context().cookies()).toMatchObject([{ secure: true, httpOnly: true, sameSite: 'Strict' }]);
  await visit(page, 'Releases');
  await textOf(page, 'region', 'Nodes').toContain('Bude');
  await button(page, 'Log out').click();
  await textOf(page, 'heading').toBe('Log in to pacsql');
  expect(await page.context().cookies()).toEqual([]);
});

test('in Firefox, an analyst logs in, runs a query, and sees its chart, its price and the schema', async () => {
  const login = await stack.addAnalyst();
  const firefox = await puppeteer.launch({
    browser: 'firefox',
    executablePath: programOnPath('firefox-esr', 'firefox'),
    acceptInsecureCerts: true,
    timeout: WAIT.timeout,
    // It has no business with any other host.
    extraPrefsFirefox: { 'network.dns.disabled': true },
  });
  onTestFinished(() => firefox.close());
  const page = (await firefox.pages())[0]!;
  const faults: unknown[] = [];
  page.on('pageerror', (error) => faults.push(error));
  const shown = () => expect.poll(() => page.evaluate('document.body.innerText'), WAIT);

  await page.goto(url);
  await shown().toContain('Log in to pacsql');
  await page.type('[name=user]', login.user);
  await page.type('[name=password]', `${login.password}\n`);
  await shown().toContain('100% of your budget is left');
  await page.keyboard.type(BY_TOWN);
  await page.keyboard.down('Control');
  await page.keyboard.press('Enter');
  await page.keyboard.up('Control');
  await shown().toMatch(/9[\d.]+% of your budget is left.*It cost.*Bude\s+[\d,]+\s+[\d,]+ to [\d,]+/s);
  await expect.poll(async () => (await page.$$('figure [aria-label="bar"] > *')).length, WAIT).toBe(3);
  await page.click('a[href="#/schema"]');
  await shown().toMatch(/people\s+privacy unit/);
  await page.click('a[href="#/budget"]');
  await shown().toContain(BY_TOWN);
  expect(faults).toEqual([]);
});

/** A theme changes nothing but colours, so the other rules are run once at each width. */
const COLOUR_RULES = ['color-contrast', 'link-in-text-block'];
const LOOKS = [
  { width: 1280, colorScheme: 'light', runOnly: undefined },
  { width: 1280, colorScheme: 'dark', runOnly: COLOUR_RULES },
  { width: 390, colorScheme: 'dark', runOnly: undefined },
  { width: 390, colorScheme: 'light', runOnly: COLOUR_RULES },
] as const;

/** The serious faults that axe finds in each theme at each width. A page that scrolls sideways is a fault too. */
async function faultsOf(page: Page): Promise<string[]> {
  await page.locator('.loading, [aria-busy="true"]').first().waitFor({ state: 'detached' });
  const faults: string[] = [];
  for (const { width, colorScheme, runOnly } of LOOKS) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate<axe.AxeResults>(
      `axe.run(${JSON.stringify({ resultTypes: ['violations'], preload: false, runOnly })})`,
    );
    const found = violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id} at ${target.join()}`));
    if ((await page.evaluate<number>('document.documentElement.scrollWidth')) > width) found.push('too wide');
    faults.push(...found.map((fault) => `${width} ${colorScheme}: ${fault}`));
  }
  return faults;
}

test('axe finds no serious fault on any page, in either theme, on a desktop or a phone', async () => {
  const { member } = await suspendedTeam(stack);
  await stack.admin.query(`CREATE PRIVATE MATERIALIZED VIEW fees AS SELECT fee, sum(fee) FROM visits GROUP BY 1`);
  const page = await openPage(browser, url);
  await page.evaluate(axe.source);
  async function check(text: string) {
    await textOf(page, 'main').toContain(text);
    expect.soft(await faultsOf(page), text).toEqual([]);
  }

  await logIn(page, { ...member, password: 'wrong' });
  await check('28P01');
  await logIn(page, member);
  await check('Somewhere to start');
  await visit(page, 'Budget');
  await check('everybody else');
  await button(page, 'Log out').click();

  await logIn(page, credentialsOf(stack.adminUrl));
  await visit(page, 'Query');
  await run(page, `${BY_TOWN}; SELECT avg(age) FROM people; SELECT name FROM people`);
  await page.getByRole('radio', { name: 'Rewrite' }).last().check();
  await button(page, 'History').click();
  await check('Finished before that');
  for (const [name, text] of [
    ['Schema', 'Who may aggregate it'],
    ['Views', 'Refreshed'],
    ['Budget', 'Spent by'],
    ['Audit log', 'refused'],
  ] as const) {
    await visit(page, name);
    await check(text);
  }
  await visit(page, 'Releases');
  await button(page, 'Add Bude').click();
  await button(page, 'in Bude').click();
  await check('IS NOT TRUE');
  await visit(page, 'Compare');
  await run(page, BY_TOWN);
  await check('Exact in interval');
});

test('an open page outlives restarts of PostgreSQL and the proxy, with its text, result and settings', async () => {
  const login = await stack.addAnalyst();
  const page = await openPage(browser, url, login);
  await run(page, `SET privacy_mode = 'dp_standard'; SET dp_epsilon = 0.25`);
  await button(page, 'dp_epsilon = 0.25').waitFor();
  await run(page, BY_TOWN);
  await textOf(page, 'main').toMatch(/9[\d.]+% of your budget is left/);

  async function goOn(sql: string) {
    await textOf(page, 'main').toContain('Your session has ended');
    await logIn(page, login);
    await textOf(page, 'main').toMatch(/did not run.*From an earlier run.*95% interval/s);
    expect(await editorOf(page).innerText()).toBe(sql);
    await run(page);
    await textOf(page, 'main').toMatch(/^(?!.*earlier run).*It cost.*95% interval/s);
  }

  const [second, third] = ['SELECT sum(age) FROM people', 'SELECT sum(age * 2) FROM people'];
  await server.restart();
  await expect.poll(() => site.proxy.ready(), WAIT).toBe(true);
  await run(page, second);
  await goOn(second);

  await site.close();
  await run(page, third);
  await textOf(page, 'alert').toMatch(/^could not reach the server(?!.*(502|nginx))/is);
  site = await startSite(stack, { port: site.port });
  await run(page);
  await goOn(third);

  const { entries } = (await (await site.logIn(login)).call('/console/history')).body;
  expect(entries).toMatchObject(
    [third, second, BY_TOWN].map((question) => ({ question, mode: 'dp_standard', outcome: 'answered' })),
  );
  await button(page, 'dp_epsilon = 0.25').waitFor();
});
