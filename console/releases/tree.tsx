import { ChevronRight, Plus } from 'lucide-preact';
import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { TreeNode, TreePage } from '../../src/http/releases-model.js';
import { get } from '../common/api.js';
import { intervalText } from '../common/chart.js';
import { compact, rounded } from '../common/format.js';
import { Loaded } from '../common/messages.js';
import { Meter, Scroller } from '../common/page.js';
import { useLoaded } from '../common/task.js';
import { blocksOf, type Branch } from './icicle.js';
import { treePath } from './paths.js';

const FAMILIES = ['accent', 'blue', 'violet', 'pink', 'amber', 'green'];
/** Children smaller than this share of the node in view are drawn without their own. */
const MIN_OPENED_SHARE = 0.03;

interface TreeProps {
  readonly release: string;
  readonly tree: string;
  onPick(node: TreeNode): void;
}

/** `trail` leads from the root to the node in view. */
interface View {
  readonly trail: readonly TreeNode[];
  readonly top: Branch;
}

async function loadView({ release, tree }: TreeProps, trail: readonly TreeNode[], signal: AbortSignal): Promise<View> {
  const load = (id?: string): Promise<TreePage> => get(treePath(release, tree, id), signal);
  const { node, children } = await load(trail.at(-1)?.id);
  const branches = children.map(async (child): Promise<Branch> => {
    const opened = child.hasChildren && child.count > MIN_OPENED_SHARE * node.count;
    const below = opened ? (await load(child.id)).children : [];
    return { node: child, children: below.map((grandchild) => ({ node: grandchild, children: [] })) };
  });
  return { trail: trail.length > 0 ? trail : [node], top: { node, children: await Promise.all(branches) } };
}

export function Tree(props: TreeProps): VNode {
  const [wanted, setWanted] = useState<readonly TreeNode[]>([]);
  const view = useLoaded((signal) => loadView(props, wanted, signal), [wanted]);
  const frame = useRef<HTMLDivElement>(null);

  // The button that was pressed is about to go, and the keyboard's place with it.
  function zoom(trail: readonly TreeNode[]): void {
    setWanted(trail);
    frame.current?.focus({ preventScroll: true });
  }

  return (
    <div ref={frame} class="tree" tabindex={-1}>
      <Loaded outcome={view}>
        {({ trail, top }) => (
          <>
            <nav class="trail" aria-label="Path from the root">
              {trail.map((node, depth) => (
                <span key={node.id} class="row">
                  {depth > 0 && <ChevronRight />}
                  <button
                    class="plain"
                    aria-current={depth === trail.length - 1}
                    onClick={() => zoom(trail.slice(0, depth + 1))}
                  >
                    {node.label}
                  </button>
                </span>
              ))}
            </nav>
            <Icicle trail={trail} top={top} onZoom={zoom} />
            <Nodes
              top={top}
              isRoot={trail.length === 1}
              onOpen={(node) => zoom([...trail, node])}
              onPick={props.onPick}
            />
          </>
        )}
      </Loaded>
    </div>
  );
}

/** For the pointer. The path above it and the list below do the same by keyboard. */
function Icicle({ trail, top, onZoom }: View & { onZoom(trail: readonly TreeNode[]): void }): VNode {
  const above = trail.slice(0, -1);
  return (
    <div class="icicle" aria-hidden="true">
      {blocksOf(top).map(({ node, path, left, width, family }) => (
        <div
          key={node.id}
          class={`depth-${path.length}`}
          title={`${node.label}\n${rounded(node.count)} (${intervalText(node)})`}
          style={{
            left: `${100 * left}%`,
            width: `${100 * width}%`,
            '--hue': `var(--${FAMILIES[family % FAMILIES.length]})`,
          }}
          onClick={() => onZoom(path.length === 1 ? above : [...above, ...path])}
        >
          <strong>{node.label}</strong>
          <small>{compact(node.count)}</small>
        </div>
      ))}
    </div>
  );
}

interface NodesProps extends Pick<TreeProps, 'onPick'> {
  readonly top: Branch;
  readonly isRoot: boolean;
  onOpen(node: TreeNode): void;
}

function Nodes({ top, isRoot, onOpen, onPick }: NodesProps): VNode {
  const nodes = [...(isRoot ? [] : [top.node]), ...top.children.map(({ node }) => node)];
  return (
    <Scroller label="Nodes">
      <thead>
        <tr>
          <th>Node</th>
          <th class="share">Share</th>
          <th class="number">Units</th>
          <th class="interval">95% interval</th>
          <th>
            <span class="unseen">Add to the question</span>
          </th>
        </tr>
      </thead>
      <tbody>
        {nodes.map((node) => (
          <tr key={node.id} class={node === top.node ? 'whole' : ''}>
            <td>
              {node.hasChildren && node !== top.node ? (
                <button class="plain link" aria-label={`Open ${node.label}`} onClick={() => onOpen(node)}>
                  {node.label} <ChevronRight />
                </button>
              ) : (
                node.label
              )}
            </td>
            <td class="share">
              <Meter label={`Share of ${node.label}`} share={node.count / Math.max(1, top.node.count)} />
            </td>
            <td class="number">{rounded(node.count)}</td>
            <td class="interval">{intervalText(node)}</td>
            <td class="action">
              <button class="icon" aria-label={`Add ${node.label}`} onClick={() => onPick(node)}>
                <Plus />
              </button>
            </td>
          </tr>
        ))}
      </tbody>
    </Scroller>
  );
}
