/** Keeps the keys that a stage selected, so that a later one over the same rows and keys need not pay for them. */
import type { Catalog } from '../../catalog/model.js';
import type { Finding, KeySet, Measurement } from '../../measure/model.js';
import { BATCH } from '../../mechanisms/pipeline/sketch.js';
import type { Program } from '../../rewriter/stages/model.js';
import { isMoment } from './calendar.js';
import { digest, type Names, termsIn } from './labels.js';

type EncodedSet = Omit<KeySet, 'groups'> & { groups: [key: (string | null)[], weight: number][] };

/** For each stage. Dates are left out, since a new one may be too small to be missed. An enum's label can be renamed. */
export function keyScopes(
  { cubes }: Program,
  names: Names | undefined,
  { policyVersion }: Catalog,
): (string | undefined)[] {
  return cubes.stages.map((cube) => {
    if (!names || !cube?.isReusable || cube.keys.length === 0) return undefined;
    const parts = [...termsIn({ ...cube, filters: [], cells: [] })];
    if (parts.some(isMoment) || cube.keys.some(({ type }) => type.isEnum)) return undefined;
    const { source, filters, keys } = names.label(cube);
    return digest(policyVersion, source, filters.map(({ name }) => name).sort(), keys);
  });
}

/** By scope, as text for the ledger. */
export function packKeys(scopes: readonly (string | undefined)[], findings: readonly Finding[]): Map<string, string> {
  const sets = new Map<string, string>();
  for (const [stage, { selected }] of findings.entries()) {
    const scope = scopes[stage];
    if (!scope || !selected?.groups.length || selected.groups.length > BATCH) continue;
    const groups = selected.groups.map(({ key, weight }) => [
      key.map((part) => part && part.toString('base64')),
      weight,
    ]);
    sets.set(scope, JSON.stringify({ ...selected, groups }));
  }
  return sets;
}

export function unpackKeys({ stages }: Program, sets: readonly (string | undefined)[]): Map<Measurement, KeySet> {
  const remembered = new Map<Measurement, KeySet>();
  for (const [stage, { measurement }] of stages.entries()) {
    const text = sets[stage];
    if (text === undefined) continue;
    const set = JSON.parse(text) as EncodedSet;
    const decode = (part: string | null): Buffer | null => (part === null ? null : Buffer.from(part, 'base64'));
    remembered.set(measurement, {
      ...set,
      groups: set.groups.map(([key, weight]) => ({ key: key.map(decode), weight })),
    });
  }
  return remembered;
}
