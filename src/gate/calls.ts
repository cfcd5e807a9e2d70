import { SQL_JSON_FUNCTIONS } from '../catalog/mentions.js';
import type { FuncCall } from '@pgsql/types';
import type { Routine } from '../catalog/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { nameParts } from '../sql/walk.js';
import { assumeSelect, guardArgument, guardsArgument, replaceCall } from './call-masks.js';
import { amended, isBuiltIn, NEEDS_SCHEMAS, visible, type Mask, type Vetting } from './model.js';
import { isAllowed, isHarmless, refuseRoutine } from './routines.js';
import { maskSettingCall } from './setting-calls.js';
import { checkRoutineTypes, checkTypeName } from './types.js';

export function takes(routine: Routine, count: number): boolean {
  const declared = routine.argumentTypes.length;
  return count >= declared - routine.defaultCount && (count <= declared || routine.variadic !== 0);
}

/** The gate does not infer types, so every function that a call could resolve to must pass. */
export function vetCall(call: FuncCall, inFrom: boolean, vetting: Vetting): Mask | undefined {
  const { catalog, schemas } = vetting;
  const parts = nameParts(call.funcname);
  const name = parts.at(-1)!;
  const schema = parts.at(-2);
  const named = visible(catalog.functionsByName.get(name), schema, schemas);
  if (name === 'json_object') vetSqlJson(vetting);
  // A call may also be a cast.
  checkTypeName(parts, vetting);
  if (named.length === 0 && !catalog.typesByName.has(name)) {
    throw new Refusal(`function ${parts.join('.')} does not exist`, {
      sqlstate: SqlState.undefinedFunction,
      location: call.location,
    });
  }

  const replaced = !inFrom && named.every(isBuiltIn) && replaceCall(name, call);
  if (replaced) return replaced;

  const count = (call.args?.length ?? 0) + (call.agg_within_group ? (call.agg_order?.length ?? 0) : 0);
  const fitting = named.filter((routine) => takes(routine, count));
  const candidates = fitting.length > 0 ? fitting : named;
  const overloadsBuiltIn = named.some(isBuiltIn);
  const guarded = guardsArgument(name) && candidates.some((routine) => isBuiltIn(routine) && !isAllowed(routine));
  for (const routine of candidates) {
    if (isBuiltIn(routine) && (guarded || name === 'set_config')) continue;
    if (!(overloadsBuiltIn ? isHarmless(routine, vetting) : isAllowed(routine))) {
      if (!schemas && named.some((other) => other.schema !== routine.schema)) throw NEEDS_SCHEMAS;
      const shadows = overloadsBuiltIn && !isBuiltIn(routine);
      const hint = shadows && { hint: `For the built-in, write pg_catalog.${name}.` };
      throw amended(refuseRoutine(routine, catalog), { ...hint, location: call.location });
    }
    checkRoutineTypes(routine, vetting);
  }
  if (guarded) return guardArgument(name, call, catalog);
  return maskSettingCall(call, inFrom, vetting) ?? (inFrom ? undefined : assumeSelect(name, call, catalog));
}

/** The parser is that of the latest release. Before 17, some of its SQL/JSON syntax is an ordinary call. */
export function vetSqlJson(vetting: Vetting): void {
  const { catalog } = vetting;
  if (catalog.serverVersion >= 170000) return;
  for (const name of SQL_JSON_FUNCTIONS) {
    const routine = catalog.functionsByName.get(name)?.find((candidate) => !isHarmless(candidate, vetting));
    if (routine) throw refuseRoutine(routine, catalog);
  }
}
