import type { Type } from '../../catalog/model.js';
import { isMomentType } from '../guard/times.js';
import { firstArgument } from '../plan/build.js';
import type { ExprOf } from '../plan/nodes.js';
import { isCitext, isFloat, isInteger, isText, isType } from '../plan/types.js';
import { modifiersOf } from '../plan/typmod.js';
import { BY_TYPE, COPY, type Cost, printingJsonb, SCAN, STEP, UNKNOWN } from './rules.js';
import { hasFixedSize, sizeOfType } from './sizes.js';

/** The digits of the largest and the smallest float. */
const FLOAT_DIGITS = 345;
/** Text is read as a number of at most this many digits. Four bytes, as in 1e99, can give a hundred. */
const READ_DIGITS = 302;
const DIGITS_FOR_A_BYTE = 26;

export function castCost(cast: ExprOf<'cast'>, size: number): Cost {
  const { type: from } = firstArgument(cast);
  const to = cast.type;
  const [length = 0] = modifiersOf(cast);
  if (isText(to) || isCitext(to)) {
    const padded = size + (isType(to, 'bpchar') ? length : 0);
    // With a declared length, characters are counted.
    if (isText(from) || isCitext(from)) return { size: padded, time: STEP + (length > 0 ? SCAN : COPY) * padded };
    return { size: padded, time: 0.2 + SCAN * padded + (isType(from, 'jsonb') ? printingJsonb(size) : 0) };
  }
  if (to.element !== 0) {
    const reads = isText(from) || isType(from, '_text', '_varchar', '_bpchar', '_name');
    const growth = reads && isType(to, '_numeric') ? DIGITS_FOR_A_BYTE : 4;
    return { size: growth * size, time: 2 + 0.5 * size };
  }
  const declared = isType(to, 'numeric') && length > 0 ? sizeOfType(cast) : 0;
  if (isText(from)) return { size: declared || READ_DIGITS, time: matching(to, size) + COPY * declared };
  // As jsonb, a document has a space after each comma and colon.
  if (isType(from, 'json')) return { size: 2 * size, time: 2 + 0.5 * size };
  if (isFloat(from) && isType(to, 'numeric')) return { size: declared || FLOAT_DIGITS, time: 1 + COPY * declared };
  const time = isInteger(from) && !declared ? 2 * STEP : 0.1 + SCAN * Math.max(declared, size);
  if (hasFixedSize(cast)) return { size: BY_TYPE, time };
  return isType(to, 'numeric', 'bit', 'varbit', 'bytea') || to === from ? { size: declared || size, time } : UNKNOWN;
}

/** A guard matches text against the forms that can be read. Its automaton is built as far as the text follows one. */
function matching(to: Type, size: number): number {
  const reading = 2 + 0.05 * size;
  if (isMomentType(to)) return reading + 0.4 * Math.min(size, 40);
  const digits = isFloat(to) || isType(to, 'numeric') ? Math.min(size, 210) : 0;
  return reading + 0.3 * digits + 0.002 * digits ** 2;
}
