import type { VNode } from 'preact';
import type { TextRecord } from '../../src/http/model.js';
import { get } from '../common/api.js';
import { duration, moment, roundedValue } from '../common/format.js';
import { Loaded } from '../common/messages.js';
import { Facts, Page } from '../common/page.js';
import { useLoaded } from '../common/task.js';
import { useWorkspace } from '../common/workspace.js';

export function ViewsPage(): VNode {
  const views = useLoaded((signal) => get<TextRecord[]>('console/views', signal), []);
  return (
    <Page
      title="Views"
      about="Answers that were paid for once. They are free to read, and answer matching queries too."
    >
      <Loaded outcome={views}>
        {(rows) =>
          rows.length === 0 ? (
            <p class="card empty">There is no view that you may read. An admin makes one with Publish, on a result.</p>
          ) : (
            <div class="budgets">
              {rows.map((view) => (
                <View key={view.name} view={view} />
              ))}
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

function View({ view }: { readonly view: TextRecord }): VNode {
  const { identity, openInEditor } = useWorkspace();
  const name = view.name ?? '';
  const facts = {
    Refreshed: `${moment(view.built_at)} by ${view.built_by}`,
    'Answers for': duration(view.max_age ?? ''),
    'Each refresh costs': `ε = ${roundedValue(view.epsilon)}`,
  };
  return (
    <section class="card budget" aria-label={name}>
      <header class="row">
        <h2>{name}</h2>
        {view.expired === 't' && <span class="badge amber">needs a refresh</span>}
      </header>
      <Facts facts={facts} />
      <pre>{view.definition}</pre>
      <div class="row actions">
        <button onClick={() => openInEditor(`SELECT * FROM ${name};`)}>Query…</button>
        {identity.admin && (
          <button onClick={() => openInEditor(`REFRESH PRIVATE MATERIALIZED VIEW ${name};`)}>Refresh…</button>
        )}
      </div>
    </section>
  );
}
