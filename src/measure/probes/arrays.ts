import { arrayParameter, TypeOid, type Oid, type Parameter } from '../../sql/values.js';

const LENGTH_AT = 12;

/** Like `arrayParameter`, without a buffer for each element, which for many groups would hold up the event loop. */
function numberArray(
  type: { readonly oid: Oid; readonly array: Oid },
  width: number,
  values: readonly number[],
  write: (bytes: Buffer, value: number, at: number) => number,
): Parameter {
  const empty = arrayParameter(type, []);
  const bytes = Buffer.allocUnsafe(empty.value!.length + values.length * (4 + width));
  let at = empty.value!.copy(bytes);
  bytes.writeUInt32BE(values.length, LENGTH_AT);
  for (const value of values) at = write(bytes, value, bytes.writeInt32BE(width, at));
  return { ...empty, value: bytes };
}

export function float8Array(values: readonly number[]): Parameter {
  const type = { oid: TypeOid.float8, array: TypeOid.float8Array };
  return numberArray(type, 8, values, (bytes, value, at) => bytes.writeDoubleBE(value, at));
}

/** Each whole number as a bytea of `width` bytes. */
export function byteaArray(values: readonly number[], width: number): Parameter {
  const type = { oid: TypeOid.bytea, array: 1001 };
  return numberArray(type, width, values, (bytes, value, at) => bytes.writeUIntBE(value, at, width));
}
