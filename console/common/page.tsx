import type { ComponentChildren, VNode } from 'preact';
import { useId } from 'preact/hooks';

interface PageProps {
  readonly title: string;
  readonly about?: string;
  readonly actions?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Page({ title, about, actions, children }: PageProps): VNode {
  return (
    <div class="page">
      <header class="row spread">
        <div>
          <h1>{title}</h1>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions}
      </header>
      {children}
    </div>
  );
}

interface ChoiceProps<Option extends string> {
  readonly label: string;
  /** Pairs of a value and its caption. */
  readonly options: readonly (readonly [Option, string])[];
  readonly value: Option;
  onChange(value: NoInfer<Option>): void;
}

/** Radio buttons drawn as a segmented control, so the arrow keys work. */
export function Choice<Option extends string>({ label, options, value, onChange }: ChoiceProps<Option>): VNode {
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={label}>
      {options.map(([option, caption]) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {caption}
        </label>
      ))}
    </div>
  );
}

interface StatProps {
  readonly label: string;
  readonly value: string;
  readonly note?: string;
}

export function Stat({ label, value, note }: StatProps): VNode {
  return (
    <div class="stat">
      <span>{label}</span>
      <strong>{value}</strong>
      {note && <small>{note}</small>}
    </div>
  );
}

export function Meter({ label, share, tone = '' }: { label: string; share: number; tone?: string }): VNode {
  const filled = Math.min(100, Math.max(0, 100 * share));
  return (
    <div class={`meter ${tone}`} role="meter" aria-label={label} aria-valuenow={Math.round(filled)}>
      <div style={{ width: `${filled}%` }} />
    </div>
  );
}

/** A table that scrolls, also by keyboard. */
export function Scroller({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    <div class="scroller" role="region" aria-label={label} tabindex={0}>
      <table>{children}</table>
    </div>
  );
}

export function Facts({ facts }: { readonly facts: Readonly<Record<string, string>> }): VNode {
  return (
    <dl>
      {Object.entries(facts).map(([term, text]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{text}</dd>
        </div>
      ))}
    </dl>
  );
}
