declare const sealed: unique symbol;

/** A number worked out from private rows. Only a primitive can read it, so nothing else can depend on it. */
export interface Exact {
  readonly [sealed]: true;
}

export function seal(value: number): Exact {
  return value as unknown as Exact;
}

/** For primitives alone, which a test of the imports checks. */
export function unseal(exact: Exact): number {
  return exact as unknown as number;
}

export function sumOf(terms: readonly Exact[]): Exact {
  return seal(terms.reduce((sum, term) => sum + unseal(term), 0));
}

export function differenceOf(whole: Exact, part: Exact): Exact {
  return seal(unseal(whole) - unseal(part));
}
