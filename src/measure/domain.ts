/** Puts noised cells back in the range of the aggregate they estimate. */
import { clampCell, mapCell, roundToScale, type Cell } from '../mechanisms/cell.js';

export function atScale(cell: Cell | null, scale: number | undefined): Cell | null {
  return cell && mapCell(cell, (value) => roundToScale(value, scale));
}

export function nonNegative(cell: Cell | null): Cell | null {
  return cell && clampCell(cell, 0);
}

export function asCount(cell: Cell | null): Cell | null {
  return atScale(nonNegative(cell), 0);
}
