import type { VNode } from 'preact';
import type { TextRecord } from '../../src/http/model.js';
import { get } from '../common/api.js';
import { moment, numberOf, percent, quoteName, roundedValue } from '../common/format.js';
import { Loaded } from '../common/messages.js';
import { Facts, Meter, Page } from '../common/page.js';
import { useLoaded } from '../common/task.js';
import { useWorkspace } from '../common/workspace.js';
import { Log } from './log.js';

export function BudgetPage(): VNode {
  const { admin } = useWorkspace().identity;
  const budgets = useLoaded((signal) => get<TextRecord[]>('console/budgets', signal), []);
  const about = admin
    ? 'What each role has spent. Admins are not charged.'
    : 'Private queries spend your budget. Public tables, releases and repeated questions are free.';
  return (
    <Page title="Budget" about={about}>
      <Loaded outcome={budgets}>
        {(rows) =>
          rows.length === 0 ? (
            <p class="card empty">No role has spent anything yet.</p>
          ) : (
            <div class="budgets">
              {rows.map((row) => (
                <Budget key={row.role} budget={row} />
              ))}
            </div>
          )
        }
      </Loaded>
      <h2>Your private queries</h2>
      <Log path="console/history" />
    </Page>
  );
}

function Budget({ budget }: { readonly budget: TextRecord }): VNode {
  const { identity, openInEditor } = useWorkspace();
  const role = budget.role ?? '';
  const used = (numberOf(budget.used_percent) ?? 0) / 100;
  const exhausted = budget.exhausted === 't';
  const outOf = (spent: string, total: string): string =>
    `${roundedValue(budget[spent])} of ${roundedValue(budget[total])}`;
  const facts = {
    Nats: outOf('spent', 'budget'),
    ε: outOf('epsilon_spent', 'epsilon_budget'),
    δ: outOf('delta_spent', 'delta_budget'),
    Queries: roundedValue(budget.queries),
    Refill: budget.refill_every ? `every ${budget.refill_every}, next on ${moment(budget.next_refill)}` : 'never',
  };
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
        <strong class="figure">{percent(used)}</strong> <span class="muted">used</span>
      </p>
      <Meter label="Budget used" share={used} tone={exhausted ? 'danger' : used >= 0.8 ? 'amber' : ''} />
      <Facts facts={facts} />
      {identity.admin && (
        <div class="row">
          <button onClick={() => openInEditor(`${alter} SET PRIVACY BUDGET ${terms};`)}>Change…</button>
          <button onClick={() => openInEditor(`${alter} RESET PRIVACY SPENT;`)}>Reset…</button>
        </div>
      )}
    </section>
  );
}
