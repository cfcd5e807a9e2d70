/** The first whole number from `from` up to `to` at which a monotone test holds, or `to` if it never does. */
export function firstWhere(from: number, to: number, holds: (value: number) => boolean): number {
  let low = from;
  let high = to;
  while (low < high) {
    const middle = low + Math.floor((high - low) / 2);
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The index of the last entry of an ascending list that is at most `value`, or −1. */
export function lastAtMost(sorted: ArrayLike<number>, value: number): number {
  return firstWhere(0, sorted.length, (index) => sorted[index]! > value) - 1;
}
