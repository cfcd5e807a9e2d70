import type { Link, Relation } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { nth, shownBy } from '../plan/build.js';
import type { Definition, Join, Plan } from '../plan/nodes.js';
import { type Ownership, policyOf, type Strand } from './ownership.js';

const sqlstate = SqlState.insufficientPrivilege;

const tableOf = (strand: Strand): string => `"${strand.scan.relation.name}"`;
const ownerOf = (strand: Strand): string => policyOf(strand.scan.relation).owner.columns.join(', ');

export function individualRows(own: Ownership): Refusal {
  const strand = nth(own.strands, 0);
  const { groupedBy } = own;
  if (groupedBy) {
    const name = groupedBy.kind === 'column' ? groupedBy.column.name : shownBy(groupedBy);
    return new Refusal(`cannot return one row for each "${name}"`, {
      sqlstate,
      detail: `Each of those groups describes one individual in "${strand.unitTable.name}".`,
      hint: 'Group by something that many individuals share, or aggregate these rows again in an outer query.',
      location: groupedBy.location,
    });
  }
  return new Refusal(`cannot return rows of private table ${tableOf(strand)}`, {
    sqlstate,
    detail: 'Its rows describe individuals, so only aggregates of them are released.',
    hint: 'Use count, sum, avg, min or max, with GROUP BY for a breakdown.',
    location: strand.scan.location,
  });
}

export class ProtectedKey extends Refusal {
  constructor({ column, expr }: Definition) {
    super(`cannot group by protected column "${column.shows}"`, {
      sqlstate,
      detail: 'Keys, links and PROTECTED columns identify or describe individuals, so their values are never released.',
      hint: 'Use it in WHERE or inside an aggregate. For bands of it, use count(*) FILTER (WHERE ...), or group by another column.',
      location: expr.location,
    });
  }
}

export function unrelatedUnits(first: Strand, second: Strand): Refusal {
  const sameUnit = first.unitTable === second.unitTable;
  return new Refusal(
    `cannot combine rows of ${tableOf(first)} and ${tableOf(second)} that may belong to different individuals`,
    {
      sqlstate,
      detail: sameUnit
        ? 'Private tables can be joined only on equal, unchanged key and link columns.'
        : `One belongs to units of "${first.unitTable.name}" and the other to units of "${second.unitTable.name}".`,
      hint: 'Join along a privacy link (see SHOW PRIVACY), or aggregate each side first and join the results.',
      location: second.scan.location,
    },
  );
}

export function sharedRows(strand: Strand, parent: Relation, { references }: Link): Refusal {
  return new Refusal(
    `rows of ${tableOf(strand)} can be read only through the rows of "${parent.name}" that point at them`,
    {
      sqlstate,
      detail: 'Several individuals may share one, so by itself it belongs to none.',
      hint: `Join it to ${parent.name} on ${references.join(', ')}.`,
      location: strand.scan.location,
    },
  );
}

export function acrossUnits(operation: string, strand: Strand, hint: string, location?: number): Refusal {
  return new Refusal(`${operation} would let one individual's rows in ${tableOf(strand)} affect other rows`, {
    sqlstate,
    detail: 'Until they are aggregated, private rows may meet only rows of the same individual, and public ones.',
    hint: hint.replace('%', ownerOf(strand)),
    location: location ?? strand.scan.location,
  });
}

/** Thrown for an operator whose rows an aggregate above it may yet be able to take a part at a time. */
export class Separable extends Refusal {
  constructor(
    { message, fields }: Pick<Refusal, 'message' | 'fields'>,
    readonly whole: Plan,
    readonly parts: readonly Plan[],
  ) {
    super(message, fields);
  }
}

/** Thrown for a shared row, left joined to the rows that point at it. */
export class SharedRowsKept extends Refusal {
  constructor(
    { message, fields }: Refusal,
    readonly join: Join,
  ) {
    super(message, fields);
  }
}

/** Thrown for `public LEFT JOIN private`, whose parts are the matched rows and the others. */
export class PublicRowsKept extends Separable {
  constructor(
    readonly join: Join,
    strand: Strand,
    parts: readonly Plan[],
  ) {
    const refusal = new Refusal(`this outer join would show which public rows have a match in ${tableOf(strand)}`, {
      sqlstate,
      detail: "Whether a public row is kept unmatched can depend on one individual's rows.",
      hint: 'Apply count, sum, avg, min or max directly to the join. Or aggregate the private side in a subquery, and join to that.',
      location: join.location,
    });
    super(refusal, join, parts);
  }
}
