import { serialize } from 'pg-protocol';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/sql/refusal.js';
import { encodeCommandComplete, encodeError, encodeNotice } from '../../src/wire/backend.js';
import { Exchange } from '../../src/wire/exchange.js';
import { message, uint16 } from '../../src/wire/fields.js';
import { Link, SWALLOW } from '../../src/wire/link.js';
import { Backend } from '../../src/wire/protocol.js';

const parse = serialize.parse({ text: '' });
const [parsed, row] = [message(Backend.parseComplete), message(Backend.dataRow, [uint16(0)])];
const done = encodeCommandComplete('SELECT 1');
const ready = message(Backend.readyForQuery, [Buffer.from('T')]);
const error = encodeError(new Refusal('no', { sqlstate: '42501' }), 'ERROR');

function openLink() {
  const [written, passed, outcomes] = [[] as Buffer[], [] as Buffer[], [] as boolean[]];
  const link = new Link({ write: (bytes) => written.push(bytes), pass: (bytes) => passed.push(bytes) });
  return { link, written, passed, outcomes, noted: { onEnd: (succeeded: boolean) => outcomes.push(succeeded) } };
}

test('each reply is passed on or swallowed with its request, wherever the stream is cut', () => {
  const notice = encodeNotice('hello');
  const stream = Buffer.concat([parsed, row, notice, done, parsed, row, row, done, ready]);
  for (let cut = 0; cut <= stream.length; cut++) {
    const { link, passed } = openLink();
    for (const reply of [SWALLOW, undefined])
      for (const request of [parse, serialize.execute()]) link.send(request, reply);
    link.send(serialize.sync());
    link.receive(stream.subarray(0, cut));
    link.receive(stream.subarray(cut));
    expect(Buffer.concat(passed)).toEqual(Buffer.concat([notice, parsed, row, row, done, ready]));
    expect(link.idle).toBe(true);
  }
});

test('an error skips the rest of its batch, Queries included, and no more', () => {
  const { link, outcomes, noted } = openLink();
  for (const request of [parse, parse, serialize.query(''), serialize.sync(), parse]) link.send(request, noted);
  link.receive(Buffer.concat([error, ready, parsed]));
  expect(outcomes).toEqual([false, false, false, true, true]);
  expect(link.mode).toBe('normal');
});

test('after an error with no Sync in sight, nothing is sent until one is', () => {
  const { link, written, outcomes, noted } = openLink();
  link.send(parse);
  link.receive(error);
  link.send(parse, noted);
  link.send(serialize.sync());
  link.flush();
  expect(outcomes).toEqual([false]);
  expect(written).toEqual([Buffer.concat([parse, serialize.sync()])]);
});

test('a reply that nothing asked for is a violation', () => {
  expect(() => openLink().link.receive(ready)).toThrow('nothing had asked for');
});

test("the proxy's own statements end in Flush, and fail if the link closes", async () => {
  const { link, written } = openLink();
  const result = new Exchange(link).stream({ sql: 'SELECT', parameters: [] }, () => undefined);
  expect(Buffer.concat(written).subarray(-5)).toEqual(serialize.flush());
  expect(link.batch).toBe(0);
  link.close();
  await expect(result).rejects.toMatchObject({ fields: { sqlstate: '08006' } });
});
