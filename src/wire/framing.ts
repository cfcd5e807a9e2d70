import { Backend, HEADER_BYTES, protocolViolation } from './protocol.js';

const NOTHING = Buffer.alloc(0);

/** Cuts a byte stream into messages. What it returns stays valid: no byte is ever overwritten. */
export class MessageReader {
  private buffer: Buffer = NOTHING;
  private start = 0;
  private end = 0;
  /** Bytes still to come of a row whose beginning `takeRows` has handed out. */
  private rowRemainder = 0;

  get buffered(): number {
    return this.end - this.start;
  }

  get insideRow(): boolean {
    return this.rowRemainder > 0;
  }

  push(chunk: Buffer): void {
    const { buffered } = this;
    if (buffered === 0) {
      this.buffer = chunk;
      this.start = 0;
      this.end = chunk.length;
      return;
    }
    if (this.end + chunk.length > this.buffer.length) {
      // Doubling keeps the copying linear when a long message arrives in small pieces.
      const grown = Buffer.allocUnsafe(2 * buffered + chunk.length);
      this.end = this.buffer.copy(grown, 0, this.start, this.end);
      this.buffer = grown;
      this.start = 0;
    }
    this.end += chunk.copy(this.buffer, this.end);
  }

  /** The type byte of the next message, even if the rest has not arrived. */
  peekType(): number | undefined {
    return this.buffered > 0 ? this.buffer[this.start] : undefined;
  }

  /** The next whole message, header included. */
  next(maxBytes: number): Buffer | undefined {
    return this.cut(1, maxBytes);
  }

  /** The next packet of the startup phase, which has a length but no type byte. */
  nextPacket(maxBytes: number): Buffer | undefined {
    return this.cut(0, maxBytes);
  }

  /** All the DataRow and CopyData bytes at the front, as one piece that may begin or end inside a row. */
  takeRows(): Buffer | undefined {
    let position = this.start + this.rowRemainder;
    while (position + HEADER_BYTES <= this.end) {
      const type = this.buffer[position];
      if (type !== Backend.dataRow && type !== Backend.copyData) break;
      position += 1 + this.lengthAt(position + 1, Infinity);
    }
    this.rowRemainder = Math.max(0, position - this.end);
    return position === this.start || this.buffered === 0 ? undefined : this.take(position - this.rowRemainder);
  }

  /** The whole DataRow messages at the front, as one piece. */
  takeWholeRows(): Buffer | undefined {
    let position = this.start;
    while (position + HEADER_BYTES <= this.end && this.buffer[position] === Backend.dataRow) {
      const next = position + 1 + this.lengthAt(position + 1, Infinity);
      if (next > this.end) break;
      position = next;
    }
    return position === this.start ? undefined : this.take(position);
  }

  private cut(typeBytes: number, maxBytes: number): Buffer | undefined {
    if (this.buffered < typeBytes + 4) return undefined;
    const end = this.start + typeBytes + this.lengthAt(this.start + typeBytes, maxBytes);
    return end <= this.end ? this.take(end) : undefined;
  }

  private take(end: number): Buffer {
    const whole = this.start === 0 && end === this.buffer.length;
    const bytes = whole ? this.buffer : this.buffer.subarray(this.start, end);
    this.start = end;
    if (end === this.end) this.buffer = NOTHING;
    return bytes;
  }

  private lengthAt(offset: number, maxBytes: number): number {
    const length = this.buffer.readInt32BE(offset);
    if (length < 4) throw protocolViolation('invalid message length');
    if (length > maxBytes) throw protocolViolation(`a message of ${length} bytes exceeds the limit of ${maxBytes}`);
    return length;
  }
}

/** Gathers small messages into one write. */
export class Outbox {
  private pieces: Buffer[] = [];

  constructor(private readonly write: (bytes: Buffer) => void) {}

  add(bytes: Buffer): void {
    this.pieces.push(bytes);
  }

  flush(): void {
    const { pieces } = this;
    const [first] = pieces;
    if (first === undefined) return;
    this.pieces = [];
    this.write(pieces.length === 1 ? first : Buffer.concat(pieces));
  }
}
