import type { Field, Row } from '../sql/values.js';
import { message, uint16, uint32 } from './fields.js';
import { Backend, HEADER_BYTES, protocolViolation } from './protocol.js';

const LENGTH_BYTES = 4;

/** Reads DataRow messages in place. A Buffer for each field would cost more than the mechanism spends on a row. */
export class DataRowReader implements Row {
  width = 0;
  private message: Buffer = Buffer.alloc(0);
  /** Where each field's value begins, just after its length. */
  private readonly starts: number[] = [];

  read(message: Buffer): this {
    this.message = message;
    this.width = message.readUInt16BE(HEADER_BYTES);
    let offset = HEADER_BYTES + 2;
    for (let index = 0; index < this.width; index++) {
      this.starts[index] = offset + LENGTH_BYTES;
      offset += LENGTH_BYTES + Math.max(0, message.readInt32BE(offset));
    }
    if (offset !== message.length) throw protocolViolation('invalid message format');
    return this;
  }

  isNull(index: number): boolean {
    return this.lengthOf(index) < 0;
  }

  int4(index: number): number {
    return this.message.readInt32BE(this.startOf(index, 4));
  }

  float8(index: number): number {
    return this.message.readDoubleBE(this.startOf(index, 8));
  }

  field(index: number): Field {
    const start = this.starts[index]!;
    return this.isNull(index) ? null : this.message.subarray(start, start + this.lengthOf(index));
  }

  fields(): Field[] {
    const fields: Field[] = [];
    for (let index = 0; index < this.width; index++) fields.push(this.field(index));
    return fields;
  }

  inPlace(index: number, visit: (bytes: Field, from: number, to: number) => void): void {
    const length = this.lengthOf(index);
    if (length < 0) visit(null, 0, 0);
    else visit(this.message, this.starts[index]!, this.starts[index]! + length);
  }

  holds(index: number, field: Field): boolean {
    if (this.lengthOf(index) !== (field?.length ?? -1)) return false;
    const start = this.starts[index]!;
    // Keys are short, and a call into Buffer.compare takes longer than this loop.
    for (let at = 0; field && at < field.length; at++) if (field[at] !== this.message[start + at]) return false;
    return true;
  }

  private lengthOf(index: number): number {
    if (index >= this.width) throw new RangeError(`a row of ${this.width} fields has no field ${index}`);
    return this.message.readInt32BE(this.starts[index]! - LENGTH_BYTES);
  }

  private startOf(index: number, length: number): number {
    if (this.lengthOf(index) !== length) throw new TypeError(`field ${index} is not ${length} bytes long`);
    return this.starts[index]!;
  }
}

const NULL_LENGTH = 0xffffffff;

export function rowOf(fields: readonly Field[]): Row {
  const parts = fields.flatMap((field) => (field ? [uint32(field.length), field] : [uint32(NULL_LENGTH)]));
  return new DataRowReader().read(message(Backend.dataRow, [uint16(fields.length), ...parts]));
}
