import iconv from 'iconv-lite';
import { Refusal } from '../sql/refusal.js';
import { splitStatements } from '../sql/split.js';
import { tokenize } from '../sql/tokens.js';
import { decodeParameterStatus } from '../wire/backend.js';
import { cstring, FieldReader, message, uint16, uint32 } from '../wire/fields.js';
import { MessageReader } from '../wire/framing.js';
import { BINARY_FORMAT } from '../wire/frontend.js';
import { Backend, Frontend, HEADER_BYTES } from '../wire/protocol.js';
import { notSupported } from './errors.js';

export interface Encoding {
  /** As Postgres names it. */
  readonly name: string;
  /** As iconv does. */
  readonly charset: string;
}

const ENCODINGS: readonly Encoding[] = [
  ...[1, 2, 3, 4, 9, 10, 13, 14, 15, 16].map((part, at) => ({ name: `LATIN${at + 1}`, charset: `iso8859${part}` })),
  ...[5, 6, 7, 8].map((part) => ({ name: `ISO_8859_${part}`, charset: `iso8859${part}` })),
  ...[866, 874, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 1258].map((page) => ({
    name: `WIN${page}`,
    charset: `cp${page}`,
  })),
  ...['KOI8R', 'KOI8U'].map((name) => ({ name, charset: name.toLowerCase() })),
];

const UNTRANSLATABLE = '22P05';
const USE_UTF8 = 'Connect with the client encoding UTF8, as with PGCLIENTENCODING=UTF8.';
const COPY_OUT_RESPONSE = 'H'.charCodeAt(0);
/** What follows a column's name in a RowDescription. The last two bytes are its format. */
const COLUMN_BYTES = 18;
const NULL_LENGTH = uint32(0xffffffff);

export function singleByteEncoding(typed: string): Encoding | undefined {
  const plain = (name: string): string =>
    name
      .toLowerCase()
      .replace(/[^a-z0-9]/g, '')
      .replace(/^windows/, 'win');
  return ENCODINGS.find(({ name, charset }) => [plain(name), charset].includes(plain(typed)));
}

type Convert = (text: Buffer) => Buffer;

const zeroEnded = (fields: FieldReader, convert: Convert): Buffer =>
  convert(Buffer.from(`${fields.string('latin1')}\0`, 'latin1'));

function values(fields: FieldReader, convert: Convert): Buffer[] {
  const list = fields.list(() => fields.value()).map((value) => value && convert(value));
  return [uint16(list.length), ...list.flatMap((value) => (value ? [uint32(value.length), value] : [NULL_LENGTH]))];
}

/**
 * Lets a client speak a single-byte encoding, while the proxy and Postgres go on reading the same UTF-8. It knows no
 * types and no session state, so it throws for binary formats and for statements that name an encoding.
 */
export class Transcoder {
  private readonly fromSession = new MessageReader();

  constructor(
    private readonly encoding: Encoding,
    private readonly fromClient: MessageReader,
    private readonly maxBytes: number,
  ) {}

  /** The whole messages that the client has sent so far, in UTF-8. */
  *inward(chunk: Buffer): Generator<Buffer> {
    this.fromClient.push(chunk);
    for (let next; (next = this.fromClient.next(this.maxBytes));) {
      yield message(next.readUInt8(0), this.request(next));
    }
  }

  *outward(chunk: Buffer): Generator<Buffer> {
    this.fromSession.push(chunk);
    for (let next; (next = this.fromSession.next(Infinity));) yield message(next.readUInt8(0), this.reply(next));
  }

  private request(whole: Buffer): Buffer[] {
    const fields = new FieldReader(whole);
    const string = (): Buffer => zeroEnded(fields, this.decode);
    const textFormats = (): Buffer => {
      if (fields.list(() => fields.uint16()).includes(BINARY_FORMAT)) throw this.refusal('binary formats');
      return uint16(0);
    };
    switch (whole[0]) {
      case Frontend.query:
        return [this.vetted(fields)];
      case Frontend.parse:
        return [string(), this.vetted(fields), fields.rest()];
      case Frontend.bind:
        return [string(), string(), textFormats(), ...values(fields, this.decode), textFormats()];
      case Frontend.execute:
        return [string(), fields.rest()];
      case Frontend.functionCall:
        throw this.refusal('fast-path function calls');
      default:
        // Every other message is all text, or empty.
        return [this.decode(fields.rest())];
    }
  }

  private reply(whole: Buffer): Buffer[] {
    const fields = new FieldReader(whole);
    const { name, charset } = this.encoding;
    const approximate: Convert = (text) => iconv.encode(text.toString(), charset);
    switch (whole[0]) {
      case Backend.dataRow:
        return values(fields, this.encode);
      case Backend.copyData:
        return [this.encode(fields.rest())];
      case Backend.rowDescription: {
        const columns = fields.list(() => [zeroEnded(fields, this.encode), fields.bytes(COLUMN_BYTES)] as const);
        if (columns.some(([, rest]) => rest.at(-1) === BINARY_FORMAT)) throw this.refusal('binary formats');
        return [uint16(columns.length), ...columns.flat()];
      }
      case Backend.copyInResponse:
      case COPY_OUT_RESPONSE:
        if (whole[HEADER_BYTES] === BINARY_FORMAT) throw this.refusal('binary formats');
        return [fields.rest()];
      case Backend.parameterStatus: {
        const [setting] = decodeParameterStatus(whole);
        return setting === 'client_encoding' ? [cstring(setting), cstring(name)] : [approximate(fields.rest())];
      }
      case Backend.notificationResponse:
        return [fields.bytes(4), this.encode(fields.rest())];
      case Backend.errorResponse:
      case Backend.noticeResponse:
        return [approximate(fields.rest())];
      default:
        return [fields.rest()];
    }
  }

  /** Postgres would take such a statement to be about the UTF-8 that it sees, and text would be garbled unnoticed. */
  private vetted(fields: FieldReader): Buffer {
    const sql = zeroEnded(fields, this.decode);
    if (!namesEncoding(sql.toString('utf8', 0, sql.length - 1))) return sql;
    throw this.refusal('statements that choose an encoding');
  }

  private readonly decode: Convert = (bytes) => {
    const text = iconv.decode(bytes, this.encoding.charset);
    if (!text.includes('\ufffd')) return Buffer.from(text);
    throw new Refusal(`a byte that was sent is no character in encoding "${this.encoding.name}"`, {
      sqlstate: UNTRANSLATABLE,
      hint: USE_UTF8,
    });
  };

  private readonly encode: Convert = (utf8) => {
    const [text, { name, charset }] = [utf8.toString(), this.encoding];
    const bytes = iconv.encode(text, charset);
    if (!text.includes('\ufffd') && iconv.decode(bytes, charset) === text) return bytes;
    throw new Refusal(`a character of the result has no equivalent in encoding "${name}"`, {
      sqlstate: UNTRANSLATABLE,
      hint: USE_UTF8,
    });
  };

  private refusal(what: string): Refusal {
    return notSupported(`${what} are not available with the client encoding ${this.encoding.name}`, USE_UTF8);
  }
}

function namesEncoding(sql: string): boolean {
  if (!/encoding|names/i.test(sql)) return false;
  try {
    return splitStatements(sql).some(({ text }) => {
      const spelt = tokenize(text)
        .map((token) => token.text)
        .join(' ');
      return /^set (session |local )?("?client_encoding"?|names) |set_config \( 'client_encoding'|^copy .* encoding '/is.test(
        spelt,
      );
    });
  } catch (error) {
    // The session reports a statement that cannot be read.
    if (error instanceof Refusal) return false;
    throw error;
  }
}
