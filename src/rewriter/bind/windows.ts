import type { Node, WindowDef } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type { Expr, Frame, SortKey, WindowOutput } from '../plan/nodes.js';
import { isFloat, isInteger, isUnknown } from '../plan/types.js';
import { coerceArgument, convert, textIfUnknown } from './coerce.js';
import { bindOrder } from './order.js';
import { inClause, locationOf, type Scope } from './scope.js';

/** Bits of `WindowDef.frameOptions`, from Postgres's parsenodes.h. */
const EXPLICIT = 0x1;
const MODES = { RANGE: 0x2, ROWS: 0x4, GROUPS: 0x8 } as const;
/** Each edge's bit for the start of a frame; the next bit up is for its end. */
const EDGES = {
  'UNBOUNDED PRECEDING': 0x20,
  'UNBOUNDED FOLLOWING': 0x80,
  'CURRENT ROW': 0x200,
  PRECEDING: 0x800,
  FOLLOWING: 0x2000,
} as const;
const EXCLUSIONS = { 'EXCLUDE CURRENT ROW': 0x8000, 'EXCLUDE GROUP': 0x10000, 'EXCLUDE TIES': 0x20000 } as const;

function flagged<Name extends string>(names: Record<Name, number>, options: number): Name | undefined {
  return (Object.keys(names) as Name[]).find((name) => (options & names[name]) !== 0);
}

export function bindWindow(over: WindowDef, outer: Scope): Pick<WindowOutput, 'partition' | 'order' | 'frame'> {
  const scope = inClause(outer, 'window definitions', ...outer.allows.filter((kind) => kind === 'aggregate'));
  const definition = withInherited(
    over.name ? { refname: over.name, location: over.location } : over,
    scope.namedWindows,
    scope,
  );
  const order = bindOrder(definition.orderClause, scope);
  return {
    partition: (definition.partitionClause ?? []).map((node) =>
      textIfUnknown(scope.binder.expr(node, scope), scope.binder),
    ),
    order,
    frame: bindFrame(definition, order, scope),
  };
}

function withInherited(window: WindowDef, earlier: readonly Node[], scope: Scope): WindowDef {
  if (!window.refname) return window;
  const position = earlier.findIndex((node) => 'WindowDef' in node && node.WindowDef.name === window.refname);
  const parent = earlier[position];
  if (!parent || !('WindowDef' in parent)) {
    throw new Refusal(`window "${window.refname}" does not exist`, {
      sqlstate: SqlState.undefinedObject,
      location: locationOf(window, scope),
    });
  }
  return { ...withInherited(parent.WindowDef, earlier.slice(0, position), scope), ...window };
}

function bindFrame(window: WindowDef, order: readonly SortKey[], scope: Scope): Frame | undefined {
  const options = window.frameOptions ?? 0;
  const mode = flagged(MODES, options);
  if ((options & EXPLICIT) === 0 || !mode) return undefined;
  const { binder } = scope;
  const offset = (node: Node | undefined): Expr | undefined => {
    if (!node) return undefined;
    const expr = binder.expr(node, inClause({ ...scope, sources: [] }, 'window frames'));
    const keyType = order[0]?.expr.type;
    if (mode !== 'RANGE' || !keyType) return coerceArgument(expr, binder.types.named('int8'), mode, binder);
    if (keyType.category === 'D' || keyType.category === 'T') {
      return coerceArgument(expr, binder.types.named('interval'), mode, binder);
    }
    if (isFloat(keyType)) return coerceArgument(expr, binder.types.named('float8'), mode, binder);
    return isInteger(keyType) && !isUnknown(expr.type) ? expr : convert(expr, keyType, binder);
  };
  return {
    mode,
    start: { edge: flagged(EDGES, options) ?? '', offset: offset(window.startOffset) },
    end: { edge: flagged(EDGES, options >> 1) ?? '', offset: offset(window.endOffset) },
    exclusion: flagged(EXCLUSIONS, options) ?? '',
  };
}
