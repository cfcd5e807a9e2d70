import type { Catalog, Routine, Type } from '../catalog/model.js';
import { TypeOid, type Oid } from '../sql/values.js';
import { denied, isBuiltIn, perCatalog, visible, type Vetting } from './model.js';
import { isAllowed, isExtensionPrimitive, isHarmless, signatureOf } from './routines.js';

/** A cast whose function is not on the allowlist. */
interface UserCast {
  readonly source: Oid;
  readonly target: Oid;
  readonly routine: Routine;
  /** Postgres may apply it where the statement shows no cast. */
  readonly unasked: boolean;
}

const userCasts = perCatalog((catalog): UserCast[] =>
  [...catalog.casts].flatMap(([key, { routine, context }]) => {
    if (!routine || isAllowed(routine) || isExtensionPrimitive(routine)) return [];
    const [source, target] = key.split('>').map(Number) as [Oid, Oid];
    // to_json and its kin look for a cast to json, and || for one to text.
    return [
      { source, target, routine, unasked: context !== 'e' || target === TypeOid.json || target === TypeOid.text },
    ];
  }),
);

/** False in most databases, which spares every statement the checks below. */
export const typesRunCode = perCatalog(
  (catalog) => userCasts(catalog).length > 0 || [...catalog.types.values()].some((type) => type.checks?.length),
);

/**
 * Refuses a type that can run a user's function, through a cast or a domain's CHECK. The gate does not infer the
 * types of expressions, so it is enough that a statement names the type or can hold a value of it.
 */
export function checkType(oid: Oid, use: 'named' | 'held', vetting: Vetting): void {
  const { catalog } = vetting;
  for (const type of partsOf(oid, catalog)) {
    if (use === 'held' && isBuiltIn(type)) continue;
    for (const cast of userCasts(catalog)) {
      const isTarget = cast.target === type.oid;
      const applies = cast.unasked && !isBuiltIn(type) && (isTarget || cast.source === type.oid);
      if (applies || (use === 'named' && isTarget)) checkCast(cast, vetting);
    }
    const fault = type.checks?.map((check) => vetting.faultIn(`SELECT ${check}`, ['pg_catalog'])).find(Boolean);
    if (fault) {
      throw denied(
        `type ${type.display} is not allowed`,
        `Making a value of it runs its CHECK constraint, and there ${fault.message}.`,
        'A DBA can write the constraint with built-in functions.',
      );
    }
  }
}

/** An implicit cast between two built-in types can apply in any statement. */
export function ambientCasts(catalog: Catalog): UserCast[] {
  return userCasts(catalog).filter(
    ({ unasked, source, target }) => unasked && isBuiltIn({ oid: source }) && isBuiltIn({ oid: target }),
  );
}

export function checkAmbientCasts(vetting: Vetting): void {
  for (const cast of ambientCasts(vetting.catalog)) checkCast(cast, vetting);
}

function checkCast({ source, target, routine }: UserCast, vetting: Vetting): void {
  if (isHarmless(routine, vetting)) return;
  const { catalog } = vetting;
  throw denied(
    `cast from ${catalog.types.get(source)?.display} to ${catalog.types.get(target)?.display} is not allowed`,
    `This statement could run its function, ${signatureOf(routine, catalog)}, and the proxy cannot tell what that reads.`,
    'A DBA can drop the cast, or write its function in plain SQL over built-in functions.',
  );
}

/** The type, its array type and everything it is made of. */
export function partsOf(oid: Oid, catalog: Catalog): Type[] {
  const parts: Type[] = [];
  const queue = new Set([oid]);
  for (const next of queue) {
    const type = catalog.types.get(next);
    if (!type) continue;
    parts.push(type);
    for (const part of [type.base, type.element, type.array, type.rangeSubtype, ...(type.fields ?? [])])
      queue.add(part);
  }
  return parts;
}

/** `applies` is asked only if a type of that name exists. */
export function checkTypeName(parts: readonly string[], vetting: Vetting, applies = (): boolean => true): void {
  if (!typesRunCode(vetting.catalog)) return;
  for (const { oid } of visible(vetting.catalog.typesByName.get(parts.at(-1)!), parts.at(-2), undefined)) {
    if (applies()) checkType(oid, 'named', vetting);
  }
}

export function checkRoutineTypes(routine: Routine, vetting: Vetting): void {
  if (isBuiltIn(routine) || !typesRunCode(vetting.catalog)) return;
  const outputs = routine.outputColumns.map(({ type }) => type);
  for (const type of [...routine.argumentTypes, routine.returnType, ...outputs]) checkType(type, 'held', vetting);
}
