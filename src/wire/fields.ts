import type { Field } from '../sql/values.js';
import { HEADER_BYTES, protocolViolation } from './protocol.js';

/** Reads the fields of one message in order, and never past its end. */
export class FieldReader {
  constructor(
    private readonly message: Buffer,
    private offset: number = HEADER_BYTES,
  ) {}

  byte(): number {
    return this.message.readUInt8(this.advance(1));
  }

  uint16(): number {
    return this.message.readUInt16BE(this.advance(2));
  }

  uint32(): number {
    return this.message.readUInt32BE(this.advance(4));
  }

  /** A zero-terminated string. */
  string(encoding: 'utf8' | 'latin1' = 'utf8'): string {
    const end = this.message.indexOf(0, this.offset);
    const start = this.advance(end + 1 - this.offset, end < 0);
    return start === end ? '' : this.message.toString(encoding, start, end);
  }

  /** A value that follows its length, which is -1 for NULL. */
  value(): Field {
    const length = this.message.readInt32BE(this.advance(4));
    return length === -1 ? null : this.bytes(length);
  }

  bytes(length: number): Buffer {
    return this.message.subarray(this.advance(length, length < 0), this.offset);
  }

  rest(): Buffer {
    return this.bytes(this.message.length - this.offset);
  }

  /** Items that follow their 16-bit count. */
  list<T>(item: () => T): T[] {
    const items: T[] = [];
    for (let left = this.uint16(); left > 0; left--) items.push(item());
    return items;
  }

  end(): void {
    this.advance(0, this.offset !== this.message.length);
  }

  private advance(length: number, malformed = false): number {
    const start = this.offset;
    if (malformed || start + length > this.message.length) throw protocolViolation('invalid message format');
    this.offset += length;
    return start;
  }
}

export function uint16(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(2);
  bytes.writeUInt16BE(value);
  return bytes;
}

export function uint32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

export function cstring(text: string): Buffer {
  return Buffer.from(`${text}\0`);
}

export function message(type: number, fields: readonly Buffer[] = []): Buffer {
  const bytes = Buffer.concat([Buffer.allocUnsafe(HEADER_BYTES), ...fields]);
  bytes[0] = type;
  bytes.writeInt32BE(bytes.length - 1, 1);
  return bytes;
}
