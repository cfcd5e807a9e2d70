import fc from 'fast-check';
import { serialize } from 'pg-protocol';
import { describe, expect, test } from 'vitest';
import { Refusal } from '../../src/sql/refusal.js';
import { decodeReport, encodeCommandComplete, encodeError } from '../../src/wire/backend.js';
import { cstring, message, uint16, uint32 } from '../../src/wire/fields.js';
import { MessageReader } from '../../src/wire/framing.js';
import {
  decodeBind,
  decodeExecute,
  decodeParse,
  decodeQuery,
  decodeSql,
  decodeSubject,
  encodeBind,
  encodeParse,
} from '../../src/wire/frontend.js';
import { Backend } from '../../src/wire/protocol.js';
import { decodeStartup } from '../../src/wire/startup.js';

const MESSAGES = [
  serialize.query("SELECT 'é'"),
  serialize.parse({ name: 's', text: 'SELECT $1', types: [23] }),
  serialize.bind({ statement: 's', values: ['1', null, Buffer.of(0, 1)] }),
  serialize.describe({ type: 'P' }),
  serialize.execute({ rows: 2 }),
  serialize.sync(),
];

function cutAt(bytes: Buffer, cuts: number[]) {
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, index) => Buffer.from(bytes.subarray(ends[index - 1] ?? 0, end)));
}

function readAll(chunks: Buffer[]) {
  const reader = new MessageReader();
  const messages = [];
  for (const chunk of chunks) {
    reader.push(chunk);
    for (let next = reader.next(1000); next; next = reader.next(1000)) messages.push(next);
  }
  return messages;
}

describe('framing', () => {
  const stream = Buffer.concat(MESSAGES);

  test('gives the same messages wherever the stream is cut', () => {
    for (let cut = 0; cut <= stream.length; cut++) expect(readAll(cutAt(stream, [cut]))).toEqual(MESSAGES);
    expect(readAll([...stream].map((byte) => Buffer.of(byte)))).toEqual(MESSAGES);
    fc.assert(
      fc.property(fc.array(fc.nat()), (cuts) => void expect(readAll(cutAt(stream, cuts))).toEqual(MESSAGES)),
      { seed: 1 },
    );
  });

  test.each([0, 3, 1001, 0x7fffffff, 0xffffffff])('refuses the length %i from the header alone', (length) => {
    expect(() => readAll([Buffer.concat([Buffer.from('Q'), uint32(length)])])).toThrow(Refusal);
  });

  test('hands out rows in runs, and everything else whole, wherever the stream is cut', () => {
    const row = (text: string) => message(Backend.dataRow, [uint16(1), uint32(text.length), Buffer.from(text)]);
    const done = encodeCommandComplete('SELECT 2');
    const reply = Buffer.concat([row('C\0\0\0\x04'), row('DDDD'), done, message(Backend.copyData), done]);
    for (let first = 0; first <= reply.length; first++) {
      for (let second = first; second <= reply.length; second++) {
        const reader = new MessageReader();
        const [pieces, whole] = [[] as Buffer[], [] as Buffer[]];
        for (const chunk of cutAt(reply, [first, second])) {
          reader.push(chunk);
          for (;;) {
            pieces.push(reader.takeRows() ?? Buffer.alloc(0));
            const next = reader.next(Infinity);
            if (!next) break;
            pieces.push(next);
            whole.push(next);
          }
        }
        expect(Buffer.concat(pieces).equals(reply)).toBe(true);
        expect(whole.map(String)).toEqual([done, done].map(String));
      }
    }
  });
});

describe('messages', () => {
  test("decodes what node-postgres's serializer writes", () => {
    const [query, parse, bind, describePortal, execute] = MESSAGES as [Buffer, Buffer, Buffer, Buffer, Buffer];
    expect(decodeSql(decodeQuery(query))).toBe("SELECT 'é'");
    expect(decodeParse(parse)).toEqual({ name: 's', sql: 'SELECT $1', parameterTypes: [23] });
    expect(encodeParse('s', 'SELECT $1', [23])).toEqual(parse);
    expect(decodeBind(bind).values).toEqual([
      { format: 'text', value: Buffer.from('1') },
      { format: 'text', value: null },
      { format: 'binary', value: Buffer.of(0, 1) },
    ]);
    expect(encodeBind(decodeBind(bind))).toEqual(bind);
    expect(decodeSubject(describePortal)).toEqual({ type: 'P', name: '' });
    expect(decodeExecute(execute)).toBe('');
  });

  test('one format code applies to every parameter', () => {
    const value = [uint32(1), Buffer.of(7)];
    const bind = message(66, [
      cstring(''),
      cstring(''),
      uint16(1),
      uint16(1),
      uint16(2),
      ...value,
      ...value,
      uint16(0),
    ]);
    expect(decodeBind(bind).values.map(({ format }) => format)).toEqual(['binary', 'binary']);
  });

  test('a message that is cut short or padded is refused', () => {
    [decodeQuery, decodeParse, decodeBind, decodeSubject, decodeExecute].forEach((decode, index) => {
      const whole = MESSAGES[index]!;
      for (let end = 5; end < whole.length; end++) expect(() => decode(whole.subarray(0, end))).toThrow(Refusal);
      expect(() => decode(Buffer.concat([whole, Buffer.of(0)]))).toThrow(Refusal);
    });
  });

  test('any bytes are decoded or refused', () => {
    const decoders = [decodeQuery, decodeParse, decodeBind, decodeSubject, decodeExecute, decodeStartup, decodeReport];
    const byte = fc.oneof(fc.constantFrom(0, 0, 1, 3, 255), fc.nat(255));
    fc.assert(
      fc.property(fc.constantFrom(...decoders), fc.array(byte, { maxLength: 40, size: 'max' }), (decode, bytes) => {
        try {
          decode(message(0, [Buffer.from(bytes)]));
        } catch (error) {
          expect(error).toBeInstanceOf(Refusal);
        }
      }),
      { seed: 2, numRuns: 3000 },
    );
  });

  test.each(['c328', 'eda080', 'c0a7', 'ff'])('the bytes %s are not taken for text', (hex) => {
    const query = message(81, [Buffer.from(`${hex}00`, 'hex')]);
    expect(() => decodeSql(decodeQuery(query))).toThrow('invalid byte sequence');
  });

  test("a zero byte in an error's text cannot start another field", () => {
    const report = decodeReport(encodeError(new Refusal('a\0C00000', { sqlstate: '42501' }), 'ERROR'));
    expect(report).toMatchObject({ C: '42501', M: 'a\uFFFDC00000' });
  });
});
