import type { Type } from '../../catalog/model.js';
import { quoteQualified } from '../../sql/quote.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import {
  C_COLLATION,
  collationOf,
  DEFAULT_COLLATION,
  explicitCollation,
  isCollatable,
  isRow,
  mergeCollations,
  MIXED_COLLATION,
  naturalCollation,
  nth,
  plain,
  ref,
} from '../plan/build.js';
import { hasAtMostOneRow } from '../plan/join-block.js';
import type { Expr, ExprOf } from '../plan/nodes.js';
import { isConstant, partsOf } from '../plan/traverse.js';
import { isBuiltIn, isInteger, isNumber, isText, isType, type Types } from '../plan/types.js';
import { Copies } from '../print/copies.js';
import type { Dialect, SpellCall } from '../print/dialect.js';
import { castSql, collateSql, retypedSql, spell, withCollation } from '../print/spell.js';
import { integerLimit, typedValue, type Value } from '../print/value.js';
import { guardAggregate } from './aggregates.js';
import { checkCastToText } from './casts.js';
import { type Constants, evaluated, isPassedIn, maxBytesOf } from './constants.js';
import { isComparable } from './containers.js';
import { MAX_TEXT } from './limits.js';
import { bounded } from './numbers.js';
import { checkCollations, guardOperation } from './operations.js';
import { checkSortKey, tieBreakers } from './ordering.js';
import { patternsIn } from './patterns.js';
import { checkBlanked } from './foreign.js';
import { checkScan, readCheck } from './scans.js';
import { isMeasuredInBytes, sized } from './sizes.js';
import { canonical } from './spelling.js';
import { boundedTime } from './times.js';
import { cannotGuard } from './tools.js';
import { picksAmongTies, withoutTies } from './windows.js';

/** The most rows that a function with constant arguments may yield in FROM. */
const MAX_SERIES = 100_000;

const MONEY_TRIAL = '(0::pg_catalog.money IS NULL)';

export interface GuardContext {
  readonly types: Types;
  readonly constants: Constants;
  /** The placeholder through which the statement receives a constant. */
  readonly parameter: (constant: number, type: Type) => string;
  readonly released: Dialect['released'];
}

/** SQL for the service connection: it reads private rows, so nothing in it may fail. */
export function guardedDialect({ types, constants, parameter, released }: GuardContext): Dialect {
  const patterns = new Set<string>();
  const copies: Dialect['copies'] = { args: new Copies(), keys: new Copies() };
  const asKey = (key: Expr, value: Value, spellKey: (value: Value) => Value): Value =>
    copies.keys.counting(key, [value], (standIns) => spellKey(nth(standIns, 0)));
  /** A parameter has only its type's collation. It gets the constant's, and by COLLATE only if the constant did. */
  const passedIn = (expr: Expr): string => {
    const sql = retypedSql(parameter(constants.value(expr), expr.type), expr);
    const explicit = explicitCollation(expr);
    if (explicit) return collateSql(sql, explicit, types.catalog);
    const collation = collationOf(expr) || DEFAULT_COLLATION;
    if (!isCollatable(expr.type) || collation === naturalCollation(expr.type)) return sql;
    if (collation !== C_COLLATION) return collateSql(sql, collation, types.catalog);
    // Without COLLATE, "C" can come only from a name.
    const noName = castSql('NULL', plain(types.named(expr.type.element !== 0 ? '_name' : 'name')));
    return `COALESCE(${sql}, ${castSql(noName, expr)})`;
  };
  return {
    qualifiesOperators: false,
    isGuarded: true,
    patterns,
    copies,
    breaksTiesIn: picksAmongTies,
    withoutTies,
    tieBreakers,
    sortKey(key, value) {
      checkSortKey(key, types);
      return value.sql;
    },
    releasedKey: (key, value) => asKey(key, value, (each) => sized(each, key.type)),
    representative(expr, value) {
      checkCollations(expr, [expr], types);
      return isRow(expr) ? value : asKey(expr, value, (each) => canonical(each, expr, types));
    },
    released,
    operation: (expr, args) =>
      copies.args.counting(expr, args, (standIns) => {
        const value = guardOperation(expr, standIns, constants, types);
        const collations = new Set(expr.args.map((arg) => mergeCollations([collationOf(arg)])));
        for (const pattern of patternsIn(value.sql))
          for (const collation of collations) patterns.add(`${pattern} ${collation}`);
        return withSoundMax(value);
      }),
    aggregate(call, values, spellCall) {
      checkCollations(call, [...call.args, ...call.order.map(({ expr }) => expr)], types);
      // An empty value beside each spelling of the call counts the copies of its FILTER, ORDER BY and OVER.
      return copies.args.counting(call, [...values, { sql: '', max: 0, finite: true }], (standIns) => {
        const clauses = nth(standIns, values.length).sql;
        const spellCounted = (...args: Parameters<SpellCall>): string => spellCall(...args) + clauses;
        const spellAs = Object.assign(spellCounted, { isWindow: spellCall.isWindow });
        return withSoundMax(guardAggregate(call, standIns.slice(0, -1), spellAs, constants, types));
      });
    },

    defined({ column, expr }) {
      const oid = column.collation || DEFAULT_COLLATION;
      const named = types.catalog.collations.get(oid);
      if (!named || oid === (collationOf(expr) || DEFAULT_COLLATION)) return expr;
      return { kind: 'collate', collation: { ...named, oid }, type: expr.type, typmod: expr.typmod, args: [expr] };
    },

    whole(expr) {
      checkCastToText(expr, types);
      // Postgres looks for a collation's locale only when a row needs it, and the host may lack it.
      for (const part of isPassedIn(expr) ? partsOf(expr) : [expr])
        if (part.kind === 'collate' && !/^(C|POSIX|default)$/.test(part.collation.name))
          constants.add({ sql: `(pg_catalog.lower('a' COLLATE ${quoteQualified(part.collation)}) IS NULL)` });
      // So it does for the symbols of `lc_monetary`, which the database's encoding may lack.
      if (isType(types.elementOf(expr.type) ?? expr.type, 'money')) constants.add({ sql: MONEY_TRIAL });
      if (expr.kind === 'column' && expr.column.collation === MIXED_COLLATION) checkCollations(expr, [expr], types);
      if (!isPassedIn(expr)) return undefined;
      const inline = expr.kind === 'literal' ? inlineLiteral(expr) : undefined;
      if (inline) return inline;
      checkCollations(expr, [expr], types);
      const value = typedValue(passedIn(expr), expr);
      return isMeasuredInBytes(expr.type) ? { ...value, max: Math.min(value.max, maxBytesOf(expr.type)) } : value;
    },

    subquery(expr, select, outputs, asWritten) {
      const operands = [...expr.args, ...expr.outputs.map((column) => ref(column))];
      const operator = expr.comparison?.operator;
      if (operator) checkCollations(expr, operands, types);
      if (
        operator &&
        !(
          isBuiltIn(operator) &&
          /^(=|<>|[<>]=?)$/.test(operator.name) &&
          operands.every(({ type }) => isComparable(type, types))
        )
      ) {
        throw cannotGuard(`operator ${operator.name} with a subquery`, expr.location, 'Use EXISTS.');
      }
      if (expr.test === 'array') throw cannotGuard('ARRAY(SELECT ...)', expr.location, 'Use IN or EXISTS.');
      if (expr.test !== 'scalar') return typedValue(asWritten, expr);
      // A second row would be an error.
      const counted = `SELECT c1, count(*) OVER () AS found FROM (SELECT c1 FROM (${select}) every_row LIMIT 2) two_rows`;
      return {
        ...nth(outputs, 0),
        sql: hasAtMostOneRow(expr.plan) ? asWritten : `(SELECT c1 FROM (${counted}) counted WHERE found = 1)`,
      };
    },

    offset(expr, value) {
      const isSpan = isType(expr.type, 'interval');
      if (expr.kind !== 'literal' || !/^\d{1,15}$/.test(expr.text ?? '') || isSpan) {
        const size = isSpan ? boundedTime({ ...value, sql: '?' }, expr.type).sql : '?';
        // Beside a time of day, Postgres looks at the sign of the hours alone.
        const forward = isSpan ? ` AND ? >= date_trunc('day', ?)` : '';
        const condition = `COALESCE(${size} BETWEEN '0' AND '${isSpan ? '900 years' : 2e9}'${forward}, false)`;
        constants.requireThat(expr, condition, 'a limit or an offset must not be negative, NULL or huge');
      }
      return value.sql;
    },

    windowOrder({ frame }, key, value) {
      checkSortKey(key, types);
      if (frame?.mode !== 'RANGE' || !(frame.start.offset ?? frame.end.offset) || isInteger(key.type)) return value.sql;
      return asKey(key, value, (each) => (isNumber(key.type) ? bounded(each, key.type) : boundedTime(each, key.type)))
        .sql;
    },

    functionRows({ calls, columns, ordinality }) {
      if (!calls.some(isConstant)) return undefined;
      return calls.map((call, index) => {
        const arrayType = types.arrayOf(call.type);
        if (!isConstant(call) || !arrayType || columns.length !== calls.length + Number(ordinality)) {
          throw cannotGuard('this function in FROM', call.location, 'Use generate_series, unnest or VALUES.');
        }
        const rows = `SELECT ${constants.sqlOf(call)} LIMIT ${MAX_SERIES + 1}`;
        const otherwise = new Refusal(`a function beside private rows may yield at most ${MAX_SERIES} rows`, {
          sqlstate: SqlState.programLimitExceeded,
          hint: 'Narrow its range, or join it to the aggregated result.',
          location: call.location,
        });
        const position = constants.value(call, { sql: `ARRAY(${rows})`, type: arrayType });
        constants.add({ sql: `(pg_catalog.cardinality(${evaluated(position)}) <= ${MAX_SERIES})`, otherwise });
        const column = nth(columns, index);
        checkCollations(call, [ref(column)], types);
        return withCollation(
          castSql(parameter(position, arrayType), plain(arrayType)),
          arrayType,
          column.collation,
          types.catalog,
        );
      });
    },

    scan(scan, columns, isBlanked) {
      checkScan(scan, columns, types.catalog);
      if (isBlanked) checkBlanked(scan, columns, types.catalog);
      if (scan.relation.exposure.kind === 'public' && !scan.authorized)
        constants.add({ sql: readCheck(scan.relation, columns) });
    },
  };
}

/** Zero times infinity is NaN, which no limit would stop. */
const withSoundMax = (value: Value): Value => (Number.isNaN(value.max) ? { ...value, max: Infinity } : value);

/** Text, booleans and plain numbers cannot be misread or rejected, and in the SQL they tell us their size. */
function inlineLiteral(literal: ExprOf<'literal'>): Value | undefined {
  const { text, type } = literal;
  const sql = spell(literal, []);
  if (text === null) return { sql, max: 0, scale: 0, finite: true };
  if (literal.typmod !== -1) return undefined;
  if (isText(type)) return text.length > MAX_TEXT ? undefined : { sql, max: Buffer.byteLength(text), finite: true };
  if (isType(type, 'bool')) return text === 'true' || text === 'false' ? typedValue(sql, literal) : undefined;
  const [digits, decimals = ''] = (isNumber(type) && /^-?\d{1,30}(?:\.(\d{1,30}))?$/.exec(text)) || [];
  // A float4 may be rounded up.
  const max = Math.abs(Number(digits)) * (isType(type, 'float4') ? 1.001 : 1);
  const fits = isInteger(type) ? decimals === '' && max < integerLimit(literal) : digits !== undefined;
  return fits ? { sql, max, scale: decimals.length, finite: true } : undefined;
}
