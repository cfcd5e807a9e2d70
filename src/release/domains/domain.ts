import { unreachable } from '../../sql/refusal.js';
import type { Tree } from '../model.js';
import { inetDomain } from './inet.js';
import { hierarchyDomain, pathDomain } from './labels.js';
import type { Domain } from './model.js';
import { parentDomain } from './parent.js';
import { rangeDomain } from './range.js';

/** `index` is the tree's place in its release. */
export function domainOf(tree: Tree, index: number): Domain {
  switch (tree.kind) {
    case 'hierarchy':
      return hierarchyDomain(tree, index);
    case 'path':
    case 'ltree':
      return pathDomain(tree, index);
    case 'range':
      return rangeDomain(tree, index);
    case 'inet':
      return inetDomain(tree, index);
    case 'parent':
      return parentDomain(tree, index);
    default:
      return unreachable(tree);
  }
}
