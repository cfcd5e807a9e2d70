export type Oid = number;

/** Object identifiers of built-in types, which are the same in every PostgreSQL release. */
export const TypeOid = {
  bool: 16,
  bytea: 17,
  char: 18,
  name: 19,
  int8: 20,
  int2: 21,
  int4: 23,
  text: 25,
  oid: 26,
  json: 114,
  float4: 700,
  float8: 701,
  unknown: 705,
  money: 790,
  inet: 869,
  textArray: 1009,
  float8Array: 1022,
  bpchar: 1042,
  varchar: 1043,
  date: 1082,
  time: 1083,
  timestamp: 1114,
  timestamptz: 1184,
  interval: 1186,
  timetz: 1266,
  numeric: 1700,
  record: 2249,
  uuid: 2950,
  jsonb: 3802,
} as const;

/** One value in Postgres's binary format. */
export type Field = Buffer | null;

export interface Parameter {
  readonly type: Oid;
  readonly format: 'text' | 'binary';
  readonly value: Buffer | null;
}

export interface Statement {
  readonly sql: string;
  readonly parameters: readonly Parameter[];
}

/** Runs statements on one connection. Result fields are always in binary format. */
export interface SqlRunner {
  /** Fields are views into a network buffer: copy any that outlive the callback. */
  stream(statement: Statement, onRow: (fields: readonly Field[]) => void): Promise<void>;
}

export async function allRows(runner: SqlRunner, statement: Statement): Promise<Field[][]> {
  const rows: Field[][] = [];
  await runner.stream(statement, (fields) => rows.push(fields.map((field) => field && Buffer.from(field))));
  return rows;
}

export function textParameter(type: Oid, text: string | null): Parameter {
  return { type, format: 'text', value: text === null ? null : Buffer.from(text) };
}

export function float8Field(value: number | null): Field {
  if (value === null) return null;
  const field = Buffer.allocUnsafe(8);
  field.writeDoubleBE(value);
  return field;
}

/** A one-dimensional array of binary fields. */
export function arrayParameter(type: { readonly oid: Oid; readonly array: Oid }, fields: readonly Field[]): Parameter {
  const value = Buffer.allocUnsafe(fields.reduce((size, field) => size + 4 + (field?.length ?? 0), 20));
  let offset = 0;
  for (const word of [1, fields.includes(null) ? 1 : 0, type.oid, fields.length, 1]) {
    offset = value.writeUInt32BE(word, offset);
  }
  for (const field of fields) {
    offset = value.writeInt32BE(field?.length ?? -1, offset);
    offset += field?.copy(value, offset) ?? 0;
  }
  return { type: type.array, format: 'binary', value };
}
