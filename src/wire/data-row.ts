import type { Field, Row } from '../sql/values.js';
import { message, uint16, uint32 } from './fields.js';
import { Backend, HEADER_BYTES, protocolViolation } from './protocol.js';

const LENGTH_BYTES = 4;
const NOTHING = Buffer.alloc(0);

const viewOf = ({ buffer, byteOffset, length }: Buffer): DataView => new DataView(buffer, byteOffset, length);

/** Reads DataRow messages in place. A Buffer for each row or field would cost more than the mechanism spends on a row. */
export class DataRowReader implements Row {
  width = 0;
  private bytes: Buffer = NOTHING;
  private view: DataView = viewOf(NOTHING);
  /** Where each field's value begins, just after its length. */
  private readonly starts: number[] = [];

  read(message: Buffer): this {
    this.readEach(message, () => undefined);
    return this;
  }

  /** Becomes each of some whole messages in turn. */
  readEach(messages: Buffer, visit: (row: Row) => void): void {
    const view = (this.view = viewOf(messages));
    this.bytes = messages;
    for (let offset = 0; offset < messages.length; visit(this)) {
      const end = offset + 1 + view.getInt32(offset + 1);
      this.width = view.getUint16(offset + HEADER_BYTES);
      offset += HEADER_BYTES + 2;
      for (let index = 0; index < this.width; index++) {
        this.starts[index] = offset + LENGTH_BYTES;
        offset += LENGTH_BYTES + Math.max(0, view.getInt32(offset));
      }
      if (offset !== end || end > messages.length) throw protocolViolation('invalid message format');
    }
  }

  isNull(index: number): boolean {
    return this.lengthOf(index) < 0;
  }

  int4(index: number): number {
    return this.view.getInt32(this.startOf(index, 4));
  }

  float8(index: number): number {
    return this.view.getFloat64(this.startOf(index, 8));
  }

  field(index: number): Field {
    const start = this.starts[index]!;
    return this.isNull(index) ? null : this.bytes.subarray(start, start + this.lengthOf(index));
  }

  fields(): Field[] {
    const fields: Field[] = [];
    for (let index = 0; index < this.width; index++) fields.push(this.field(index));
    return fields;
  }

  inPlace(index: number, visit: (bytes: Field, from: number, to: number) => void): void {
    const length = this.lengthOf(index);
    if (length < 0) visit(null, 0, 0);
    else visit(this.bytes, this.starts[index]!, this.starts[index]! + length);
  }

  holds(index: number, field: Field): boolean {
    if (this.lengthOf(index) !== (field?.length ?? -1)) return false;
    const start = this.starts[index]!;
    // Keys are short, and a call into Buffer.compare takes longer than this loop.
    for (let at = 0; field && at < field.length; at++) if (field[at] !== this.bytes[start + at]) return false;
    return true;
  }

  private lengthOf(index: number): number {
    if (index >= this.width) throw new RangeError(`a row of ${this.width} fields has no field ${index}`);
    return this.view.getInt32(this.starts[index]! - LENGTH_BYTES);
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
