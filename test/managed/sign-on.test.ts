import { afterAll, beforeAll, expect, test } from 'vitest';
import { startScratchServer, type ScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { makeCertificate } from '../support/certificate.js';
import { startDaemon } from '../support/daemon.js';
import { startStack, type Stack } from '../support/stack.js';

/** As long as a cloud provider's signed token, and with the same characters. */
const TOKEN = `db.example:5432/?Action=connect&DBUser=robot&Token=${'aB3%2F+='.repeat(400)}`;
const entry = (name: string, password: string) =>
  `dn: cn=${name},o=shop\nobjectClass: person\ncn: ${name}\nsn: ${name}\nuserPassword: ${password}\n`;

let directory: Awaited<ReturnType<typeof startDaemon>>;
let server: ScratchServer;
let stack: Stack;
let secure: number;

beforeAll(async () => {
  directory = await startDaemon((port) => ({
    command: `slapadd -f conf -l entries && exec slapd -d 0 -f conf -h ldap://127.0.0.1:${port}`,
    files: {
      conf: ['include /etc/ldap/schema/core.schema', 'database ldif', 'suffix o=shop', 'directory .'],
      entries: ['dn: o=shop\nobjectClass: organization\no: shop\n', entry('person', 'sécret'), entry('robot', TOKEN)],
    },
  }));
  const ldap = `ldap ldapserver=127.0.0.1 ldapport=${directory.port} ldapprefix="cn=" ldapsuffix=",o=shop"`;
  server = await startScratchServer({ hba: [`host all person,robot 127.0.0.1/32 ${ldap}`] });
  stack = await startStack({
    serverUrl: server.url,
    setup: `CREATE TABLE people AS SELECT generate_series(1, 500) AS id;
      CREATE ROLE person LOGIN IN ROLE pacsql_analyst; CREATE ROLE robot LOGIN IN ROLE pacsql_analyst`,
    policy: 'ALTER TABLE people ADD PRIVACY_KEY (id), SET PU',
  });
  secure = (await stack.addProxy({ tls: makeCertificate() })).port;
});

afterAll(async () => {
  await stack.close();
  await server.stop();
  await directory.stop();
});

const logIn = (user: string, password: string) =>
  stack.connect(changeUrl(stack.analystUrl, { user, password, port: secure }), { ssl: { rejectUnauthorized: false } });

test.each([
  ['a password in LDAP', 'person', 'sécret'],
  ['a token given as a password', 'robot', TOKEN],
])('%s logs in over TLS, and a wrong one does not', async (_, user, password) => {
  const client = await logIn(user, password);
  expect((await client.query('SELECT current_user, count(*) FROM people')).rows).toMatchObject([
    { current_user: user },
  ]);
  await expect(logIn(user, `${password}x`)).rejects.toThrow('LDAP authentication failed');
});

test('without TLS the password is not asked for', async () => {
  const url = changeUrl(stack.analystUrl, { user: 'person', password: 'sécret' });
  await expect(stack.connect(url)).rejects.toThrow('only over TLS');
});
