import { define, extend, ref } from '../plan/build.js';
import type { AggregateCall, AggregateOutput, Definition, Expr, Grouping, Plan } from '../plan/nodes.js';
import { columnsOf, columnsRead, identityOf, mapCall, rewrite } from '../plan/traverse.js';

/**
 * Postgres gives an aggregate to an outer query if its text names no column of its own query, which inlining can bring
 * about. So what it reads of outer rows is first copied into its input.
 */
export function withOwnArguments(input: Plan, given: readonly AggregateOutput[]): Pick<Grouping, 'input' | 'outputs'> {
  const copies = new Map<string, Definition>();
  const copied = (part: Expr): Expr | undefined => {
    const isOuter =
      /^(column|subquery)$/.test(part.kind) && columnsRead(part).some((column) => !columnsOf(input).has(column));
    if (!isOuter) return undefined;
    const copy = copies.get(identityOf(part)) ?? define('outer', part);
    copies.set(identityOf(part), copy);
    return ref(copy.column);
  };
  const restated = (call: AggregateCall): AggregateCall =>
    mapCall(call, (expr) => (call.withinGroup && call.args.includes(expr) ? expr : rewrite(expr, copied)));
  const outputs = given.map((output) => ({ ...output, call: restated(output.call) }));
  return { input: extend(input, [...copies.values()]), outputs: copies.size === 0 ? given : outputs };
}
