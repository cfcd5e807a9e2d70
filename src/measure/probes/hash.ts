import { BUCKETS } from '../../mechanisms/pac/masks.js';
import { TypeOid, type Oid } from '../../sql/values.js';
import { named, type Probe } from './probe.js';

const BIT = 1560;
const VARBIT = 1562;
const TSVECTOR = 3614;
const TSQUERY = 3615;

/** Strings, built-in types that have no hash function, and times, of which some pairs hash alike under every seed. */
const HASHED_AS_TEXT: ReadonlySet<Oid> = new Set([
  ...[TypeOid.text, TypeOid.varchar, TypeOid.bpchar, TypeOid.name],
  ...[TypeOid.timestamp, TypeOid.timestamptz, TypeOid.time, TypeOid.timetz],
  ...[TypeOid.money, BIT, VARBIT, TSVECTOR, TSQUERY],
]);

/** A seeded int8 hash, NULL for NULL. Integers of any width hash alike, and so do strings of any type. */
function hashOf(column: string, type: Oid, seed: string): string {
  if (type === TypeOid.int2 || type === TypeOid.int4) return `hashint8extended(${column}, ${seed})`;
  // Postgres XORs the two halves before seeding, so the upper one goes in the seed too. It adds 0 in int4's range.
  if (type === TypeOid.int8) return `hashint8extended(${column}, ${seed} # (((${column} >> 31) + 1) >> 1))`;
  if (HASHED_AS_TEXT.has(type)) return `hashtextextended(${column}::text, ${seed})`;
  // Its own hash leaves out the sign.
  if (type === TypeOid.numeric) return `hashtextextended(trim_scale(${column})::text, ${seed})`;
  // Hashed again, because some types mix part of their value in after the seed.
  return `CASE WHEN num_nulls(${column}) = 0 THEN hashint8extended(hash_record_extended(ROW(${column}), ${seed}), ${seed}) END`;
}

/** A NULL column adds nothing, so a unit hashes alike with and without columns that only stand in for a missing key. */
export function hashOfAll(
  columns: readonly string[],
  types: readonly { readonly type: Oid; readonly nullable: boolean }[],
  seed: string,
): string {
  const hashes = types.map(({ type, nullable }, index) => {
    const hash = hashOf(columns[index]!, type, index === 0 ? seed : `hashint4extended(${index}, ${seed})`);
    return nullable ? `coalesce(${hash}, 0)` : hash;
  });
  return `(${hashes.join(' # ')})`;
}

/** By default, of the unit's columns as `perUnit` names them. */
export function unitHash({ measurement: { unit }, keySql }: Probe, columns = named('u', unit.columns.length)): string {
  return hashOfAll(columns, unit.columns, keySql);
}

/** `pu_hash`: which of the masks a unit has. */
export function bucketSql(probe: Probe): string {
  if (!probe.hasWorlds) return '0';
  const combined = unitHash(probe);
  // The XORs of the keys (1, 1), (1, 2) and (2, 1) would give away that of (2, 2).
  const hash = probe.measurement.unit.columns.length > 1 ? `hashint8extended(${combined}, ${probe.keySql})` : combined;
  return `((${hash} & 9223372036854775807) % ${BUCKETS})::int4`;
}
