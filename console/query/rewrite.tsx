import type { VNode } from 'preact';

interface Step {
  readonly title: string;
  readonly facts: string[];
  readonly sql: string[];
}

/** EXPLAIN indents what it says of a step by two spaces, and the step's SQL by four. */
function stepsOf(lines: readonly string[]): Step[] {
  const steps: Step[] = [];
  for (const line of lines) {
    const step = steps.at(-1);
    const [, title = line, fact] = /^([^:]+): (.*)/s.exec(line) ?? [];
    if (!step || !line.startsWith(' ')) steps.push({ title, facts: fact ? [fact] : [], sql: [] });
    else if (line.startsWith('    ')) step.sql.push(line.slice(4));
    else step.facts.push(line.trim());
  }
  return steps;
}

export function Rewrite({ lines, noised }: { readonly lines: readonly string[]; readonly noised: boolean }): VNode {
  return (
    <div class="rewrite" role="region" aria-label="Rewrite">
      {noised && (
        <p class="muted">
          PostgreSQL measures each unit&apos;s share of the answer. The proxy bounds those shares, withholds small
          groups and adds noise. PostgreSQL then finishes the query on the noised cells alone.
        </p>
      )}
      <ol>
        {stepsOf(lines).map(({ title, facts, sql }, index) => (
          <li key={index}>
            <strong>{title}</strong>
            {facts.length > 0 && <pre>{facts.join('\n')}</pre>}
            {sql.length > 0 && (
              <details>
                <summary>SQL</summary>
                <pre>{sql.join('\n')}</pre>
              </details>
            )}
          </li>
        ))}
      </ol>
    </div>
  );
}
