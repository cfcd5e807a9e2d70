import { EyeOff, Info, Lightbulb, ShieldAlert } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import type { ErrorBody } from '../../src/http/model.js';
import { excerptAt, type Mistake } from './position.js';
import type { Outcome } from './task.js';
import { useWorkspace } from './workspace.js';

interface ProblemProps {
  readonly error: ErrorBody;
  readonly mistake?: Mistake;
}

export function Problem({ error, mistake }: ProblemProps): VNode {
  const excerpt = mistake && excerptAt(mistake.text, mistake.span);
  return (
    <div class="problem" role="alert">
      <ShieldAlert />
      <div>
        <p class="problem-title">
          <strong>{error.message}</strong> <span class="badge">{error.sqlstate}</span>
        </p>
        {error.detail && <p>{error.detail}</p>}
        {excerpt && (
          <pre>
            <span class="muted">line {excerpt.line} </span>
            {excerpt.before}
            <mark>{excerpt.at || ' '}</mark>
            {excerpt.after}
          </pre>
        )}
        {error.hint && (
          <p class="hint">
            <Lightbulb /> <span>{error.hint}</span>
          </p>
        )}
      </div>
    </div>
  );
}

export function Notice({ children }: { readonly children: ComponentChildren }): VNode {
  return (
    <p class="notice">
      <Info /> <span>{children}</span>
    </p>
  );
}

/** The proxy's notices on an answer, a sentence for each clause. What is missing from the answer stands apart. */
export function AnswerNotices({ notices }: { readonly notices: readonly string[] }): VNode {
  const sentences = notices
    .flatMap((notice) => notice.split(/; (?![^(]*\))/))
    .map((clause) => `${clause.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1))}.`);
  const missing = sentences.filter((sentence) => sentence.includes('too small to show'));
  const others = sentences.filter((sentence) => !missing.includes(sentence));
  return (
    <>
      {missing.map((sentence) => (
        <p key={sentence} class="notice missing">
          <EyeOff /> <span>{sentence}</span>
        </p>
      ))}
      {others.length > 0 && <Notice>{others.join(' ')}</Notice>}
    </>
  );
}

interface RunProps {
  /** The text that was run. */
  readonly text: string;
  readonly isCurrent: boolean;
  readonly open: boolean;
  readonly children: ComponentChildren;
}

/** A result is kept until the next, but never passes for that of the text above it. */
export function RunOf({ text, isCurrent, open, children }: RunProps): VNode {
  return (
    <details class="run" open={isCurrent || open}>
      <summary hidden={isCurrent}>
        From an earlier run: <code>{text}</code>
      </summary>
      <div class="stack">{children}</div>
    </details>
  );
}

interface LoadedProps<Value> {
  readonly outcome: Outcome<Value>;
  children(value: Value): ComponentChildren;
}

export function Loaded<Value>({ outcome, children }: LoadedProps<Value>): VNode {
  const waiting = useWorkspace().busy ? 'Waiting for your query to finish…' : 'Loading…';
  if (outcome.error) return <Problem error={outcome.error} />;
  if (outcome.value === undefined) return <p class="empty loading">{waiting}</p>;
  return <>{children(outcome.value)}</>;
}
