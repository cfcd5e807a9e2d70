/** Boolean combinations of conditions on the trees of a release. `tree` is a tree's place in the release. */
import type { Label } from './trie.js';

/** The positions from `from` up to, and not including, `to`. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

export type Test =
  /** Order plan: the position lies in this half-open range, whose ends may be fractions. */
  | { readonly kind: 'span'; readonly tree: number; readonly from: number; readonly to: number }
  /** Levels plan: the path starts with these labels, of which there is at least one. */
  | { readonly kind: 'under'; readonly tree: number; readonly path: readonly Label[] }
  /** Levels plan: the step down to this depth has one of these labels. */
  | { readonly kind: 'label'; readonly tree: number; readonly depth: number; readonly labels: ReadonlySet<Label> };

export type Gate =
  | boolean
  | Test
  | { readonly kind: 'not'; readonly part: Gate }
  | { readonly kind: 'and' | 'or'; readonly parts: readonly Gate[] };

export function span(tree: number, from: number, to: number): Gate {
  return from < to && { kind: 'span', tree, from, to };
}

export function under(tree: number, path: readonly Label[]): Gate {
  return path.length === 0 || { kind: 'under', tree, path };
}

export function not(part: Gate): Gate {
  return typeof part === 'boolean' ? !part : { kind: 'not', part };
}

function combine(kind: 'and' | 'or', all: readonly Gate[]): Gate {
  const decisive = kind === 'or';
  if (all.includes(decisive)) return decisive;
  const parts = all.filter((part) => part !== !decisive);
  return parts.length > 1 ? { kind, parts } : (parts[0] ?? !decisive);
}

export const allOf = (parts: readonly Gate[]): Gate => combine('and', parts);
export const anyOf = (parts: readonly Gate[]): Gate => combine('or', parts);

/** What is left of a gate once some of its tests are decided. */
export function restrict(gate: Gate, decide: (test: Test) => boolean | undefined): Gate {
  if (typeof gate === 'boolean') return gate;
  if (gate.kind === 'not') return not(restrict(gate.part, decide));
  if (!('parts' in gate)) return decide(gate) ?? gate;
  return combine(
    gate.kind,
    gate.parts.map((part) => restrict(part, decide)),
  );
}

export function testsOf(gate: Gate, found: Test[] = []): Test[] {
  if (typeof gate === 'boolean') return found;
  if (gate.kind === 'not') return testsOf(gate.part, found);
  if (!('parts' in gate)) found.push(gate);
  else for (const part of gate.parts) testsOf(part, found);
  return found;
}

/** The units of one tree that leave the same question to be asked of the other trees. */
export interface Region {
  readonly rest: Gate;
  /** Decides this tree's tests as for one of those units. */
  readonly decide: (test: Test) => boolean | undefined;
}

/** Given the tests on `tree` that a unit passes, finds its region: the same object whenever the rest is the same. */
export function regionFinder(gate: Gate, tree: number): (passed: readonly Test[]) => Region {
  const numbers = new Map(testsOf(gate).map((test, index) => [test, index]));
  const spell = (part: Gate): string => {
    if (typeof part === 'boolean') return String(part);
    if (part.kind === 'not') return `!${spell(part.part)}`;
    return 'parts' in part ? `${part.kind}(${part.parts.map(spell).join()})` : String(numbers.get(part));
  };
  const regions = new Map<string, Region>();
  return (passed) => {
    const passes = new Set(passed);
    const decide = (test: Test): boolean | undefined => (test.tree === tree ? passes.has(test) : undefined);
    const rest = restrict(gate, decide);
    const key = spell(rest);
    if (!regions.has(key)) regions.set(key, { rest, decide });
    return regions.get(key)!;
  };
}
