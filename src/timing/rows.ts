/** A bound on some number of rows, and on how many of them are there because of any one unit. */
export interface Rows {
  readonly all: number;
  readonly unit: number;
}

export const ONE: Rows = { all: 1, unit: 0 };
export const NONE: Rows = { all: 0, unit: 0 };

export const plus = (a: Rows, b: Rows): Rows => ({ all: a.all + b.all, unit: a.unit + b.unit });
export const times = ({ all, unit }: Rows, factor: number): Rows => ({ all: all * factor, unit: unit * factor });
export const least = ({ all, unit }: Rows, most: number): Rows => ({
  all: Math.min(all, most),
  unit: Math.min(unit, most),
});
