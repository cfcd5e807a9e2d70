import { Copies } from './copies.js';
import type { Dialect } from './dialect.js';
import { castSql, spell } from './spell.js';
import { typedValue } from './value.js';

/** SQL for the client's own connection, where expressions mean, and may fail, exactly as written. */
export function clientDialect(released: Dialect['released']): Dialect {
  return {
    qualifiesOperators: true,
    isGuarded: false,
    patterns: new Set(),
    copies: { args: new Copies(), keys: new Copies() },
    breaksTiesIn: () => false,
    withoutTies: () => undefined,
    tieBreakers: () => [],
    sortKey: (_key, { sql }) => sql,
    releasedKey: (_key, value) => value,
    representative: (_expr, value) => value,
    defined: ({ expr }) => expr,
    whole: (expr) => (expr.kind === 'parameter' ? typedValue(castSql(`$${expr.number}`, expr), expr) : undefined),
    operation: (expr, args) =>
      typedValue(
        spell(
          expr,
          args.map(({ sql }) => sql),
          true,
        ),
        expr,
      ),
    subquery: (expr, _select, _outputs, plain) => typedValue(plain, expr),
    aggregate: (call, values, spellCall) =>
      typedValue(spellCall(values.map(({ sql }) => sql)), { type: call.type, typmod: -1 }),
    offset: (_expr, { sql }) => sql,
    windowOrder: (_window, _key, { sql }) => sql,
    functionRows: () => undefined,
    scan({ relation }) {
      if (relation.exposure.kind !== 'public')
        throw new Error(`private table ${relation.name} was left outside a measure`);
    },
    released,
  };
}
