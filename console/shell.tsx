import { Gauge, ListTree, LogOut, Network, Scale, ScrollText, SquareTerminal, SunMoon, Table2 } from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Identity, SchemaTable } from '../src/http/model.js';
import { get, logOut } from './common/api.js';
import { useHistory } from './common/history.js';
import { Problem } from './common/messages.js';
import { Page } from './common/page.js';
import { useStanding } from './common/standing.js';
import { useLoaded } from './common/task.js';
import { LINK_PREFIX, WorkspaceContext, type Workspace } from './common/workspace.js';
import { ComparePage } from './compare/page.js';
import { BudgetPage } from './ledger/budget-page.js';
import { LogPage } from './ledger/log.js';
import { ViewsPage } from './ledger/views-page.js';
import { QueryPage } from './query/page.js';
import { ReleasesPage } from './releases/page.js';
import { SchemaPage } from './schema/page.js';

const QUERY = { hash: '#/query', title: 'Query', Icon: SquareTerminal, View: QueryPage, admin: false };
const COMPARE = { hash: '#/compare', title: 'Compare', Icon: Scale, View: ComparePage, admin: true };
/** These stay mounted, so that their results survive a look at another page. */
const KEPT = [QUERY, COMPARE];
const ROUTES = [
  QUERY,
  { hash: '#/schema', title: 'Schema', Icon: Network, View: SchemaPage, admin: false },
  { hash: '#/views', title: 'Views', Icon: Table2, View: ViewsPage, admin: false },
  { hash: '#/releases', title: 'Releases', Icon: ListTree, View: ReleasesPage, admin: false },
  { hash: '#/budget', title: 'Budget', Icon: Gauge, View: BudgetPage, admin: false },
  { hash: '#/log', title: 'Audit log', Icon: ScrollText, View: LogPage, admin: true },
  COMPARE,
];

const ADMINS_ONLY = {
  message: 'this page is for admins',
  sqlstate: '42501',
  detail: 'It needs membership in pacsql_admin.',
};

function useHash(): string {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return hash;
}

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = dark ? 'light' : 'dark';
  localStorage.setItem('theme', dataset.theme);
}

interface ShellProps {
  readonly identity: Identity;
  /** Changes with each new session. */
  readonly logins: number;
}

export function Shell({ identity, logins }: ShellProps): VNode {
  const hash = useHash();
  const route = ROUTES.find((candidate) => candidate.hash === hash.split('?')[0]) ?? QUERY;
  const main = useRef<HTMLElement>(null);
  const standing = useStanding(identity.user, logins);
  const history = useHistory(identity.user);
  const [opened, setOpened] = useState(0);
  const [busy, setBusy] = useState(false);
  const [schemaVersion, setSchemaVersion] = useState(0);
  const schema = useLoaded((signal) => get<SchemaTable[]>('console/schema', signal), [schemaVersion, logins]);
  // Keyed by user, so that a draft outlives an expired session and is not shown to whoever logs in next.
  const draftKey = `draft ${identity.user}`;
  const [draft, setDraft] = useState(sessionStorage.getItem(draftKey) ?? '');

  useEffect(() => sessionStorage.setItem(draftKey, draft), [draft]);
  useEffect(() => {
    document.title = `${route.title} · pacsql`;
    if (!KEPT.includes(route)) main.current?.focus();
  }, [route, logins]);

  const workspace: Workspace = {
    identity,
    schema,
    reloadSchema: () => setSchemaVersion((version) => version + 1),
    draft,
    setDraft,
    openInEditor,
    opened,
    history,
    standing,
    busy,
    setBusy,
  };

  function openInEditor(sql: string): void {
    setDraft(sql);
    setOpened((count) => count + 1);
    location.hash = QUERY.hash;
    if (!history.entries.some((entry) => entry.sql === draft)) history.add(draft);
  }

  useEffect(() => {
    if (!hash.startsWith(LINK_PREFIX)) return;
    location.replace(QUERY.hash);
    openInEditor(new URLSearchParams(hash.slice(LINK_PREFIX.length)).get('sql') ?? draft);
  }, [hash]);
  const isAllowed = ({ admin }: { admin: boolean }): boolean => identity.admin || !admin;

  return (
    <WorkspaceContext.Provider value={workspace}>
      <div class="shell">
        <header class="sidebar">
          <button class="skip" onClick={() => main.current?.focus()}>
            Skip to content
          </button>
          <div class="brand">
            <img src="icon.svg" alt="" width="30" height="30" />
            <div>
              <strong>pacsql</strong>
              <small>{identity.database}</small>
            </div>
          </div>
          <nav aria-label="Pages">
            {ROUTES.filter(isAllowed).map(({ hash, title, Icon }) => (
              <a key={hash} href={hash} aria-current={hash === route.hash ? 'page' : undefined}>
                <Icon /> {title}
              </a>
            ))}
          </nav>
          <div class="account">
            <div>
              <strong title={identity.user}>{identity.user}</strong>
              <small>{identity.admin ? 'Admin' : 'Analyst'}</small>
            </div>
            <button class="icon" title="Switch theme" aria-label="Switch theme" onClick={switchTheme}>
              <SunMoon />
            </button>
            <button class="icon" title="Log out" aria-label="Log out" onClick={() => void logOut()}>
              <LogOut />
            </button>
          </div>
        </header>
        <main ref={main} tabindex={-1}>
          {KEPT.filter(isAllowed).map((kept) => (
            <div key={kept.hash} hidden={kept !== route}>
              <kept.View active={kept === route} />
            </div>
          ))}
          {!isAllowed(route) ? (
            <Page title={route.title}>
              <Problem error={ADMINS_ONLY} />
            </Page>
          ) : (
            !KEPT.includes(route) && <route.View key={`${hash} ${logins}`} active />
          )}
        </main>
      </div>
    </WorkspaceContext.Provider>
  );
}
