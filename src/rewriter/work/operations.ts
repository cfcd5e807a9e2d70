import { sum } from '../../mechanisms/sums.js';
import { nth } from '../plan/build.js';
import type { ExprOf } from '../plan/nodes.js';
import { isCitext, isText } from '../plan/types.js';
import type { Operation } from '../print/spell.js';
import { castCost } from './casts.js';
import { comparing, CONTAINER_COSTS } from './containers.js';
import { NUMBER_COSTS } from './numbers.js';
import { COPY, type Cost, largest, SCAN, STEP, UNKNOWN, type Use } from './rules.js';
import { hasFixedSize, ORDINARY_BYTES, sizeOfType } from './sizes.js';
import { TEXT_COSTS } from './texts.js';
import { TIME_COSTS } from './times.js';

const COSTS = [NUMBER_COSTS, TIME_COSTS, TEXT_COSTS, CONTAINER_COSTS];

/** Every function and operator name that some rule puts a cost on. */
export const COSTED_NAMES: readonly string[] = [...new Set(COSTS.flatMap((rules) => Object.keys(rules)))];

export interface Operands extends Pick<Use, 'sizes' | 'isPlain' | 'regex'> {
  /** For ANY and ALL, the most items that the left side meets. */
  readonly items?: number;
}

export function costOf(expr: Operation, operands: Operands): Cost {
  const { size, time } = uncapped(expr, operands);
  return { size: hasFixedSize(expr) ? sizeOfType(expr) : Math.min(size, sizeOfType(expr)), time };
}

const bytesIn = ({ args }: Operation, sizes: readonly number[]): number =>
  sum(sizes.filter((_, index) => !hasFixedSize(nth(args, index))));

function uncapped(expr: Operation, operands: Operands): Cost {
  const { sizes, items = 0 } = operands;
  switch (expr.kind) {
    case 'literal':
      return UNKNOWN;
    case 'collate':
      return { size: sum(sizes), time: 0 };
    case 'cast':
      return castCost(expr, sum(sizes));
    case 'template':
      return { size: 20 + 2 * sum(sizes), time: 10 * STEP + SCAN * bytesIn(expr, sizes) };
    case 'form':
      return formCost(expr, sizes);
    case 'call': {
      const { size, time } = callCost(expr, operands);
      if (items === 0) return { size, time };
      // The left side is read again for each item. Only a plain equality of short values is as good as free.
      const isEquality = /^(=|<>)$/.test(expr.operator?.name ?? '') && !isCitext(nth(expr.args, 0).type);
      if (isEquality && nth(sizes, 0) <= ORDINARY_BYTES) return { size, time };
      const regex = operands.regex && { ...operands.regex, step: 0, forAState: 0 };
      return { size, time: time + items * callCost(expr, { ...operands, regex, sizes: sizes.with(1, 0) }).time };
    }
  }
}

/** Even an empty one is fetched, and may have its type looked up. */
const PER_ARGUMENT = 0.05;

function callCost(call: ExprOf<'call'>, operands: Operands): Cost {
  const name = call.operator?.name ?? call.routine.name;
  const use = { ...operands, call, name, bytes: bytesIn(call, operands.sizes) };
  for (const rules of COSTS) {
    const cost = Object.hasOwn(rules, name) ? rules[name]?.(use) : undefined;
    if (cost) return { ...cost, time: cost.time + PER_ARGUMENT * Math.max(0, call.args.length - 2) };
  }
  return UNKNOWN;
}

function formCost(expr: ExprOf<'form'>, sizes: readonly number[]): Cost {
  const bytes = bytesIn(expr, sizes);
  const steps = STEP * Math.max(1, sizes.length / 4);
  switch (expr.form) {
    case 'array':
    case 'row': {
      // An item may be NULL or quoted, and each byte of text escaped.
      const items = expr.args.map(
        ({ type }, index) => (isText(type) || isCitext(type) || type.name === 'char' ? 2 : 1) * nth(sizes, index) + 5,
      );
      return { size: sum(items) + 1, time: 4 * steps + COPY * bytes };
    }
    case 'greatest':
    case 'least':
    case 'nullif':
    case 'is distinct from': {
      const orders = expr.form === 'greatest' || expr.form === 'least';
      // The value that leads is read again for each further argument.
      const further = Math.max(0, sizes.length - 2);
      const read = bytes + (bytes > 0 ? further * (largest(sizes) + ORDINARY_BYTES) : 0);
      return { size: largest(sizes), time: steps + comparing(nth(expr.args, 0).type, { orders }) * read };
    }
    case 'subscript':
    case 'slice':
      return { size: nth(sizes, 0), time: steps + SCAN * bytes };
    case 'and':
    case 'or':
    case 'not':
    case 'is null':
    case 'is not null':
    case 'is true':
    case 'is not true':
    case 'is false':
    case 'is not false':
    case 'case':
    case 'coalesce':
      return { size: largest(sizes), time: steps + COPY * bytes };
  }
}
