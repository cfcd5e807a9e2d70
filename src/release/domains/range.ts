/** Ordered numbers, dates and times. Positions: below the range, its cells in order, above the range, NULL. */
import { displayName } from '../../catalog/names.js';
import type { Cdf } from '../../mechanisms/trees/cdf-fit.js';
import { cellStarts } from '../../mechanisms/trees/cdf.js';
import { anyOf, span, type Gate, type Span } from '../../mechanisms/trees/gate.js';
import { INTEGER_TYPES } from '../column-types.js';
import type { RangeTree } from '../model.js';
import { MAX_GROUPS, type Branch, type Domain, type Operator, type Reader, type TreeView } from './model.js';
import { nullGroups, occupiedBlocks, rootBranch, spanBranch, spanPredicate, spansBetween } from './spans.js';

export const SECONDS_PER_DAY = 86_400;
const MOST_CHILDREN = 12;
/** A part of one position that a float can still add to the largest. */
const SLIVER = 2 ** -11;

type Scale = Pick<RangeTree, 'scale' | 'digits'>;

/** Gives a numeric count of ticks, which is infinite or NaN where the value is. */
export function tickReader({ scale, digits }: Scale): Reader {
  if (scale === 'number') {
    // Clamped first, so that the product cannot overflow.
    const scaled = (sql: string): string =>
      `(CASE WHEN pg_catalog.abs(${sql}) < 1e100 THEN ${sql} * 1e${digits} ELSE ${sql} END)`;
    return { cast: 'pg_catalog.numeric', text: (sql) => (digits === 0 ? sql : scaled(sql)) };
  }
  return {
    cast: scale === 'timestamptz' ? 'pg_catalog.timestamptz' : 'pg_catalog.timestamp',
    text: (sql) => `(extract(epoch FROM ${sql})${scale === 'date' ? ` / ${SECONDS_PER_DAY}` : ''})`,
  };
}

function tickText(tick: number, { scale, digits }: Scale): string {
  if (scale !== 'number') {
    const [day, time] = new Date(tick * 1000 * (scale === 'date' ? SECONDS_PER_DAY : 1)).toISOString().split(/[T.]/);
    return scale === 'date' ? day! : `${day} ${time}${scale === 'timestamptz' ? '+00' : ''}`;
  }
  const figures = String(Math.abs(tick)).padStart(digits + 1, '0');
  const point = figures.length - digits;
  return `${tick < 0 ? '-' : ''}${figures.slice(0, point)}.${figures.slice(point)}`.replace(/\.?0*$/, '');
}

/** A round number of cells that splits `cells` into a screenful. */
function roundWidth(cells: number): number {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(cells / MOST_CHILDREN)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((width) => Math.floor(cells / width) <= MOST_CHILDREN)!;
}

export function rangeDomain(declared: RangeTree, tree: number): Domain {
  const { scale, first, step, cells } = declared;
  const column = displayName(declared.columns[0]!);
  const [aboveAt, nullAt, size] = [cells + 1, cells + 2, cells + 3];
  const ticks = tickReader(declared);
  const valueAt = (position: number): string => tickText(first + (position - 1) * step, declared);
  const literalAt = (position: number): string => (scale === 'number' ? valueAt(position) : `'${valueAt(position)}'`);
  const predicate = (part: Span): string => spanPredicate(column, part, nullAt, literalAt);

  /**
   * Where the values under `tick` end. Outside the range it creeps across the one position that holds them all. It
   * never reaches the far side, since the bounds must allow for units at infinity.
   */
  function cut(tick: number): number {
    const inside = (tick - first) / step;
    if (inside < 0) return Math.max(SLIVER, 1 / (1 - inside / cells));
    return inside <= cells ? 1 + inside : nullAt - Math.max(2 * SLIVER, cells / inside);
  }

  function compare(operator: Operator, text: string): Gate {
    // Postgres sorts NaN above every number.
    const tick = text === 'NaN' ? Infinity : Number(text);
    const [at, next] = [cut(Math.ceil(tick)), cut(Math.floor(tick) + 1)];
    const after = next === at && tick === Math.floor(tick) ? at + SLIVER : next;
    if (operator === '=') return span(tree, at, after);
    if (operator === '<' || operator === '<=') return span(tree, 0, operator === '<' ? at : after);
    return span(tree, operator === '>' ? after : at, nullAt);
  }

  function view(cdf: Cdf): TreeView {
    const labelOf = ({ from, to }: Span): string => {
      if (from >= nullAt) return 'NULL';
      if (from === 0) return `under ${valueAt(to)}`;
      if (to > aboveAt) return `${valueAt(from)} or more`;
      const last = tickText(first + (to - 1) * step - 1, declared);
      return last === valueAt(from) ? last : `${valueAt(from)} to ${last}`;
    };
    const split = ({ from, to }: Span): Span[] =>
      to - from > 1 ? spansBetween(cellStarts(from, to, roundWidth(to - from)), to) : [];
    const branch = (part: Span): Branch =>
      spanBranch(cdf, tree, part, {
        label: labelOf(part),
        predicate: () => predicate(part),
        children: () => split(part).map(branch),
      });
    const inRange = { from: 1, to: aboveAt };
    const median = cdf.positionOf(cdf.below(nullAt) - cdf.below(size) / 2);
    return {
      root: rootBranch(cdf, () =>
        spansBetween([0, ...cellStarts(1, aboveAt, roundWidth(cells)), aboveAt, nullAt], size).map(branch),
      ),
      groups([key, ...others]) {
        if (key?.depth !== undefined || others.length > 0) return undefined;
        const sparse = cells > MAX_GROUPS;
        const positions = sparse ? occupiedBlocks(cdf, inRange, 1) : cellStarts(1, aboveAt, 1);
        const groups = positions.map((at) => ({ values: [valueAt(at)], gate: span(tree, at, at + 1) }));
        return {
          sparse,
          outside: { gates: [span(tree, 0, 1), span(tree, aboveAt, nullAt)], excludedBy: predicate(inRange) },
          groups: [...groups, ...nullGroups(cdf, tree)],
        };
      },
      cover: (atoms) => spansBetween(atoms, size).map(branch),
      halves: () =>
        [median, median + 1].filter((from) => from > 0 && from < nullAt).map((from) => branch({ from, to: nullAt })),
      ordered: {
        count: cells * step,
        atMost: (index) => span(tree, 0, cut(first + index + 1)),
        value: (index) => tickText(first + index, declared),
      },
    };
  }

  return {
    plan: 'order',
    size,
    forms: `=, <>, <, <=, >, >=, BETWEEN, IN, IS NULL, GROUP BY and percentiles on ${column}`,
    operand: () => ({ cast: ticks.cast, text: (sql) => `${ticks.text(sql)}::pg_catalog.text` }),
    condition: (_, operator, values) =>
      operator.includes('under') ? undefined : anyOf(values.map((text) => compare(operator, text))),
    isNull: () => span(tree, nullAt, size),
    key(sql, type) {
      // A date may lie beyond the last timestamp, so it is not cast to one.
      const whole = INTEGER_TYPES.includes(type.oid);
      const value = ticks.text(scale === 'number' ? `${sql}::${whole ? 'int8' : 'numeric'}` : sql);
      const clamped = `least(greatest(${value}, ${first - step}), ${first + cells * step})`;
      const offset = `(${clamped} - (${first - step}))`;
      return `(CASE WHEN ${sql} IS NOT NULL THEN ${whole ? `${offset} / ${step}` : `div(${offset}, ${step})`} END)::float8`;
    },
    position: (key) => key?.readDoubleBE() ?? nullAt,
    enclosing: (part) => ({ ...part, predicate: predicate(part) }),
    only: (at) =>
      declared.exact && step === 1 && at > 0 && at < aboveAt
        ? `${column} = ${literalAt(at)}`
        : predicate({ from: at, to: at + 1 }),
    view: (marginal) => view(marginal as Cdf),
  };
}
