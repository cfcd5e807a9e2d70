import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { chromium, type Browser, type ConsoleMessage, type Page, type Request } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { CLINIC, type Credentials } from '../http/support.js';
import { uniqueName } from '../support/database.js';
import { startStack, type Stack } from '../support/stack.js';

export const WAIT = { timeout: 60_000, interval: 25 };

export function programOnPath(...names: string[]): string {
  const found = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((directory) => names.map((name) => join(directory, name)))
    .find((path) => existsSync(path));
  if (!found) throw new Error(`${names[0]} is not on PATH`);
  return found;
}

/** Builds the console, and starts Chromium and a database that has a release. */
export async function startClinic(serverUrl?: string) {
  const executablePath = programOnPath('chromium', 'chromium-browser', 'google-chrome');
  const [stack, browser] = await Promise.all([
    startStack({ ...CLINIC, serverUrl }),
    chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] }),
    promisify(execFile)(process.execPath, ['--import', 'tsx', 'console/build.ts']),
  ]);
  await stack.admin.query(
    `CREATE PRIVATE RELEASE census ON people (TREE place HIERARCHY (town), TREE age RANGE (age, 0, 120))`,
  );
  return { stack, browser };
}

/** A team whose two members have each asked something. The second's query failed, which suspends them all. */
export async function suspendedTeam(stack: Stack) {
  const team = uniqueName('team');
  await stack.admin.query(`CREATE ROLE ${team}; ALTER ROLE ${team} SET PRIVACY BUDGET 1 REFILL EVERY '1 month'`);
  const join = () => stack.addLogin('member', `IN ROLE pacsql_analyst, ${team}`);
  const [member, culprit] = [await join(), await join()];
  await member.client.query('SELECT count(*) FROM people');
  await stack.admin.query(`
    CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
    CREATE FOREIGN TABLE calls (person int) SERVER files OPTIONS (filename '/dev/null');
    ALTER TABLE calls ADD PRIVACY_LINK (person) REFERENCES people;
    ALTER FOREIGN TABLE calls OPTIONS (SET filename 'missing')`);
  await expect(culprit.client.query('SELECT count(*) FROM calls')).rejects.toThrow('suspended');
  await stack.admin.query('DROP EXTENSION file_fdw CASCADE');
  return { team, member, culprit };
}

const VIEWPORT = { width: 1280, height: 720 };
/** Each browser's one page. A new one, with the script compiled afresh, takes longer than most tests do. */
const pages = new WeakMap<Browser, Page>();

/** Leaves the page as a new one is. Storage is cleared from another document, so that the console cannot write to it. */
async function reset(page: Page, url: string) {
  const context = page.context();
  await Promise.all([context.setOffline(false), context.clearPermissions(), page.unrouteAll()]);
  await page.goto(new URL('icon.svg', url).href);
  await page.evaluate('localStorage.clear(); sessionStorage.clear()');
  await Promise.all([
    context.clearCookies(),
    page.setViewportSize(VIEWPORT),
    page.emulateMedia({ colorScheme: 'light' }),
  ]);
}

/** Fails the test on a script error, a breach of the content policy, or a request to anywhere else. */
export async function openPage(browser: Browser, url: string, login?: Credentials): Promise<Page> {
  const page =
    pages.get(browser) ??
    (await browser.newPage({ ignoreHTTPSErrors: true, reducedMotion: 'reduce', viewport: VIEWPORT }));
  const faults: string[] = [];
  // Until it has been reset, it is this test's alone.
  pages.delete(browser);
  page.setDefaultTimeout(WAIT.timeout);
  const onError = (error: Error) => faults.push(error.message);
  const onConsole = (message: ConsoleMessage) =>
    /Content Security|Trusted/.test(message.text()) && faults.push(message.text());
  const onRequest = (request: Request) => request.url().includes(url) || faults.push(request.url());
  page.on('pageerror', onError).on('console', onConsole).on('request', onRequest);
  onTestFinished(async () => {
    await reset(page, url);
    page.off('pageerror', onError).off('console', onConsole).off('request', onRequest);
    pages.set(browser, page);
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  if (login) await logIn(page, login);
  return page;
}

export async function logIn(page: Page, { user, password }: Credentials) {
  await page.getByLabel('User').fill(user);
  await page.getByLabel('Password').fill(password);
  await page.keyboard.press('Enter');
}

export async function write(page: Page, sql: string) {
  await editorOf(page).focus();
  await page.keyboard.press('ControlOrMeta+a');
  // Typing over a selection makes Chromium itself try an inline style, which would be logged as a breach.
  await page.keyboard.press('Backspace');
  await page.keyboard.insertText(sql);
}

/** Without `sql`, runs what the editor holds. */
export async function run(page: Page, sql?: string) {
  await (sql === undefined ? editorOf(page).focus() : write(page, sql));
  await page.locator('.editor:visible .primary[aria-busy="false"]').waitFor();
  await Promise.all([page.waitForResponse(/console\/(query|compare)/), page.keyboard.press('ControlOrMeta+Enter')]);
}

export const button = (page: Page, name: string) => page.getByRole('button', { name });
export const editorOf = (page: Page) => page.getByRole('textbox', { name: 'SQL' });
export const visit = (page: Page, name: string) => page.getByRole('link', { name, exact: true }).press('Enter');
export const textOf = (page: Page, role: Parameters<Page['getByRole']>[0], name?: string) =>
  expect.poll(async () => (await page.getByRole(role, { name }).allInnerTexts()).join('\n'), WAIT);
