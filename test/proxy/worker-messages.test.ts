import { expect, test } from 'vitest';
import { pack, unpack } from '../../src/proxy/worker-messages.js';

test('a part that is shared stays shared, so a reply does not double at each level', () => {
  const shared = { name: 'x' };
  const { result } = unpack(structuredClone(pack({ result: [shared, shared] }))) as { result: object[] };
  expect(result).toEqual([shared, shared]);
  expect(result[0]).toBe(result[1]);
});
