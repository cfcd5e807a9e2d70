/** One-dimensional arrays in Postgres's binary format. */
import { type Field, type Oid, type Parameter, TypeOid } from './values.js';

interface ArrayType {
  readonly oid: Oid;
  readonly array: Oid;
}

const HEADER_BYTES = 20;
const BYTEA_ARRAY = 1001;

/** Elements are written in place: a buffer for each would hold up the event loop when there are many. */
function arrayOf<Item>(
  type: ArrayType,
  items: readonly (Item | null)[],
  sizeOf: (item: Item) => number,
  write: (bytes: Buffer, item: Item, at: number) => void,
): Parameter {
  const size = items.reduce<number>((sum, item) => sum + 4 + (item === null ? 0 : sizeOf(item)), HEADER_BYTES);
  const value = Buffer.allocUnsafe(size);
  let at = 0;
  for (const word of [1, Number(items.includes(null)), type.oid, items.length, 1]) at = value.writeUInt32BE(word, at);
  for (const item of items) {
    at = value.writeInt32BE(item === null ? -1 : sizeOf(item), at);
    if (item === null) continue;
    write(value, item, at);
    at += sizeOf(item);
  }
  return { type: type.array, format: 'binary', value };
}

export function arrayParameter(type: ArrayType, fields: readonly Field[]): Parameter {
  return arrayOf(
    type,
    fields,
    ({ length }) => length,
    (bytes, field, at) => bytes.set(field, at),
  );
}

/** Undoes `arrayParameter`. */
export function elementsOf({ value }: Parameter): Field[] {
  const fields: Field[] = [];
  for (let at = HEADER_BYTES; value && at < value.length;) {
    const size = value.readInt32BE(at);
    at += 4 + Math.max(0, size);
    fields.push(size < 0 ? null : value.subarray(at - size, at));
  }
  return fields;
}

export function float8Array(values: readonly (number | null)[]): Parameter {
  const type = { oid: TypeOid.float8, array: TypeOid.float8Array };
  return arrayOf(
    type,
    values,
    () => 8,
    (bytes, value, at) => bytes.writeDoubleBE(value, at),
  );
}

/** Each whole number as a bytea of `width` bytes. */
export function byteaArray(values: readonly number[], width: number): Parameter {
  const type = { oid: TypeOid.bytea, array: BYTEA_ARRAY };
  return arrayOf(
    type,
    values,
    () => width,
    (bytes, value, at) => bytes.writeUIntBE(value, at, width),
  );
}
