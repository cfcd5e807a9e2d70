import type { Relation } from '../catalog/model.js';
import { bind } from '../rewriter/bind/binder.js';
import { unsupported } from '../rewriter/bind/scope.js';
import { Constants } from '../rewriter/guard/constants.js';
import { guardedDialect } from '../rewriter/guard/dialect.js';
import { EVERYWHERE, inlined } from '../rewriter/inline.js';
import { nth, ref } from '../rewriter/plan/build.js';
import { prune } from '../rewriter/plan/prune.js';
import { operatorsOf } from '../rewriter/plan/traverse.js';
import { numbered } from '../rewriter/print/block.js';
import { Printer } from '../rewriter/print/printer.js';
import { locate } from '../rewriter/privacy/locate.js';
import { soleStrand } from '../rewriter/privacy/pass.js';
import { privatize } from '../rewriter/privacy/privatize.js';
import { unitColumnsOf, unitIdentityOf } from '../rewriter/stages/unit-identity.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Oid } from '../sql/values.js';
import type { QueryRequest } from './model.js';
import { bindRequestOf } from './vetting.js';

export interface UnitRows {
  /** Takes no parameters. */
  readonly sql: string;
  readonly unitColumns: readonly string[];
  readonly oneRowEach: boolean;
  readonly unitTable: Relation;
  /** Those that the SELECT names, with private views written out. */
  readonly tables: readonly Oid[];
  readonly columns: readonly {
    readonly name: string;
    readonly column: string;
    readonly type: Oid;
    readonly typmod: number;
    /** The protected column whose values it shows, if any. */
    readonly shows?: string;
  }[];
}

/** An admin's per-unit SELECT, with each row's unit added, for the service connection. */
export function unitRows(request: Omit<QueryRequest, 'parameterTypes'>): UnitRows {
  const { query, binder } = bind(bindRequestOf({ ...request, parameterTypes: [] }));
  const checked = privatize(prune(query).plan, binder, { exact: false, needsUnits: true });
  if (!soleStrand(checked.own)) {
    throw new Refusal('the source has no private rows', {
      sqlstate: SqlState.wrongObjectType,
      hint: 'Name a private table, or a view whose every row belongs to one unit.',
    });
  }
  if (checked.zeros[0]) throw checked.zeros[0].otherwise;
  const located = locate(checked.plan, checked.own, binder);
  const unit = checked.pooled ? { ...located.unit, stray: undefined } : located.unit;
  const unitFields = unitColumnsOf(unit).map((column) => ({ name: column.name, column }));
  const { plan, fields } = inlined(
    { plan: located.plan, fields: [...query.fields, ...unitFields] },
    EVERYWHERE,
    binder,
    () => undefined,
  );

  const constants = new Constants();
  const dialect = guardedDialect({
    types: binder.types,
    constants,
    parameter: (constant) => `(${nth(constants.list, constant).sql})`,
    released() {
      throw unsupported('a source that itself aggregates across units', 'Use a table, or a view of per-unit rows.');
    },
  });
  const exprs = fields.map(({ column }) => ref(column));
  const sql = new Printer(dialect).select(plan, exprs, (row) => numbered(exprs.map((expr) => row.value(expr))));
  return {
    sql,
    unitColumns: unitFields.map((_, index) => `c${query.fields.length + index + 1}`),
    oneRowEach: unitIdentityOf(plan, unit, []).oneRowEach,
    unitTable: unit.table,
    tables: operatorsOf(query.plan).flatMap((each) => (each.kind === 'scan' ? each.relation.oid : [])),
    columns: query.fields.map(({ name, column }, index) => ({
      name,
      column: `c${index + 1}`,
      type: column.type.oid,
      typmod: column.typmod,
      shows: column.shows,
    })),
  };
}
