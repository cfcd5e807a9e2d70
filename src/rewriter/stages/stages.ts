import type { PrivacyMode } from '../../settings/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { Constants } from '../guard/constants.js';
import { guardedDialect } from '../guard/dialect.js';
import { nth, plain } from '../plan/build.js';
import type { Column, Measure } from '../plan/nodes.js';
import { hasOneSpelling, type Types } from '../plan/types.js';
import type { ArrayColumn } from '../print/dialect.js';
import { castSql, withCollation } from '../print/spell.js';
import { typedValue } from '../print/value.js';
import type { CellPlace, PassFraction } from './cells.js';
import { fromNumber } from './inputs.js';
import { carrierOf } from './key-carrier.js';
import type { Binding, Stage } from './model.js';
import { printStage } from './stage.js';

/** Each is at least one more pass over private rows. */
const MAX_STAGES = 64;
const MAX_AGGREGATES = 100;

/** Numbers the placeholders of one SQL statement. */
export class Placeholders {
  readonly bindings: Binding[] = [];
  readonly keyTrials = new Set<string>();

  constructor(private readonly reserved = 0) {}

  positionOf(binding: Binding): number {
    const known = this.bindings.findIndex((other) => JSON.stringify(other) === JSON.stringify(binding));
    return this.reserved + (known < 0 ? this.bindings.push(binding) - 1 : known);
  }

  for(binding: Binding): string {
    return `$${this.positionOf(binding) + 1}`;
  }
}

interface Placed {
  readonly stage: number;
  readonly places: readonly CellPlace[];
}

/** Collects a statement's releases in an order in which they can run. Equal ones are released once, and so agree. */
export class Stages {
  readonly constants = new Constants();
  readonly list: { readonly stage: Stage; readonly measure: Measure; readonly places: readonly CellPlace[] }[] = [];
  private readonly byText = new Map<string, number>();
  private readonly placed = new Map<Measure, Placed>();

  constructor(
    private readonly types: Types,
    private readonly mode: PrivacyMode,
    private readonly opaque = false,
  ) {}

  /** How a statement with these placeholders reads one column of a measure. */
  column(measure: Measure, column: Column, placeholders: Placeholders): ArrayColumn {
    const { types } = this;
    const { stage, places } = this.place(measure);
    const key = measure.keys.findIndex((each) => each.column === column);
    if (key >= 0) {
      const { type, unpack } = carrierOf(column.type, types);
      // A respelled key may not fit its modifier: `interval month` would make 30 days into none.
      const typed = hasOneSpelling(column) ? column : plain(column.type);
      const array = castSql(placeholders.for({ stage, key }), plain(types.of(type.array)));
      if (type !== column.type) placeholders.keyTrials.add(`SELECT count(${unpack('k')}) FROM unnest(${array}) k`);
      return {
        array,
        value: (element) =>
          typedValue(
            withCollation(castSql(unpack(element), typed), column.type, column.collation, types.catalog),
            typed,
          ),
      };
    }
    const position = measure.outputs.findIndex((output) => output.column === column);
    const { cell, ...traits } = nth(places, position);
    const array = `${placeholders.for({ stage, cell, part: nth(measure.outputs, position).part })}::pg_catalog._float8`;
    return { array, value: (element) => fromNumber(element, column.type, traits) };
  }

  private place(measure: Measure): Placed {
    const known = this.placed.get(measure);
    if (known) return known;
    const { stage, places } = this.print(measure);
    const text = JSON.stringify(stage);
    if (!this.byText.has(text)) this.byText.set(text, this.list.push({ stage, measure, places }) - 1);
    const aggregates = this.list.reduce((count, each) => count + each.stage.measurement.aggregates.length, 0);
    if (
      this.list.length > MAX_STAGES ||
      stage.measurement.aggregates.length > MAX_AGGREGATES ||
      aggregates > 4 * MAX_AGGREGATES
    ) {
      throw new Refusal('this query asks for too many aggregates of private rows', {
        sqlstate: SqlState.statementTooComplex,
        detail: `The limits are ${MAX_AGGREGATES} in one SELECT, and ${4 * MAX_AGGREGATES} in ${MAX_STAGES} groupings in all.`,
        hint: 'Use GROUP BY in place of many filtered aggregates, or split the query.',
      });
    }
    const placed = { stage: this.byText.get(text) as number, places };
    this.placed.set(measure, placed);
    return placed;
  }

  private print(measure: Measure): { stage: Stage; places: readonly CellPlace[] } {
    const { types, constants } = this;
    const placeholders = new Placeholders();
    const dialect = guardedDialect({
      types,
      constants,
      parameter: (constant, type) => placeholders.for({ constant, type: type.oid }),
      released: (inner, column) => this.column(inner, column, placeholders),
    });
    const passFraction: PassFraction = (expr) => {
      constants.requireThat(expr, 'COALESCE(? BETWEEN 0 AND 1, false)', 'a percentile must be between 0 and 1');
      return placeholders.positionOf({ constant: constants.value(expr), type: expr.type.oid });
    };
    try {
      const { places, ...printed } = printStage(measure, {
        dialect,
        mode: this.mode,
        opaque: this.opaque,
        types,
        passFraction,
        secret: () => `${placeholders.for({ secret: true })}::pg_catalog.int8`,
      });
      const { bindings, keyTrials } = placeholders;
      return { stage: { ...printed, bindings, keyTrials: keyTrials.size > 0 ? [...keyTrials] : undefined }, places };
    } catch (error) {
      // The query did not ask for `wanted` to be tested beside private rows, so it is no reason to refuse.
      if (error instanceof Refusal && measure.wanted) return this.print({ ...measure, wanted: undefined });
      throw error;
    }
  }
}
