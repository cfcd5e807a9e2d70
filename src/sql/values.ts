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
  oidArray: 1028,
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

/** One row of a result, in binary format. It and its fields are views into a network buffer, and last for one callback. */
export interface Row {
  readonly width: number;
  isNull(index: number): boolean;
  int4(index: number): number;
  float8(index: number): number;
  field(index: number): Field;
  fields(): Field[];
  /** Shows a field as a range of some bytes, which is far quicker than making a buffer of it. */
  inPlace(index: number, visit: (bytes: Field, from: number, to: number) => void): void;
  /** Whether the field there has these bytes. */
  holds(index: number, field: Field): boolean;
}

/** Runs statements on one connection. */
export interface SqlRunner {
  stream(statement: Statement, onRow: (row: Row) => void): Promise<void>;
}

/** The row's first fields, in buffers of their own. */
export function copyFields(row: Row, count: number = row.width): Field[] {
  return row
    .fields()
    .slice(0, count)
    .map((field) => field && Buffer.from(field));
}

export async function allRows(runner: SqlRunner, statement: Statement): Promise<Field[][]> {
  const rows: Field[][] = [];
  await runner.stream(statement, (row) => rows.push(copyFields(row)));
  return rows;
}

export function textParameter(type: Oid, text: string | null): Parameter {
  return { type, format: 'text', value: text === null ? null : Buffer.from(text) };
}

export function float8Field(value: number): Buffer {
  const field = Buffer.allocUnsafe(8);
  field.writeDoubleBE(value);
  return field;
}

export const oidList = (oids: readonly Oid[]): Parameter => textParameter(TypeOid.oidArray, `{${oids.join()}}`);
