import type { TreeNode } from '../../src/http/releases-model.js';

export interface Branch {
  readonly node: TreeNode;
  readonly children: readonly Branch[];
}

/** A node's box. `left` and `width` are shares of the picture's width. */
export interface Block {
  readonly node: TreeNode;
  /** From the branch at the top down to this node. */
  readonly path: readonly TreeNode[];
  readonly left: number;
  readonly width: number;
  /** Which child of the top it lies under, for its colour. */
  readonly family: number;
}

/** Thinner blocks cannot be seen or clicked. The list under the picture has them all. */
const MIN_WIDTH = 0.004;

/** Each node lies under its parent, as wide as its share of it. Units in no child leave a gap. */
export function blocksOf(top: Branch): Block[] {
  function place({ node, children }: Branch, block: Omit<Block, 'node'>): Block[] {
    const whole = Math.max(
      1,
      node.count,
      children.reduce((sum, child) => sum + child.node.count, 0),
    );
    let left = block.left;
    const below = children.flatMap((child, index) => {
      const width = (block.width * child.node.count) / whole;
      const family = block.path.length === 1 ? index : block.family;
      left += width;
      return width < MIN_WIDTH
        ? []
        : place(child, { path: [...block.path, child.node], left: left - width, width, family });
    });
    return [{ node, ...block }, ...below];
  }
  return place(top, { path: [top.node], left: 0, width: 1, family: 0 });
}
