import type { Binder } from '../bind/scope.js';
import { nth, ref, template } from '../plan/build.js';
import type { Definition, Expr } from '../plan/nodes.js';

type Key = Pick<Definition, 'column'>;

/** Pairs the groups of two groupings. Arrays compare NULLs as equal and, unlike IS NOT DISTINCT FROM, can be hashed. */
export function sameGroups(left: readonly Key[], right: readonly Key[], { types }: Binder): Expr[] {
  return right.flatMap(({ column }, index) => {
    // An array inside another may have too many dimensions, and is empty if it was NULL.
    const sides = types.elementOf(column.type) ? ['(? IS NULL)', `COALESCE(?, '{}')`] : ['ARRAY[?]'];
    return sides.map((side) =>
      template(types.bool, `(${side} = ${side})`, [ref(nth(left, index).column), ref(column)]),
    );
  });
}
