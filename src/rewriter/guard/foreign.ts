/**
 * A foreign scan starts only when some row needs it. Whatever its server could object to must therefore come out as the
 * statement is planned, and what it sends back must be fit to read.
 */
import type { Catalog, Relation } from '../../catalog/model.js';
import { groupBy, reach } from '../../catalog/rows.js';
import { quoteName } from '../../sql/quote.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type { Oid } from '../../sql/values.js';
import type { Column, Scan } from '../plan/nodes.js';
import { memoized } from '../plan/traverse.js';

const foreignPartsByTable = memoized(({ relations }: Catalog): ReadonlyMap<Oid, { part: Relation }[]> => {
  const pairs = [...relations.values()]
    .filter(({ kind }) => kind === 'foreign')
    .flatMap((part) =>
      [...reach([part.oid], (oid) => relations.get(oid)?.parents ?? [])].map((whole) => ({ whole, part })),
    );
  return groupBy(pairs, ({ whole }) => whole);
});

/** The table itself if it is foreign, and its foreign partitions and children. */
export const foreignParts = ({ oid }: Relation, catalog: Catalog): Relation[] =>
  (foreignPartsByTable(catalog).get(oid) ?? []).map(({ part }) => part);

/** Of a private table. A file is sent no SQL. */
export function checkForeignParts({ relation, location }: Scan, catalog: Catalog): void {
  for (const { display, remote } of foreignParts(relation, catalog)) {
    const isPostgres = remote?.handler === 'postgres_fdw_handler';
    if (isPostgres ? remote.plansAhead : remote?.handler === 'file_fdw_handler') continue;
    throw new Refusal(`cannot measure the foreign table ${display}`, {
      sqlstate: SqlState.featureNotSupported,
      detail: 'Its server could reject a statement only once a private row had asked for it.',
      hint: isPostgres
        ? `Ask the DBA to set use_remote_estimate 'on' for the server ${quoteName(remote.server)}, and not off for the table.`
        : 'Only postgres_fdw and file_fdw can hold private rows. The DBA can copy them to a local table.',
      location,
    });
  }
}

/** For the columns that an outer join can make NULL. If a server does that join, its NULLs are read as the domain's. */
export function checkBlanked({ relation, location }: Scan, columns: readonly Column[], catalog: Catalog): void {
  const domain = relation.columns.find(
    ({ name, type }) => catalog.types.get(type)?.kind === 'd' && columns.some((column) => column.name === name),
  );
  if (!domain || foreignParts(relation, catalog).length === 0) return;
  throw new Refusal(`cannot read column "${domain.name}" of ${relation.display} through an outer join`, {
    sqlstate: SqlState.featureNotSupported,
    detail: 'It is a domain in a foreign table, and could reject the NULL of a private row that has no match.',
    hint: "Use an inner join or a subquery. Or ask the DBA to declare the column with the domain's base type.",
    location,
  });
}
