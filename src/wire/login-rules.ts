import { Refusal } from '../sql/refusal.js';
import type { AuthenticationRequest } from './backend.js';
import { FieldReader } from './fields.js';
import type { ConnectionOptions } from './options.js';
import { Authentication, ConnectionState } from './protocol.js';
import { badUrl } from './url.js';

export type ChannelBinding = 'disable' | 'prefer' | 'require';

/** What a server must do at login to be believed. */
export interface LoginRules {
  readonly channelBinding: ChannelBinding;
  /** The methods that it may ask for, in the words of `require_auth`. */
  readonly methods: readonly string[];
}

const METHODS = ['password', 'md5', 'gss', 'sspi', 'scram-sha-256', 'oauth', 'none'];
const METHOD_OF_REQUEST: ReadonlyMap<number, string> = new Map([
  [Authentication.cleartext, 'password'],
  [Authentication.md5, 'md5'],
  [Authentication.sasl, 'scram-sha-256'],
]);
const BOUND_SCRAM = 'SCRAM-SHA-256-PLUS';

export function readLoginRules(options: ConnectionOptions): LoginRules {
  const channelBinding = options.choice('channel_binding', ['disable', 'prefer', 'require']) ?? 'prefer';
  const listed = options.text('require_auth')?.split(',');
  if (!listed) return { channelBinding, methods: METHODS };
  const prefix = listed[0]?.startsWith('!') ? '!' : '';
  const named = METHODS.filter((method) => listed.includes(prefix + method));
  if (named.length !== listed.length) {
    throw badUrl(
      `${options.source('require_auth')} is not a list of distinct methods.`,
      `Choose from ${METHODS.join(', ')}, with ! before all of them or none.`,
    );
  }
  return { channelBinding, methods: prefix ? METHODS.filter((method) => !named.includes(method)) : named };
}

/** Holds one login to the rules, whoever answers its challenges. It refuses before a password is sent. */
export class LoginWatch {
  private method = 'none';
  private finished = true;
  private accepted = false;

  constructor(
    private readonly rules: LoginRules,
    private readonly encrypted: boolean,
  ) {}

  get challenged(): boolean {
    return this.method !== 'none';
  }

  onRequest({ request, data }: AuthenticationRequest): void {
    const { methods, channelBinding } = this.rules;
    if (request === Authentication.saslFinal) this.finished = true;
    const method = request === Authentication.ok ? this.method : METHOD_OF_REQUEST.get(request);
    if (method === undefined) return;
    if (!methods.includes(method)) {
      throw distrusted(
        `It asks for ${method === 'none' ? 'no' : method} authentication, which require_auth rules out.`,
      );
    }
    if (!this.finished) throw distrusted('It did not finish the SCRAM exchange.');
    this.method = method;
    this.finished = request !== Authentication.sasl;
    this.accepted = request === Authentication.ok;
    const offersBinding = this.accepted || data.toString().split('\0').includes(BOUND_SCRAM);
    if (channelBinding !== 'require' || (method === 'scram-sha-256' && this.encrypted && offersBinding)) return;
    throw distrusted('It does not offer SCRAM bound to TLS, which channel_binding requires.');
  }

  /** A server could skip authentication altogether. */
  onReady(): void {
    if (!this.accepted) throw distrusted('It did not finish authentication.');
  }

  onAnswer({ request }: AuthenticationRequest, answer: Buffer): void {
    if (request !== Authentication.sasl || this.rules.channelBinding !== 'require') return;
    if (new FieldReader(answer).string() === BOUND_SCRAM) return;
    throw new Refusal("the proxy's URL has channel_binding=require, which a login without TLS cannot meet", {
      sqlstate: ConnectionState.invalidAuthorization,
      hint: 'Connect with sslmode=require to a proxy that has a certificate.',
    });
  }
}

function distrusted(detail: string): Refusal {
  return new Refusal('cannot trust the database server', {
    sqlstate: ConnectionState.failure,
    detail,
    hint: "Check the URL, and the method in the server's pg_hba.conf.",
  });
}
