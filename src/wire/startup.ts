import { isUtf8 } from 'node:buffer';
import { Refusal, SqlState } from '../sql/refusal.js';
import { FieldReader } from './fields.js';
import { protocolViolation } from './protocol.js';

/** Postgres's own limit. */
export const MAX_STARTUP_BYTES = 10_000;

const CANCEL_REQUEST = 80877102;
const SSL_REQUEST = 80877103;
const GSS_REQUEST = 80877104;

export interface CancelKey {
  readonly processId: number;
  readonly secret: Buffer;
}

export interface Startup {
  readonly kind: 'startup';
  readonly minorVersion: number;
  readonly parameters: ReadonlyMap<string, string>;
}

export type StartupPacket =
  Startup | { readonly kind: 'ssl' } | { readonly kind: 'gss' } | { readonly kind: 'cancel'; readonly key: CancelKey };

export function decodeStartup(packet: Buffer): StartupPacket {
  const fields = new FieldReader(packet, 4);
  const version = fields.uint32();
  if (version === CANCEL_REQUEST) return { kind: 'cancel', key: { processId: fields.uint32(), secret: fields.rest() } };
  if (version === SSL_REQUEST || version === GSS_REQUEST) {
    fields.end();
    return { kind: version === SSL_REQUEST ? 'ssl' : 'gss' };
  }
  const [major, minorVersion] = [version >>> 16, version & 0xffff];
  if (major !== 3) {
    throw new Refusal(`unsupported frontend protocol ${major}.${minorVersion}: server supports 3.0 to 3.2`, {
      sqlstate: SqlState.featureNotSupported,
    });
  }
  if (!isUtf8(packet.subarray(8))) throw protocolViolation('startup parameters must be UTF-8');
  const parameters = new Map<string, string>();
  for (let name = fields.string(); name !== ''; name = fields.string()) parameters.set(name, fields.string());
  fields.end();
  return { kind: 'startup', minorVersion, parameters };
}
