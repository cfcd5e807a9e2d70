import { Download } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ReleaseListing, TreeNode } from '../../src/http/releases-model.js';
import { download, get } from '../common/api.js';
import { moment, rounded } from '../common/format.js';
import { Loaded, Problem } from '../common/messages.js';
import { Choice, Facts, Page } from '../common/page.js';
import { useLoaded, useTask } from '../common/task.js';
import { useKept } from '../common/workspace.js';
import { Builder, type Question } from './builder.js';
import { NO_CONDITION, append, nextId } from './condition.js';
import { releasePath } from './paths.js';
import { Tree } from './tree.js';

export function ReleasesPage(): VNode {
  const listing = useLoaded((signal) => get<{ releases: ReleaseListing[] }>('api/releases', signal), []);
  const [chosen, setChosen] = useKept('release', '');
  const releases = listing.value?.releases ?? [];
  const release = releases.find(({ name }) => name === chosen) ?? releases[0];
  const picker = release && (
    <select aria-label="Release" value={release.name} onChange={(event) => setChosen(event.currentTarget.value)}>
      {releases.map(({ name }) => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </select>
  );
  return (
    <Page title="Releases" about="A release was paid for once. Questions to it cost no budget." actions={picker}>
      <Loaded outcome={listing}>
        {() =>
          release ? (
            <Release key={release.name} release={release} />
          ) : (
            <p class="card empty">
              There are no releases yet. An admin makes one with <code>CREATE PRIVATE RELEASE</code>.
            </p>
          )
        }
      </Loaded>
    </Page>
  );
}

function Release({ release }: { readonly release: ReleaseListing }): VNode {
  const { name, trees } = release;
  const [tree, setTree] = useState(trees[0] ?? '');
  const [question, setQuestion] = useKept<Question>(`question ${name}`, {
    root: NO_CONDITION,
    target: NO_CONDITION.id,
  });
  const exporting = useTask<void>();
  const facts = {
    Source: release.source,
    Units: `about ${rounded(release.units)}`,
    Privacy: `ε ${rounded(release.epsilon)}, δ ${rounded(release.delta)}`,
    Built: `${moment(release.builtAt)} by ${release.builtBy}`,
    ...(release.seeded && {
      Noise: 'drawn from a seed: not private from anyone who knows it or can compare two builds',
    }),
    ...(release.pick && { 'Row for each unit': release.pick }),
  };

  function add({ label, predicate }: TreeNode): void {
    const { root, target } = question;
    const leaf = { kind: 'leaf', id: nextId(root), negated: false, tree, label, predicate } as const;
    setQuestion({ root: append(root, target, leaf), target });
  }

  return (
    <>
      <section class="card row spread facts">
        <Facts facts={facts} />
        <button onClick={() => exporting.start(() => download(`${releasePath(name)}/export`, `${name}.json`))}>
          <Download /> Export
        </button>
      </section>
      {exporting.error && <Problem error={exporting.error} />}
      <div class="release">
        <section class="card" aria-label="Trees">
          <header class="toolbar">
            <Choice label="Tree" options={trees.map((each) => [each, each] as const)} value={tree} onChange={setTree} />
          </header>
          <Tree key={tree} release={name} tree={tree} onPick={add} />
        </section>
        <Builder release={name} question={question} onChange={setQuestion} />
      </div>
    </>
  );
}
