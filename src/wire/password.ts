import type { TLSSocket } from 'node:tls';
import sasl, { type SaslSession } from 'pg/lib/crypto/sasl.js';
import utils from 'pg/lib/crypto/utils.js';
import { serialize } from 'pg-protocol';
import { Refusal } from '../sql/refusal.js';
import type { AuthenticationRequest } from './backend.js';
import type { ChannelBinding } from './login-rules.js';
import { Authentication, ConnectionState, protocolViolation } from './protocol.js';

/** Sees each authentication request of one login, the final "ok" included, and gives the message that answers it. */
export type Authenticator = (
  request: AuthenticationRequest,
  tls: TLSSocket | undefined,
  channelBinding?: ChannelBinding,
) => Promise<Buffer | undefined>;

export function unsupportedAuthentication(): Refusal {
  return new Refusal('the database server asks for a kind of authentication that pacsql does not support', {
    sqlstate: ConnectionState.invalidAuthorization,
    hint: 'Use scram-sha-256 for this role in pg_hba.conf.',
  });
}

export function passwordAuthenticator(user: string, password: string): Authenticator {
  let scram: SaslSession | undefined;
  return async ({ request, data }, transport, channelBinding) => {
    const tls = channelBinding === 'disable' ? undefined : transport;
    if (request === Authentication.ok) {
      if (scram) throw protocolViolation('the database server did not finish the SCRAM exchange');
      return undefined;
    }
    if (password === '') {
      throw new Refusal(`no password was given for user "${user}"`, { sqlstate: ConnectionState.invalidPassword });
    }
    if (request === Authentication.cleartext) return serialize.password(password);
    if (request === Authentication.md5) {
      return serialize.password(await utils.postgresMd5PasswordHash(user, password, data));
    }
    if (request === Authentication.sasl) {
      scram = sasl.startSession(data.toString().split('\0'), tls);
      return serialize.sendSASLInitialResponseMessage(scram.mechanism, scram.response);
    }
    if (request === Authentication.saslContinue && scram) {
      await sasl.continueSession(scram, password, data.toString(), tls);
      return serialize.sendSCRAMClientFinalMessage(scram.response);
    }
    if (request === Authentication.saslFinal && scram) {
      sasl.finalizeSession(scram, data.toString());
      scram = undefined;
      return undefined;
    }
    throw unsupportedAuthentication();
  };
}
