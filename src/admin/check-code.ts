import type { Routine } from '../catalog/model.js';
import { ANY_ANALYST, isBuiltIn, visible } from '../gate/model.js';
import { userOperators } from '../gate/operators.js';
import { isAllowed, isHarmless, signatureOf } from '../gate/routines.js';
import { ambientCasts } from '../gate/types.js';
import { startVetting } from '../gate/vet.js';
import type { Finding, Inspection } from './finding.js';

const DEFAULT_PATH = ['pg_catalog', 'public'];

/** A function that Postgres might choose where a statement means a built-in. */
interface Suspect {
  readonly routine: Routine;
  readonly blocks: string;
  readonly remedy: string;
}

/** User-defined code for which the proxy refuses statements that never meant it. */
export function blockingCode({ catalog }: Inspection): Finding[] {
  const operators = [...userOperators(catalog)]
    .filter(([symbol]) => catalog.operatorsByName.get(symbol)?.some(({ routine }) => isBuiltIn(routine)))
    .flatMap(([, named]) => visible(named, undefined, DEFAULT_PATH))
    .map(({ name, routine }): Suspect => ({
      routine,
      blocks: `every public statement that uses ${name}`,
      remedy: 'move the operator to a schema off the search path',
    }));
  const overloads = [...catalog.functionsByName.values()]
    .filter((named) => named.some((routine) => isBuiltIn(routine) && isAllowed(routine)))
    .flatMap((named) => visible(named, undefined, DEFAULT_PATH).filter((routine) => !isBuiltIn(routine)))
    .map((routine): Suspect => ({
      routine,
      blocks: `every public statement that calls ${routine.name} with as many arguments`,
      remedy: 'rename it, or move it to a schema off the search path',
    }));
  const casts = ambientCasts(catalog).map(({ source, target, routine }): Suspect => ({
    routine,
    blocks: 'every public query',
    remedy: `run DROP CAST (${catalog.types.get(source)?.display} AS ${catalog.types.get(target)?.display})`,
  }));
  const vetting = startVetting({ catalog, role: ANY_ANALYST });
  return [...casts, ...operators, ...overloads]
    .filter(({ routine }) => !isHarmless(routine, vetting))
    .map(({ routine, blocks, remedy }) => ({
      severity: 'warning',
      code: 'blocking-code',
      message: `Analysts are refused ${blocks}, since it could run ${signatureOf(routine, catalog)}.`,
      fix: `Write the function in plain SQL over built-in functions, without SECURITY DEFINER; or ${remedy}.`,
    }));
}
