import type { Binder } from '../bind/scope.js';
import { nth, ref, template } from '../plan/build.js';
import type { Definition, Expr } from '../plan/nodes.js';

/** Pairs the groups of two groupings. Arrays compare NULLs as equal and, unlike IS NOT DISTINCT FROM, can be hashed. */
export function sameGroups(left: readonly Definition[], right: readonly Definition[], { types }: Binder): Expr[] {
  return right.map(({ column }, index) =>
    template(types.bool, '(ARRAY[?] = ARRAY[?])', [ref(nth(left, index).column), ref(column)]),
  );
}
