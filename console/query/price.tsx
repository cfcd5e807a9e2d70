import { X } from 'lucide-preact';
import type { VNode } from 'preact';
import { percent, share } from '../common/format.js';
import { Meter } from '../common/page.js';
import { usedShare } from '../common/standing.js';
import { useWorkspace } from '../common/workspace.js';

const MODES = ['pac', 'dp_standard'];
const ACCURACIES = ['0.005', '0.01', '0.02', '0.05', '0.1'];

/** The settings that decide the next query's price. */
export function PriceControls(): VNode | null {
  const { standing } = useWorkspace();
  if (!standing.value) return null;
  const { privacy_mode: mode = '', privacy_accuracy: accuracy = '', ...levels } = standing.value.settings;
  const level = mode === 'pac' ? 'pac_mi' : 'dp_epsilon';
  const isFixed = level === 'dp_epsilon' && levels.dp_epsilon !== 'NULL';
  return (
    <>
      <label class="field">
        Mode
        <select value={mode} onChange={(event) => standing.reload({ privacy_mode: event.currentTarget.value })}>
          {[...new Set([...MODES, mode])].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      {!isFixed && (
        <label class="field" title="The relative error to aim for. Higher is cheaper.">
          Accuracy
          <select
            value={accuracy}
            onChange={(event) => standing.reload({ privacy_accuracy: event.currentTarget.value })}
          >
            {[...new Set([...ACCURACIES, accuracy])].map((value) => (
              <option key={value} value={value}>
                {percent(Number(value))}
              </option>
            ))}
          </select>
        </label>
      )}
      {(isFixed || (level === 'pac_mi' && standing.chosen.pac_mi)) && (
        <button title="Back to the default" onClick={() => standing.reload({ [level]: 'NULL' })}>
          <code>
            {level} = {levels[level]}
          </code>
          <X />
        </button>
      )}
    </>
  );
}

/** Of the budget that will run out first. */
export function BudgetLeft(): VNode | null {
  const { identity, standing } = useWorkspace();
  const budgets = standing.value?.budgets ?? [];
  if (identity.admin || budgets.length === 0) return null;
  const left = Math.max(0, 1 - Math.max(...budgets.map(usedShare)));
  const isSuspended = budgets.some((budget) => budget.suspended_by);
  return (
    <div class="budget-left">
      <span>
        <strong>{share(left)}</strong> of your budget is left{' '}
        {isSuspended && <span class="badge danger">suspended</span>}
      </span>
      <Meter label="Budget left" share={left} tone={left <= 0.2 ? 'amber' : ''} />
    </div>
  );
}
