import { isUtf8 } from 'node:buffer';
import { checkLength } from '../sql/parse.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Oid, Parameter } from '../sql/values.js';
import { FieldReader, cstring, message, uint16, uint32 } from './fields.js';
import { Frontend, protocolViolation } from './protocol.js';

/** SQL as a client sent it, one character for each byte: cheap to make, exact as a key, and not yet known to be text. */
export type RawSql = string & { readonly raw: unique symbol };

export function rawSql(text: string): RawSql {
  return Buffer.from(text).toString('latin1') as RawSql;
}

export function decodeSql(raw: RawSql): string {
  checkLength(raw.length);
  const bytes = Buffer.from(raw, 'latin1');
  if (isUtf8(bytes)) return bytes.toString();
  throw new Refusal('invalid byte sequence for encoding "UTF8"', {
    sqlstate: SqlState.characterNotInRepertoire,
    hint: 'Send statements in UTF-8.',
  });
}

export function decodeQuery(query: Buffer): RawSql {
  const fields = new FieldReader(query);
  const sql = fields.string('latin1') as RawSql;
  fields.end();
  return sql;
}

export interface Parse {
  readonly name: string;
  readonly sql: RawSql;
  readonly parameterTypes: readonly Oid[];
}

export function decodeParse(parse: Buffer): Parse {
  const fields = new FieldReader(parse);
  const name = fields.string();
  const sql = fields.string('latin1') as RawSql;
  const parameterTypes = fields.list(() => fields.uint32());
  fields.end();
  return { name, sql, parameterTypes };
}

export function encodeParse(name: string, sql: string, types: readonly Oid[]): Buffer {
  return message(Frontend.parse, [cstring(name), cstring(sql), uint16(types.length), ...types.map(uint32)]);
}

export interface BindNames {
  readonly portal: string;
  readonly statement: string;
}

export interface Bind extends BindNames {
  readonly values: readonly Omit<Parameter, 'type'>[];
  /** None means text, and one applies to every column. */
  readonly resultFormats: readonly number[];
}

export const BINARY_FORMAT = 1;

export function decodeBindNames(bind: Buffer, fields: FieldReader = new FieldReader(bind)): BindNames {
  return { portal: fields.string(), statement: fields.string() };
}

export function decodeBind(bind: Buffer): Bind {
  const fields = new FieldReader(bind);
  const names = decodeBindNames(bind, fields);
  const formats = fields.list(() => fields.uint16());
  const values = fields
    .list(() => fields.value())
    .map((value, index): Bind['values'][number] => ({
      value,
      format: formats[formats.length === 1 ? 0 : index] === BINARY_FORMAT ? 'binary' : 'text',
    }));
  const resultFormats = fields.list(() => fields.uint16());
  fields.end();
  return { ...names, values, resultFormats };
}

const NULL_LENGTH = uint32(0xffffffff);

export function encodeBind({ portal, statement, values, resultFormats }: Bind): Buffer {
  return message(Frontend.bind, [
    cstring(portal),
    cstring(statement),
    uint16(values.length),
    ...values.map(({ format }) => uint16(format === 'binary' ? BINARY_FORMAT : 0)),
    uint16(values.length),
    ...values.flatMap(({ value }) => (value === null ? [NULL_LENGTH] : [uint32(value.length), value])),
    uint16(resultFormats.length),
    ...resultFormats.map(uint16),
  ]);
}

/** The portal that an Execute names. */
export function decodeExecute(execute: Buffer): string {
  const fields = new FieldReader(execute);
  const portal = fields.string();
  fields.uint32();
  fields.end();
  return portal;
}

/** What a Describe or a Close refers to: a statement (S) or a portal (P). */
export interface Subject {
  readonly type: 'S' | 'P';
  readonly name: string;
}

export function decodeSubject(describeOrClose: Buffer): Subject {
  const fields = new FieldReader(describeOrClose);
  const type = String.fromCharCode(fields.byte());
  const name = fields.string();
  fields.end();
  if (type !== 'S' && type !== 'P') throw protocolViolation('invalid Describe or Close message subtype');
  return { type, name };
}

export function encodeSubject(type: number, subject: Subject): Buffer {
  return message(type, [cstring(subject.type + subject.name)]);
}
