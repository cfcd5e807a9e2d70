import { Refusal, SqlState } from '../sql/refusal.js';
import type { Oid } from '../sql/values.js';
import { FieldReader, cstring, message, uint32 } from './fields.js';
import { Backend } from './protocol.js';
import type { CancelKey } from './startup.js';

/** The fields of an ErrorResponse or NoticeResponse, under the protocol's one-letter codes. */
export type Report = Readonly<Record<string, string | undefined>>;

export function decodeReport(errorOrNotice: Buffer): Report {
  const fields = new FieldReader(errorOrNotice);
  const report: Record<string, string> = {};
  for (let code = fields.byte(); code !== 0; code = fields.byte()) report[String.fromCharCode(code)] = fields.string();
  return report;
}

export function encodeReport(type: number, report: Report): Buffer {
  const fields = Object.entries(report).flatMap(([code, text]) =>
    // A zero byte would end the field early and let the rest pass for further fields.
    text === undefined ? [] : [cstring(code + text.replaceAll('\0', '\uFFFD'))],
  );
  return message(type, [...fields, cstring('')]);
}

/** An error that Postgres raised. */
export class UpstreamError extends Refusal {
  constructor(readonly report: Report) {
    super(report.M ?? 'error', { sqlstate: report.C ?? SqlState.internalError, detail: report.D, hint: report.H });
  }
}

export function isFatal(report: Report): boolean {
  return report.V === 'FATAL' || report.V === 'PANIC';
}

/** The routines whose reports name processes. Their wording depends on the server's language. */
const NAMES_PROCESSES = /^(pg_signal_backend|pg_wait_until_termination|DeadLockReport)$/;
const TEMPORARY_FILE = /(?<=pgsql_tmp)\d+/g;

/** Process ids count the server's forks, which tell how far a private query has got. */
export function withoutProcessIds(errorOrNotice: Buffer): Buffer {
  const report = decodeReport(errorOrNotice);
  const ids = NAMES_PROCESSES.test(report.R ?? '') ? /\d+/g : TEMPORARY_FILE;
  const [M, D] = [report.M, report.D].map((text) => text?.replace(ids, '?'));
  return M === report.M && D === report.D
    ? errorOrNotice
    : encodeReport(errorOrNotice.readUInt8(0), { ...report, M, D });
}

/** `position` counts characters from 1. What Postgres said of where it was is left out: that is SQL the proxy wrote. */
export function encodeError(error: Refusal, severity: 'ERROR' | 'FATAL', position?: number): Buffer {
  const { sqlstate, detail, hint } = error.fields;
  return encodeReport(Backend.errorResponse, {
    S: severity,
    V: severity,
    C: sqlstate,
    M: error.message,
    D: detail,
    H: hint,
    P: position?.toString(),
    // Drivers decide from the routine whether to prepare a statement again.
    R: error instanceof UpstreamError ? error.report.R : undefined,
  });
}

export function encodeNotice(text: string): Buffer {
  return encodeReport(Backend.noticeResponse, { S: 'NOTICE', V: 'NOTICE', C: '00000', M: text });
}

export function encodeCommandComplete(tag: string): Buffer {
  return message(Backend.commandComplete, [cstring(tag)]);
}

export function encodeAuthentication(request: number, ...data: readonly Buffer[]): Buffer {
  return message(Backend.authentication, [uint32(request), ...data]);
}

export interface AuthenticationRequest {
  readonly request: number;
  readonly data: Buffer;
}

export function decodeAuthentication(authentication: Buffer): AuthenticationRequest {
  const fields = new FieldReader(authentication);
  return { request: fields.uint32(), data: fields.rest() };
}

export function encodeBackendKey({ processId, secret }: CancelKey): Buffer {
  return message(Backend.backendKeyData, [uint32(processId), secret]);
}

export function decodeBackendKey(backendKeyData: Buffer): CancelKey {
  const fields = new FieldReader(backendKeyData);
  return { processId: fields.uint32(), secret: Buffer.from(fields.rest()) };
}

export function encodeNegotiation(minorVersion: number, unknownOptions: readonly string[]): Buffer {
  return message(Backend.negotiateProtocolVersion, [
    uint32((3 << 16) | minorVersion),
    uint32(unknownOptions.length),
    ...unknownOptions.map(cstring),
  ]);
}

export function decodeParameterStatus(parameterStatus: Buffer): [name: string, value: string] {
  const fields = new FieldReader(parameterStatus);
  return [fields.string(), fields.string()];
}

export function decodeParameterTypes(parameterDescription: Buffer): Oid[] {
  const fields = new FieldReader(parameterDescription);
  return fields.list(() => fields.uint32());
}

export function decodeColumnTypes(rowDescription: Buffer): Oid[] {
  const fields = new FieldReader(rowDescription);
  return fields.list(() => {
    fields.string();
    // The type follows the source table and column, and precedes the size, modifier and format.
    return fields.bytes(18).readUInt32BE(6);
  });
}
