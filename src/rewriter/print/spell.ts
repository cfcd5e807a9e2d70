import type { Catalog, Type } from '../../catalog/model.js';
import { quoteLiteral, quoteName, quoteQualified } from '../../sql/quote.js';
import type { Oid } from '../../sql/values.js';
import { DEFAULT_COLLATION, naturalCollation, nth, plain } from '../plan/build.js';
import type { Call, Expr, ExprOf, Typed } from '../plan/nodes.js';
import { isBuiltIn, isType } from '../plan/types.js';
import { typeSql } from '../plan/typmod.js';

/** Expressions that are spelled from their arguments alone. */
export type Operation = ExprOf<'literal' | 'call' | 'cast' | 'collate' | 'form' | 'template'>;

export const castSql = (sql: string, typed: Typed): string => `${sql}::${typeSql(typed)}`;

/** For a value that has the modifier already. Rounding an interval a second time can overflow. */
export function retypedSql(sql: string, typed: Typed): string {
  return castSql(sql, isType(typed.type, 'interval', '_interval') ? plain(typed.type) : typed);
}

export function collateSql(sql: string, oid: Oid, { collations }: Catalog): string {
  const collation = collations.get(oid);
  if (!collation) throw new Error(`collation ${oid} is not in the catalog`);
  return `(${sql} COLLATE ${quoteQualified(collation)})`;
}

/** A value that is passed in has only its type's collation. Guards rely on the plan's, so it is given that. */
export function withCollation(sql: string, type: Type, oid: Oid, { collations }: Catalog): string {
  const wanted = oid || DEFAULT_COLLATION;
  const collation = wanted === naturalCollation(type) ? undefined : collations.get(wanted);
  return collation ? `(${sql} COLLATE ${quoteQualified(collation)})` : sql;
}

export function routineSql(routine: { readonly schema: string; readonly name: string }): string {
  return isBuiltIn(routine) && /^[a-z_0-9]+$/.test(routine.name)
    ? `pg_catalog.${routine.name}`
    : quoteQualified(routine);
}

export function operatorSql({ operator }: Call, qualify: boolean): string {
  const { schema = '', name = '' } = operator ?? {};
  return qualify || !isBuiltIn({ schema }) ? `OPERATOR(${quoteName(schema)}.${name})` : name;
}

/**
 * The result needs no parentheses around it. `qualify` is for a connection whose search path we do not control.
 */
export function spell(expr: Operation, args: readonly string[], qualify = false): string {
  switch (expr.kind) {
    case 'literal':
      return castSql(expr.text === null ? 'NULL' : quoteLiteral(expr.text).trimStart(), expr);
    case 'cast':
      return castSql(nth(args, 0), expr);
    case 'collate':
      return `(${nth(args, 0)} COLLATE ${quoteQualified(expr.collation)})`;
    case 'template':
      return expr.parts.map((part, index) => part + (args[index] ?? '')).join('');
    case 'form':
      return spellForm(expr, args);
    case 'call': {
      if (!expr.operator) {
        const named = args.map((arg, index) =>
          expr.names?.[index] ? `${quoteName(expr.names[index])} => ${arg}` : arg,
        );
        return `${routineSql(expr.routine)}(${named.join(', ')})`;
      }
      const { quantifier } = expr.operator;
      const last = nth(args, args.length - 1);
      return `(${[...args.slice(0, -1), operatorSql(expr, qualify), quantifier ? `${quantifier} (${last})` : last].join(' ')})`;
    }
  }
}

function spellForm(expr: Extract<Expr, { kind: 'form' }>, args: readonly string[]): string {
  const [first, ...rest] = args;
  const keyword = expr.form.toUpperCase();
  switch (expr.form) {
    case 'and':
    case 'or':
    case 'is distinct from':
      return `(${args.join(` ${keyword} `)})`;
    case 'not':
      return `(NOT ${first})`;
    case 'coalesce':
    case 'greatest':
    case 'least':
    case 'nullif':
    case 'row':
      return `${keyword}(${args.join(', ')})`;
    case 'array':
      return castSql(`ARRAY[${args.join(', ')}]`, expr);
    case 'case': {
      const branches = args.slice(0, -1).map((arg, index) => `${index % 2 === 0 ? 'WHEN' : 'THEN'} ${arg}`);
      return `CASE ${branches.join(' ')} ELSE ${args.at(-1)} END`;
    }
    case 'subscript':
      return `((${first})[${rest.join('][')}])`;
    case 'slice':
      return `((${first})[${rest.join(':')}])`;
    default:
      return `(${first} ${keyword})`;
  }
}
