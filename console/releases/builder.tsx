import { Parentheses, X } from 'lucide-preact';
import type { VNode } from 'preact';
import type { Answer } from '../../src/http/releases-model.js';
import type { ErrorBody } from '../../src/http/model.js';
import { ApiError, post } from '../common/api.js';
import { intervalText } from '../common/chart.js';
import { rounded } from '../common/format.js';
import { Loaded } from '../common/messages.js';
import { Choice, Facts, Stat } from '../common/page.js';
import { useLoaded } from '../common/task.js';
import { useWorkspace } from '../common/workspace.js';
import {
  NO_CONDITION,
  append,
  groupOf,
  nextId,
  remove,
  replace,
  sqlOf,
  type Condition,
  type Group,
} from './condition.js';
import { releasePath } from './paths.js';

/** The condition, and the id of the group that new nodes go into. */
export interface Question {
  readonly root: Group;
  readonly target: number;
}

interface Editing {
  readonly question: Question;
  onChange(question: Question): void;
}

const OPERATORS = [
  ['AND', 'all'],
  ['OR', 'any'],
] as const;

const CAPTIONS = { leaf: ['in', 'not in'], group: ['Match', 'Exclude'] };

async function ask(release: string, where: string | undefined, signal: AbortSignal): Promise<Answer> {
  const { answers } = await post<{ answers: [Answer | { error: ErrorBody }] }>(
    `${releasePath(release)}/query`,
    { questions: [{ where }] },
    signal,
  );
  if ('error' in answers[0]) throw new ApiError(answers[0].error);
  return answers[0];
}

function likely({ count, stderr, low, high }: Answer): Pick<Answer, 'low' | 'high'> {
  return { low: Math.max(low, Math.floor(count - 2 * stderr)), high: Math.min(high, Math.ceil(count + 2 * stderr)) };
}

export function Builder({ release, ...editing }: Editing & { readonly release: string }): VNode {
  const { openInEditor } = useWorkspace();
  const { root } = editing.question;
  const where = sqlOf(root);
  const answer = useLoaded((signal) => ask(release, where, signal), [release, where]);
  const sql = `SELECT count(*), pacsql.stderr(count(*))\nFROM ${release}${where ? `\nWHERE ${where}` : ''};`;
  return (
    <section class="card builder" aria-label="Question">
      <div role="status" class="outcome" aria-busy={answer.running}>
        <Loaded outcome={answer}>
          {(estimate) => (
            <>
              <Stat
                label="Units that match"
                value={rounded(estimate.count)}
                note={`standard error ${rounded(estimate.stderr)}`}
              />
              <Facts
                facts={{
                  'Within two standard errors': intervalText(likely(estimate)) ?? '',
                  '95% bounds, for all questions at once': intervalText(estimate) ?? '',
                }}
              />
            </>
          )}
        </Loaded>
      </div>
      <GroupView group={root} {...editing} />
      <pre>{sql}</pre>
      <div class="row">
        <button onClick={() => openInEditor(sql)}>Open in the editor</button>
        <button disabled={root.items.length === 0} onClick={() => editing.onChange({ root: NO_CONDITION, target: 0 })}>
          Clear
        </button>
      </div>
    </section>
  );
}

function GroupView({ group, ...editing }: Editing & { readonly group: Group }): VNode {
  const { question, onChange } = editing;
  const { root, target } = question;
  function addGroup(): void {
    const inner: Group = { ...NO_CONDITION, id: nextId(root), operator: group.operator === 'AND' ? 'OR' : 'AND' };
    onChange({ root: append(root, group.id, inner), target: inner.id });
  }
  return (
    <div class={group.id === target ? 'group target' : 'group'} role="group" aria-label="Conditions">
      <div class="row">
        <Negation condition={group} name="this group" {...editing} />
        <Choice
          label="Combine"
          options={OPERATORS}
          value={group.operator}
          onChange={(operator) => onChange({ root: replace(root, { ...group, operator }), target })}
        />
        <button class="icon push" title="Add a group" aria-label="Add a group" onClick={addGroup}>
          <Parentheses />
        </button>
        {group !== root && <Removal condition={group} name="this group" {...editing} />}
      </div>
      {group.items.map((item) =>
        item.kind === 'group' ? (
          <GroupView key={item.id} group={item} {...editing} />
        ) : (
          <div key={item.id} class="leaf" title={item.predicate}>
            <span class="muted">{item.tree}</span>
            <Negation condition={item} name={item.label} {...editing} /> <strong>{item.label}</strong>
            <Removal condition={item} name={item.label} {...editing} />
          </div>
        ),
      )}
      <button
        class="plain drop"
        aria-pressed={group.id === target}
        onClick={() => onChange({ root, target: group.id })}
      >
        {group.id === target ? 'Press + on a node to add it here' : 'Add here instead'}
      </button>
    </div>
  );
}

interface ControlProps extends Editing {
  readonly condition: Condition;
  readonly name: string;
}

function Negation({ condition, name, question, onChange }: ControlProps): VNode {
  const toggle = (): void =>
    onChange({ ...question, root: replace(question.root, { ...condition, negated: !condition.negated }) });
  const caption = CAPTIONS[condition.kind][condition.negated ? 1 : 0];
  return (
    <button
      class={condition.negated ? 'not negated' : 'not'}
      title="Negate"
      aria-label={`${caption} ${name}`}
      onClick={toggle}
    >
      {caption}
    </button>
  );
}

function Removal({ condition, name, question, onChange }: ControlProps): VNode {
  function discard(): void {
    const root = remove(question.root, condition.id);
    onChange({ root, target: groupOf(root, question.target).id });
  }
  return (
    <button class="icon" aria-label={`Remove ${name}`} onClick={discard}>
      <X />
    </button>
  );
}
