import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { TextRecord } from '../../src/http/model.js';
import { duration, moment, quoteName, roundedValue, share } from '../common/format.js';
import { Loaded } from '../common/messages.js';
import { Facts, Meter, Page } from '../common/page.js';
import { usedShare } from '../common/standing.js';
import { useWorkspace } from '../common/workspace.js';
import { Log } from './log.js';

const urgency = (budget: TextRecord): number => (budget.suspended_by ? 2 : usedShare(budget));

export function BudgetPage(): VNode {
  const { identity, standing } = useWorkspace();
  const { admin } = identity;
  useEffect(() => standing.reload(), []);
  const about = admin
    ? 'What each role has spent, the most urgent first. Admins are not charged.'
    : 'Private queries spend your budget. Public tables, releases and repeated questions are free.';
  return (
    <Page title="Budget" about={about}>
      <Loaded outcome={standing}>
        {({ budgets }) =>
          budgets.length === 0 ? (
            <p class="card empty">No role has spent anything yet.</p>
          ) : (
            <div class="budgets">
              {budgets
                .toSorted((a, b) => urgency(b) - urgency(a))
                .map((budget) => (
                  <Budget key={budget.role} budget={budget} />
                ))}
            </div>
          )
        }
      </Loaded>
      <h2>Your log</h2>
      <Log path="console/history" />
    </Page>
  );
}

function Budget({ budget }: { readonly budget: TextRecord }): VNode {
  const { identity, openInEditor } = useWorkspace();
  const role = budget.role ?? '';
  const used = usedShare(budget);
  const exhausted = budget.exhausted === 't';
  // The ε spent so far is left out: it grows fastest at first, and would seem to contradict the share.
  const facts = {
    Nats: `${roundedValue(budget.spent)} of ${roundedValue(budget.budget)}`,
    'The whole budget': `ε = ${roundedValue(budget.epsilon_budget)}, δ = ${roundedValue(budget.delta_budget)}`,
    Queries: roundedValue(budget.queries),
    Refill: budget.refill_every
      ? `every ${duration(budget.refill_every)}, next on ${moment(budget.next_refill)}`
      : 'never',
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
      {identity.admin && (
        <div class="row">
          <button onClick={() => openInEditor(`${alter} SET PRIVACY BUDGET ${terms};`)}>Change…</button>
          <button onClick={() => openInEditor(`${alter} RESET PRIVACY SPENT;`)}>Reset…</button>
          {budget.suspended_by && <button onClick={() => openInEditor(resume)}>Resume…</button>}
        </div>
      )}
    </section>
  );
}
