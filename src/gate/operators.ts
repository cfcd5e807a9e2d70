import { groupBy } from '../catalog/rows.js';
import { denied, NEEDS_SCHEMAS, perCatalog, visible, type Vetting } from './model.js';
import type { OperatorUse } from './references.js';
import { isAllowed, isExtensionPrimitive, isHarmless, signatureOf } from './routines.js';
import { checkRoutineTypes } from './types.js';

/** The operators whose functions are not on the allowlist, by name. */
export const userOperators = perCatalog((catalog) => {
  const operators = [...catalog.operatorsByName.values()].flat();
  return groupBy(
    operators.filter(({ routine }) => !isAllowed(routine) && !isExtensionPrimitive(routine)),
    ({ name }) => name,
  );
});

/** Every operator that the name could resolve to must pass. `bound` if Postgres resolved it when it stored a view. */
export function vetOperator({ name, implied, location }: OperatorUse, bound: boolean, vetting: Vetting): void {
  const { catalog } = vetting;
  const symbol = name.at(-1)!;
  const schema = name.at(-2);
  const schemas = bound && implied ? undefined : vetting.schemas;
  for (const { routine } of visible(userOperators(catalog).get(symbol), schema, schemas)) {
    if (!isHarmless(routine, vetting)) {
      if (schema === undefined && !vetting.schemas) throw NEEDS_SCHEMAS;
      throw denied(
        `operator ${symbol} is not allowed`,
        `It could run ${signatureOf(routine, catalog)}, and the proxy cannot tell what that reads.`,
        `For the built-in, write OPERATOR(pg_catalog.${symbol}). A DBA can move the other off the search path.`,
        location,
      );
    }
    checkRoutineTypes(routine, vetting);
  }
}
