import { connect } from 'node:net';
import { serialize } from 'pg-protocol';
import {
  decodeAuthentication,
  decodeBackendKey,
  decodeColumnTypes,
  decodeParameterStatus,
  decodeParameterTypes,
  decodeReport,
} from '../../src/wire/backend.js';
import { DataRowReader } from '../../src/wire/data-row.js';
import { FieldReader, cstring, message, uint16, uint32 } from '../../src/wire/fields.js';
import { encodeBind, encodeParse } from '../../src/wire/frontend.js';
import { passwordAuthenticator } from '../../src/wire/password.js';
import { Dialogue, PeerClosed } from '../../src/wire/socket.js';
import type { CancelKey } from '../../src/wire/startup.js';
import { parseTarget } from '../../src/wire/target.js';

export const query = serialize.query;
export const sync = serialize.sync();
export const flush = serialize.flush();
export const parse = (sql: string, name = '', types: number[] = []) => encodeParse(name, sql, types);
export const execute = (portal = '', rows = 0) => serialize.execute({ portal, rows });
export const describeStatement = (name = '') => serialize.describe({ type: 'S', name });
export const describePortal = (name = '') => serialize.describe({ type: 'P', name });
export const closeStatement = (name = '') => serialize.close({ type: 'S', name });
export const closePortal = (name = '') => serialize.close({ type: 'P', name });

/** A string is sent as text, and a Buffer as binary. */
export function bind({
  portal = '',
  statement = '',
  values = [] as (string | Buffer | null)[],
  formats = [] as number[],
} = {}) {
  return encodeBind({
    portal,
    statement,
    resultFormats: formats,
    values: values.map((value) =>
      typeof value === 'string' ? { format: 'text', value: Buffer.from(value) } : { format: 'binary', value },
    ),
  });
}

/** Parse, Bind and Execute. */
export const run = (sql: string, values: string[] = []) => Buffer.concat([parse(sql), bind({ values }), execute()]);

const packet = (...fields: Buffer[]) => message(0, fields).subarray(1);

export function startupPacket(parameters: Record<string, string>, minorVersion = 0) {
  return packet(uint16(3), uint16(minorVersion), ...Object.entries(parameters).flat().map(cstring), cstring(''));
}

export const cancelPacket = ({ processId, secret }: CancelKey) => packet(uint32(80877102), uint32(processId), secret);

const PLAIN_NAMES: Record<string, string> = {
  '1': 'ParseComplete',
  '2': 'BindComplete',
  '3': 'CloseComplete',
  c: 'CopyDone',
  G: 'CopyInResponse',
  H: 'CopyOutResponse',
  I: 'EmptyQueryResponse',
  K: 'BackendKeyData',
  n: 'NoData',
  s: 'PortalSuspended',
};

const show = (field: Buffer | null) =>
  field === null ? 'NULL' : /^[ -~]*$/.test(field.toString('latin1')) ? field.toString() : field.toString('hex');

/** One line for a message, with what a client would act on. */
export function summarise(bytes: Buffer): string {
  const type = bytes.toString('latin1', 0, 1);
  const fields = new FieldReader(bytes);
  switch (type) {
    case 'C':
      return `Complete ${fields.string()}`;
    case 'D':
      return `Row ${new DataRowReader().read(bytes).fields().map(show).join('|')}`;
    case 'd':
      return `CopyData ${fields.rest().toString().trimEnd()}`;
    case 'E':
    case 'N':
      return `${decodeReport(bytes).S} ${decodeReport(bytes).C}`;
    case 'R':
      return `Authentication ${fields.uint32()}`;
    case 'S':
      return `Status ${decodeParameterStatus(bytes).join('=')}`;
    case 'T': {
      const types = decodeColumnTypes(bytes);
      const columns = fields.list(() => [fields.string(), fields.bytes(18).readUInt16BE(16)]);
      return `Columns ${columns.map(([name, binary], i) => `${name}:${types[i]}${binary ? 'b' : ''}`).join(' ')}`;
    }
    case 't':
      return `Parameters ${decodeParameterTypes(bytes).join(' ')}`.trim();
    case 'v': {
      const minorVersion = fields.uint32() & 0xffff;
      return [`Negotiate 3.${minorVersion}`, ...Array.from({ length: fields.uint32() }, () => fields.string())].join(
        ' ',
      );
    }
    case 'Z':
      return `Ready ${fields.rest().toString()}`;
    default:
      return PLAIN_NAMES[type] ?? `unknown ${type}`;
  }
}

/** A client that sends exactly the messages it is given. */
export class WireClient {
  key!: CancelKey;
  /** The fields of the last ErrorResponse. */
  error: ReturnType<typeof decodeReport> = {};

  constructor(public dialogue: Dialogue) {}

  static open(port: number, localAddress?: string) {
    return new WireClient(new Dialogue(connect({ host: '127.0.0.1', port, localAddress, noDelay: true })));
  }

  static async connect(url: string, parameters: Record<string, string> = {}) {
    const client = WireClient.open(parseTarget(url).port);
    const lines = await client.logIn(url, parameters);
    if (lines.at(-1) !== 'Ready I') throw new Error(`login failed: ${client.error.M}`);
    return client;
  }

  logIn(url: string, parameters: Record<string, string> = {}, minorVersion = 0) {
    const { user, database } = parseTarget(url);
    this.send(startupPacket({ user, database, ...parameters }, minorVersion));
    return this.authenticate(url);
  }

  /** Answers challenges until the server is ready or gone. Parameter statuses are left out. */
  async authenticate(url: string) {
    const { user, password } = parseTarget(url);
    const authenticator = passwordAuthenticator(user, password);
    const lines = await this.until('Ready', async (bytes) => {
      if (summarise(bytes) === 'BackendKeyData') this.key = decodeBackendKey(bytes);
      const answer =
        summarise(bytes).startsWith('Auth') && (await authenticator(decodeAuthentication(bytes), undefined));
      if (answer) this.send(answer);
    });
    return lines.filter((line) => !line.startsWith('Status'));
  }

  send(...messages: Buffer[]) {
    this.dialogue.socket.write(Buffer.concat(messages));
    return this;
  }

  /** The lines up to the first that starts with `prefix`, or up to "closed". */
  async until(prefix: string, onMessage?: (bytes: Buffer) => Promise<void>) {
    const lines: string[] = [];
    try {
      while (!lines.at(-1)?.startsWith(prefix)) {
        const bytes = await this.dialogue.read((reader) => reader.next(Infinity));
        if (bytes.toString('latin1', 0, 1) === 'E') this.error = decodeReport(bytes);
        lines.push(summarise(bytes));
        await onMessage?.(bytes);
      }
    } catch (error) {
      if (!(error instanceof PeerClosed)) throw error;
      lines.push('closed');
    }
    return lines;
  }

  /** Sends messages that end in one Sync or Query, and reads the whole reply. */
  ask(...messages: Buffer[]) {
    return this.send(...messages).until('Ready');
  }

  close() {
    this.dialogue.socket.destroy();
  }
}
