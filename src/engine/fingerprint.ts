import type { Program } from '../rewriter/stages/model.js';
import type { Field, Parameter } from '../sql/values.js';

/**
 * Equal for two questions whose releases are interchangeable, however each goes on to sort or round them. A constant
 * that reads the clock counts by its text, so that "the last 30 days" can be replayed.
 */
export function fingerprintOf(
  { stages, constants }: Program,
  values: readonly Field[],
  parameters: readonly Parameter[],
  policyVersion: string,
): string {
  const hex = (field: Field | undefined): string | undefined => field?.toString('hex');
  const given = parameters.map(({ format, value }) => [format, hex(value)]);
  const evaluated = constants.map(({ sql, followsClock }, index) => (followsClock ? [sql, given] : hex(values[index])));
  return JSON.stringify([policyVersion, stages, evaluated]);
}
