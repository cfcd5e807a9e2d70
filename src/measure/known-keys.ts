/** Keys that can be listed from public facts. A few of those need no delta, and pass a lower threshold. */
import { FIRST_USER_OID } from '../catalog/fingerprint.js';
import { BATCH } from '../mechanisms/pipeline/sketch.js';
import { allRows, TypeOid, type Field } from '../sql/values.js';
import type { GroupKey } from './model.js';
import type { Prober } from './prober.js';
import { positions, sourceColumn } from './probes/probe.js';

/** So many rows of a large table usually show already that it has too many keys. */
const GLANCE = 4096;
const BOOLEANS: readonly Field[] = [Buffer.of(0), Buffer.of(1), null];

/** In order, for a boolean or an enum. */
async function valuesOf({ type }: GroupKey, { publicRunner }: Prober): Promise<readonly Field[]> {
  if (type.oid === TypeOid.bool) return BOOLEANS;
  const sql = `SELECT enumlabel::text FROM pg_enum WHERE enumtypid = ${type.oid} ORDER BY enumsortorder`;
  const labels = (await allRows(publicRunner, { sql, parameters: [] })).flat();
  return labels.length > 0 ? [...labels, null] : [];
}

/** Every key that the measurement can have, if they are known and fit in one batch. */
export async function knownKeys(prober: Prober): Promise<readonly (readonly Field[])[] | undefined> {
  const { keys, publicKeys } = prober.options.measurement;
  let all: readonly (readonly Field[])[] = [[]];
  if (publicKeys !== undefined) {
    const keysIn = (rows: string): string =>
      `(SELECT DISTINCT ${keys.map(sourceColumn).join(', ')} FROM (${rows}) AS source LIMIT ${BATCH + 1}) AS keys`;
    const mayBeFew = `(SELECT count(*) FROM ${keysIn(`SELECT * FROM (${publicKeys}) AS every_key LIMIT ${GLANCE}`)}) <= ${BATCH}`;
    const sql = `SELECT * FROM ${keysIn(publicKeys)} WHERE ${mayBeFew} ORDER BY ${positions(keys.length)}`;
    all = await allRows(prober.runner, { sql, parameters: prober.parameters });
  } else if (keys.every(({ type }) => type.oid === TypeOid.bool || type.oid >= FIRST_USER_OID)) {
    for (const key of keys) {
      const values = await valuesOf(key, prober);
      all = all.flatMap((start) => values.map((value) => [...start, value])).slice(0, BATCH + 1);
    }
  } else return undefined;
  return all.length > 0 && all.length <= BATCH ? all : undefined;
}
