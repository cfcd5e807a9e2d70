import type { Type } from '../../catalog/model.js';
import { isBuiltIn, isType, isUnknown, type Types } from '../plan/types.js';
import { canCoerce, commonType } from './coerce.js';

/** Chooses among functions or operators of one name, by the rules in the "Type Conversion" chapter of the manual. */

export interface Candidate<T> {
  readonly target: T;
  /** The declared type for each actual argument. */
  readonly declared: readonly Type[];
}

export type Choice<T> = Candidate<T> | 'none' | 'ambiguous';

const isPolymorphic = (type: Type): boolean => type.kind === 'p' && type.name.startsWith('any') && isBuiltIn(type);

/** What each polymorphic type stands for in a call; undefined if the arguments do not fit together. */
export function instantiate(
  declared: readonly Type[],
  actual: readonly Type[],
  types: Types,
): ((type: Type) => Type | undefined) | undefined {
  const elements = new Set<Type>();
  const compatible: Type[] = [];
  const containers = new Map<string, Type>();
  for (const [index, formal] of declared.entries()) {
    const given = actual[index] as Type;
    if (!isPolymorphic(formal) || formal.name === 'any' || isUnknown(given)) continue;
    const element = elementFor(formal.name, given, types);
    if (!element) return undefined;
    if (formal.name.endsWith('range')) containers.set(formal.name, given);
    if (formal.name.startsWith('anycompatible')) compatible.push(element);
    else elements.add(element);
  }
  const [element, conflicting] = elements;
  const common = commonType(compatible, types);
  if (conflicting || !common) return undefined;
  if (declared.some((formal) => isType(formal, 'anyenum')) && element?.kind !== 'e') return undefined;
  return (type) => {
    if (!isPolymorphic(type)) return type;
    if (type.name.endsWith('range')) return containers.get(type.name);
    const base = type.name.startsWith('anycompatible') ? common : element;
    return base && type.name.endsWith('array') && !type.name.endsWith('nonarray') ? types.arrayOf(base) : base;
  };
}

function elementFor(polymorphic: string, given: Type, types: Types): Type | undefined {
  if (polymorphic.endsWith('nonarray')) return given.element === 0 ? given : undefined;
  if (polymorphic.endsWith('array')) return types.elementOf(given);
  if (polymorphic.endsWith('multirange')) return undefined;
  if (polymorphic.endsWith('range')) return given.kind === 'r' ? types.of(given.rangeSubtype) : undefined;
  return given;
}

function accepts(declared: readonly Type[], actual: readonly Type[], types: Types): boolean {
  return (
    declared.every((formal, index) => isPolymorphic(formal) || canCoerce(actual[index] as Type, formal, 'i', types)) &&
    instantiate(declared, actual, types) !== undefined
  );
}

function keepHighest<T>(items: readonly T[], score: (item: T) => number): T[] {
  const highest = Math.max(...items.map(score));
  return items.filter((item) => score(item) === highest);
}

export function exactMatch<T>(candidates: readonly Candidate<T>[], actual: readonly Type[]): Candidate<T> | undefined {
  return candidates.find(({ declared }) => declared.every((type, index) => type === actual[index]));
}

/** `candidates` are in search path order. */
export function choose<T>(candidates: readonly Candidate<T>[], actual: readonly Type[], types: Types): Choice<T> {
  const exact = exactMatch(candidates, actual);
  if (exact) return exact;
  const count = (test: (formal: Type, given: Type) => boolean) => (candidate: Candidate<T>) =>
    candidate.declared.filter((formal, index) => {
      const given = actual[index] as Type;
      return !isUnknown(given) && test(formal, given);
    }).length;

  let left = candidates
    .filter(({ declared }) => accepts(declared, actual, types))
    .filter((candidate, _, all) => exactMatch(all, candidate.declared) === candidate);
  if (left.length === 0) return 'none';
  left = keepHighest(
    left,
    count((formal, given) => formal === given),
  );
  left = keepHighest(
    left,
    count((formal, given) => formal === given || (formal.preferred && formal.category === given.category)),
  );
  if (left.length > 1) left = narrowByCategory(left, actual);
  const [known, other] = new Set(actual.filter((type) => !isUnknown(type)));
  if (left.length > 1 && known && !other) {
    const allKnown = actual.map(() => known);
    left = left.filter(({ declared }) => accepts(declared, allKnown, types));
  }
  return left.length === 1 && left[0] ? left[0] : 'ambiguous';
}

/** An untyped argument is taken for a string if any candidate allows, else for the one category they all share. */
function narrowByCategory<T>(candidates: Candidate<T>[], actual: readonly Type[]): Candidate<T>[] {
  let left = candidates;
  for (const [index, given] of actual.entries()) {
    if (!isUnknown(given)) continue;
    const offered = candidates.map(({ declared }) => declared[index] as Type);
    const categories = new Set(offered.map((type) => type.category));
    if (!categories.has('S') && categories.size > 1) return candidates;
    const category = categories.has('S') ? 'S' : offered[0]?.category;
    const hasPreferred = offered.some((type) => type.category === category && type.preferred);
    left = left.filter(({ declared }) => {
      const type = declared[index] as Type;
      return type.category === category && (type.preferred || !hasPreferred);
    });
  }
  return left.length > 0 ? left : candidates;
}
