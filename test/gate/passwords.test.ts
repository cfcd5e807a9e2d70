import { afterAll, beforeAll, expect, test } from 'vitest';
import { changeUrl } from '../../src/scratch/url.js';
import { startStack, type Stack } from '../support/stack.js';

let stack: Stack;
beforeAll(async () => void (stack = await startStack()));
afterAll(() => stack.close());

test('an analyst changes their own password', async () => {
  const { analyst, analystName, analystUrl } = stack;
  for (const [password, start] of [
    ['first', `ALTER USER ${analystName} PASSWORD`],
    ['second', '/* é */ alter role Current_User with encrypted password'],
    ['third', 'ALTER ROLE SESSION_USER PASSWORD'],
  ]) {
    await analyst.query(`${start} '${password}'`);
    await stack.connect(changeUrl(analystUrl, { password }));
  }
  await expect(stack.connect(analystUrl)).rejects.toMatchObject({ code: '28P01' });
});

test('nothing else about a role can be changed, nor the password of a role taken with SET ROLE', async () => {
  const person = await stack.addAnalyst();
  const shared = await stack.addLogin('shared', `IN ROLE ${person.user}`);
  await shared.client.query(`SET ROLE ${person.user}`);
  for (const rest of [
    `${person.user} PASSWORD 'taken'`,
    `CURRENT_USER PASSWORD 'taken'`,
    `CURRENT_ROLE PASSWORD 'taken'`,
    `SESSION_USER PASSWORD NULL`,
    `SESSION_USER PASSWORD 'x' VALID UNTIL 'infinity'`,
    `SESSION_USER SET work_mem = '1GB'`,
  ]) {
    await expect(shared.client.query(`ALTER ROLE ${rest}`), rest).rejects.toMatchObject({ code: '42501' });
  }
  await stack.connect(person.url);
});
