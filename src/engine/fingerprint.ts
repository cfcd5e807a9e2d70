import type { Program } from '../rewriter/stages/model.js';
import type { Field } from '../sql/values.js';

/** Equal for two questions whose releases are interchangeable, however each goes on to sort or round them. */
export function fingerprintOf({ stages }: Program, constants: readonly Field[], policyVersion: string): string {
  return JSON.stringify([policyVersion, stages, constants.map((value) => value?.toString('hex'))]);
}
