import { expect, test } from 'vitest';
import { float8Field } from '../../src/sql/values.js';
import { DataRowReader } from '../../src/wire/data-row.js';
import { EXECUTE_RESERVED } from '../../src/wire/exchange.js';
import { message, uint16, uint32 } from '../../src/wire/fields.js';
import { Link } from '../../src/wire/link.js';
import { Backend } from '../../src/wire/protocol.js';

const dataRow = (...fields: (Buffer | null)[]) =>
  message(Backend.dataRow, [
    uint16(fields.length),
    ...fields.flatMap((field) => (field ? [uint32(field.length), field] : [uint32(2 ** 32 - 1)])),
  ]);

test('fields are read in place, and NULL differs from an empty value', () => {
  const fields = [uint32(7), null, Buffer.alloc(0), float8Field(-1.5)];
  const row = new DataRowReader().read(dataRow(...fields));
  expect([row.int4(0), row.isNull(1), row.isNull(2), row.float8(3)]).toEqual([7, true, false, -1.5]);
  expect(row.fields()).toEqual(fields);
  for (const index of fields.keys()) {
    expect(fields.map((field) => row.holds(index, field))).toEqual(fields.map((_, other) => other === index));
  }
  expect(row.holds(0, uint32(8))).toBe(false);
});

test('nothing is read from an earlier row, a NULL or a cut message', () => {
  const reader = new DataRowReader();
  reader.read(dataRow(uint32(1), uint32(2)));
  expect(() => reader.read(dataRow(uint32(3))).int4(1)).toThrow('has no field 1');
  expect(() => reader.read(dataRow(null, uint32(1))).int4(0)).toThrow('not 4 bytes');
  expect(() => reader.read(dataRow(uint32(1)).subarray(0, -1))).toThrow('invalid message format');
});

test('a reader is given every row whole, wherever the bytes are cut', () => {
  const rows = [[uint32(1), null], [], [Buffer.from('three'), Buffer.alloc(0)]];
  const bytes = Buffer.concat([...rows.map((fields) => dataRow(...fields)), message(Backend.commandComplete)]);
  for (let cut = 0; cut <= bytes.length; cut++) {
    const seen: unknown[] = [];
    const link = new Link({ write: () => undefined, pass: () => undefined });
    const reader = new DataRowReader();
    link.send(EXECUTE_RESERVED, { onRows: (run) => reader.readEach(run, (row) => seen.push(row.fields())) });
    link.receive(bytes.subarray(0, cut));
    link.receive(bytes.subarray(cut));
    expect([seen, link.idle]).toEqual([rows, true]);
  }
});
