import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { TextRecord } from '../../src/http/model.js';
import { get } from '../common/api.js';
import { every, moment, percent, quoteName, roundedValue, share } from '../common/format.js';
import { Loaded, Problem } from '../common/messages.js';
import { Facts, Meter, Page, Scroller } from '../common/page.js';
import { usedShare } from '../common/standing.js';
import { useLoaded } from '../common/task.js';
import { useWorkspace } from '../common/workspace.js';
import { logLink } from './log-filters.js';
import { Log } from './log.js';

const urgency = (budget: TextRecord): number => (budget.suspended_by ? 2 : usedShare(budget));

export function BudgetPage(): VNode {
  const { identity, standing } = useWorkspace();
  const { admin } = identity;
  const [sought, setSought] = useState('');
  useEffect(() => standing.reload(), []);
  const spenders = useLoaded((signal) => get<TextRecord[]>('console/spenders', signal), [standing.value]);
  const spendersOf = (budget: TextRecord): TextRecord[] =>
    (spenders.value ?? []).filter((row) => row.budget === budget.role);
  const isSought = (budget: TextRecord): boolean =>
    [budget, ...spendersOf(budget)].some(({ role }) => role?.toLowerCase().includes(sought.trim().toLowerCase()));
  const about = admin
    ? 'What each role has spent, the most urgent first. Admins are not charged.'
    : 'Private queries spend your budget. Public tables, releases and repeated questions are free.';
  const search = admin && (
    <input
      type="search"
      aria-label="Find a role"
      placeholder="Find a role"
      onInput={(event) => setSought(event.currentTarget.value)}
    />
  );
  return (
    <Page title="Budget" about={about} actions={search}>
      {spenders.error && !standing.error && <Problem error={spenders.error} />}
      <Loaded outcome={standing}>
        {({ budgets }) =>
          budgets.some(isSought) ? (
            <div class="budgets">
              {budgets
                .filter(isSought)
                .toSorted((a, b) => urgency(b) - urgency(a))
                .map((budget) => (
                  <Budget key={budget.role} budget={budget} spenders={spendersOf(budget)} />
                ))}
            </div>
          ) : (
            <p class="card empty">{budgets.length > 0 ? 'No role matches.' : 'There is no analyst yet.'}</p>
          )
        }
      </Loaded>
      {!admin && <h2>Your log</h2>}
      {!admin && <Log path="console/history" />}
    </Page>
  );
}

interface BudgetProps {
  readonly budget: TextRecord;
  /** Its rows of SHOW PRIVACY SPENDERS. */
  readonly spenders: readonly TextRecord[];
}

function Spenders({ budget, spenders }: BudgetProps): VNode {
  const { admin } = useWorkspace().identity;
  return (
    <Scroller label={`Who spent the budget of ${budget.role}`}>
      <thead>
        <tr>
          <th>Spent by</th>
          <th class="number">Queries</th>
          <th class="number">Of the budget</th>
        </tr>
      </thead>
      <tbody>
        {spenders.map(({ role, queries, nats }) => (
          <tr key={role}>
            <td class="wide">{role && admin ? <a href={logLink(role)}>{role}</a> : (role ?? 'everybody else')}</td>
            <td class="number">{roundedValue(queries)}</td>
            <td class="number">{Number(budget.budget) > 0 ? percent(Number(nats) / Number(budget.budget)) : '–'}</td>
          </tr>
        ))}
      </tbody>
    </Scroller>
  );
}

function Budget({ budget, spenders }: BudgetProps): VNode {
  const { identity, openInEditor } = useWorkspace();
  const role = budget.role ?? '';
  const used = usedShare(budget);
  const exhausted = budget.exhausted === 't';
  // The ε spent so far is left out: it grows fastest at first, and would seem to contradict the share.
  const facts = {
    Nats: `${roundedValue(budget.spent)} of ${roundedValue(budget.budget)}`,
    'The whole budget': `ε = ${roundedValue(budget.epsilon_budget)}, δ = ${roundedValue(budget.delta_budget)}`,
    Queries: roundedValue(budget.queries),
    Refill: budget.refill_every ? `${every(budget.refill_every)}, next on ${moment(budget.next_refill)}` : 'never',
  };
  const resume = `ALTER ROLE ${quoteName(budget.suspended_by ?? role)} RESUME PRIVACY;`;
  const terms = budget.declared ?? `${budget.budget} NATS`;
  const alter = `ALTER ROLE ${quoteName(role)}`;
  return (
    <section class="card budget" aria-label={`Budget of ${role}`}>
      <header class="row">
        <h2>{role}</h2>
        {budget.shared === 't' && <span class="badge violet">shared</span>}
        {exhausted && <span class="badge danger">spent</span>}
        {budget.suspended_by && <span class="badge danger">suspended</span>}
      </header>
      <p>
        <strong class="figure">{share(used)}</strong> <span class="muted">used</span>
      </p>
      <Meter label="Budget used" share={used} tone={exhausted ? 'danger' : used >= 0.8 ? 'amber' : ''} />
      <Facts facts={facts} />
      {budget.suspended_by && (
        <p class="muted">
          A query of {budget.suspended_by} failed in a way that a private row could have caused. Private queries are
          refused until an admin resumes the role.{' '}
          {identity.admin && <a href={logLink(budget.suspended_by)}>See its log</a>}
        </p>
      )}
      {spenders.some((spender) => spender.role !== role) && <Spenders budget={budget} spenders={spenders} />}
      {identity.admin && (
        <div class="row actions">
          {budget.suspended_by && (
            <button class="primary" onClick={() => openInEditor(resume)}>
              Resume…
            </button>
          )}
          <button onClick={() => openInEditor(`${alter} SET PRIVACY BUDGET ${terms};`)}>Change…</button>
          <button onClick={() => openInEditor(`${alter} RESET PRIVACY SPENT;`)}>Reset…</button>
        </div>
      )}
    </section>
  );
}
