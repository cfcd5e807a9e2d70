import { Refusal } from '../sql/refusal.js';
import { encodeAuthentication } from '../wire/backend.js';
import { MAX_LOGIN_MESSAGE_BYTES } from '../wire/connection.js';
import { FieldReader, cstring } from '../wire/fields.js';
import { passwordAuthenticator, unsupportedAuthentication, type Authenticator } from '../wire/password.js';
import { Authentication, ConnectionState, Frontend, protocolViolation } from '../wire/protocol.js';
import { isLoopback, type Dialogue } from '../wire/socket.js';

export interface Peer {
  readonly address: string;
  /** Over TLS, or inside this process. */
  readonly confidential: boolean;
}

const SCRAM = 'SCRAM-SHA-256';
const RELAYED: readonly number[] = Object.values(Authentication);

/**
 * Lets upstream check the client's password. Its challenges are relayed, so that the proxy never learns the password,
 * except for SCRAM from TLS to TLS: that detects a relay, so the proxy asks for the password and answers by itself.
 */
export function clientAuthenticator(client: Dialogue, peer: Peer, user: string): Authenticator {
  let challenged = false;
  let own: Authenticator | undefined;

  async function ask(request: number, ...data: Buffer[]): Promise<Buffer> {
    if (request === Authentication.cleartext && !peer.confidential) throw passwordNeedsTls();
    client.socket.write(encodeAuthentication(request, ...data));
    const answer = await client.read((reader) => reader.next(MAX_LOGIN_MESSAGE_BYTES));
    if (answer[0] !== Frontend.password) throw protocolViolation('expected a password message');
    return answer;
  }

  return async (challenge, upstreamTls, channelBinding) => {
    const { request, data } = challenge;
    if (request === Authentication.ok && !challenged && !isLoopback(peer.address)) throw passwordRequired(user);
    challenged = true;
    if (request === Authentication.sasl && upstreamTls && peer.confidential) {
      own = passwordAuthenticator(user, new FieldReader(await ask(Authentication.cleartext)).string());
    }
    if (own) return own(challenge, upstreamTls, channelBinding);
    if (!RELAYED.includes(request)) throw unsupportedAuthentication();
    // The client is told that it is in only once the proxy has made its own checks.
    if (request === Authentication.ok) return undefined;
    if (request === Authentication.saslFinal) return void client.socket.write(encodeAuthentication(request, data));
    if (request !== Authentication.sasl) return ask(request, data);
    // Channel binding would tie the proof to a certificate that the client does not see.
    if (!data.toString().split('\0').includes(SCRAM)) throw unsupportedAuthentication();
    return ask(request, cstring(SCRAM), cstring(''));
  };
}

function passwordNeedsTls(): Refusal {
  return new Refusal('the database server asks for a cleartext password, which pacsql accepts only over TLS', {
    sqlstate: ConnectionState.invalidAuthorization,
    hint: 'Connect with sslmode=require to a proxy that has a certificate, or use scram-sha-256 in pg_hba.conf.',
  });
}

function passwordRequired(user: string): Refusal {
  return new Refusal(`user "${user}" may log in through pacsql only from the proxy's own host`, {
    sqlstate: ConnectionState.invalidAuthorization,
    detail: 'The database server asks the proxy for no password, so nothing would show who is connecting.',
    hint: "Use scram-sha-256 in pg_hba.conf for connections from the proxy's host.",
  });
}
