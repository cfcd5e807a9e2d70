/**
 * Transaction ids count writes to private tables. Tools ask for them to learn what has changed since they last looked,
 * so they are told that there is no current id, as on a standby, and that every catalog row is frozen.
 */
import type { Node } from '@pgsql/types';
import type { Catalog } from '../catalog/model.js';
import { nameParts } from '../sql/walk.js';
import { skipName, tokenIndex } from './extents.js';
import { isBuiltIn, words, type Mask } from './model.js';
import type { References } from './references.js';
import type { Read } from './relations.js';
import { partsOf } from './types.js';

export const FROZEN = "'2'::pg_catalog.xid";

const ID_TYPES = /^xid8?$/;
const XID_COLUMNS = words('xmin transactionid backend_xid backend_xmin relfrozenxid datfrozenxid');

/** Whether it is evidently a transaction id. The gate infers no types. */
export function isTransactionId(argument: Node | undefined): boolean {
  if (argument && 'TypeCast' in argument) return nameParts(argument.TypeCast.typeName?.names).at(-1) === 'xid';
  return (
    argument !== undefined && 'ColumnRef' in argument && XID_COLUMNS.has(nameParts(argument.ColumnRef.fields).at(-1)!)
  );
}

/** For stored SQL, where no mask can keep `age` from a transaction id. */
export function mayAgeTransactionId({ calls, types }: References, reads: readonly Read[], catalog: Catalog): boolean {
  const holdsId = (oid: number): boolean => partsOf(oid, catalog).some(({ name }) => ID_TYPES.test(name));
  return (
    calls.some(({ funcname, args = [] }) => nameParts(funcname).at(-1) === 'age' && args.length === 1) &&
    (types.some(({ names }) => ID_TYPES.test(nameParts(names).at(-1)!)) ||
      reads.some(({ relations }) => relations.some(({ columns }) => columns.some(({ type }) => holdsId(type)))))
  );
}

/** In a statement that reads only system catalogs and names nothing else `xmin`: its references to that column. */
export function catalogVersions(
  { columns, sources, aliases }: References,
  reads: readonly Read[],
): References['columns'] {
  const names = [...aliases, ...sources.flatMap(({ name, columns }) => [name, ...columns])];
  const onlyCatalogs = reads.length > 0 && reads.every(({ relations }) => relations.every(isBuiltIn));
  if (!onlyCatalogs || names.includes('xmin')) return [];
  return columns.filter(({ fields = [] }) => fields.length <= 2 && nameParts(fields).at(-1) === 'xmin');
}

export function freezeColumn({ fields = [], location: start = 0 }: References['columns'][number]): Mask {
  return {
    hides: 'xmin',
    edits(tokens) {
      const after = skipName(tokens, tokenIndex(tokens, start), fields.length);
      return [{ start, end: tokens[after - 1]!.end, text: `(SELECT ${FROZEN} AS xmin)` }];
    },
  };
}
