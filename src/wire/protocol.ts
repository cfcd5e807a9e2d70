import { Refusal } from '../sql/refusal.js';

const code = (letter: string): number => letter.charCodeAt(0);

/** Type bytes of the messages a client sends. */
export const Frontend = {
  bind: code('B'),
  close: code('C'),
  copyData: code('d'),
  copyDone: code('c'),
  copyFail: code('f'),
  describe: code('D'),
  execute: code('E'),
  flush: code('H'),
  functionCall: code('F'),
  parse: code('P'),
  password: code('p'),
  query: code('Q'),
  sync: code('S'),
  terminate: code('X'),
} as const;

/** Type bytes of the messages a server sends. */
export const Backend = {
  authentication: code('R'),
  backendKeyData: code('K'),
  bindComplete: code('2'),
  closeComplete: code('3'),
  commandComplete: code('C'),
  copyData: code('d'),
  copyInResponse: code('G'),
  dataRow: code('D'),
  emptyQueryResponse: code('I'),
  errorResponse: code('E'),
  negotiateProtocolVersion: code('v'),
  noData: code('n'),
  noticeResponse: code('N'),
  notificationResponse: code('A'),
  parameterDescription: code('t'),
  parameterStatus: code('S'),
  parseComplete: code('1'),
  portalSuspended: code('s'),
  readyForQuery: code('Z'),
  rowDescription: code('T'),
} as const;

export const Authentication = { ok: 0, cleartext: 3, md5: 5, sasl: 10, saslContinue: 11, saslFinal: 12 } as const;

export const TransactionStatus = { idle: code('I'), open: code('T'), failed: code('E') } as const;

/** A type byte and a length. */
export const HEADER_BYTES = 5;

export const ALPN_PROTOCOL = 'postgresql';

export const ConnectionState = {
  failure: '08006',
  protocolViolation: '08P01',
  invalidAuthorization: '28000',
  invalidPassword: '28P01',
  unknownDatabase: '3D000',
  tooManyConnections: '53300',
  shutdown: '57P01',
} as const;

export function protocolViolation(message: string, hint?: string): Refusal {
  return new Refusal(message, { sqlstate: ConnectionState.protocolViolation, hint });
}

export function upstreamLost(): Refusal {
  return new Refusal('the connection to the database server was lost', {
    sqlstate: ConnectionState.failure,
    hint: 'Connect again once the server is back.',
  });
}
