import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { createSecureContext, type SecureContext, type SecureContextOptions, type SecureVersion } from 'node:tls';
import type { ConnectionOptions } from './options.js';
import { badUrl } from './url.js';

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;
const VERSIONS: readonly SecureVersion[] = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];

export interface TlsOptions {
  /** Whether a connection may do without TLS, and if so which kind is tried first. */
  readonly use: 'allow' | 'prefer' | 'require';
  readonly direct: boolean;
  readonly verify: 'nothing' | 'chain' | 'host';
  readonly sendsName: boolean;
  readonly context: SecureContext;
}

/** Undefined if TLS is never to be used. */
export function readTlsOptions(options: ConnectionOptions, overUnixSocket: boolean): TlsOptions | undefined {
  const trustsSystem = options.text('sslrootcert') === 'system';
  const mode = options.choice('sslmode', SSL_MODES) ?? (trustsSystem ? 'verify-full' : 'prefer');
  if (trustsSystem && mode !== 'verify-full') {
    throw badUrl(
      `${options.source('sslmode')} is too weak for sslrootcert=system, since anyone can get such a certificate.`,
      'Use sslmode=verify-full.',
    );
  }
  const required = mode === 'require' || mode === 'verify-ca' || mode === 'verify-full';
  const direct = options.choice('sslnegotiation', ['postgres', 'direct']) === 'direct';
  if (direct && !required) throw badUrl('sslnegotiation=direct cannot do without TLS.', 'Add sslmode=require.');
  const sendsCertificate = options.choice('sslcertmode', ['allow', 'disable']) !== 'disable';
  const versions = { minVersion: versionOf(options, 'min'), maxVersion: versionOf(options, 'max') };
  if (mode === 'disable' || overUnixSocket) return undefined;

  const { SSL_CERT_FILE } = options.env;
  const ca = trustsSystem
    ? SSL_CERT_FILE && read(SSL_CERT_FILE, 'SSL_CERT_FILE')
    : fileOf(options, 'sslrootcert', 'root.crt');
  const hasRoots = trustsSystem || ca !== undefined;
  if (!hasRoots && mode.startsWith('verify')) {
    throw badUrl(
      `sslmode=${mode} needs root certificates, and ~/.postgresql/root.crt does not exist.`,
      'Name a file with sslrootcert, or trust the public authorities with sslrootcert=system&sslmode=verify-full.',
    );
  }
  const crl = hasRoots ? fileOf(options, 'sslcrl', 'root.crl')?.match(/-----BEGIN[^]*?-----END.*|^[^]+$/g) : undefined;
  const cert = sendsCertificate ? fileOf(options, 'sslcert', 'postgresql.crt') : undefined;
  const key = cert && fileOf(options, 'sslkey', 'postgresql.key');
  if (cert && !key) throw badUrl('There is a client certificate but no key for it.', 'Name the key with sslkey.');
  return {
    use: required ? 'require' : mode,
    direct,
    // Roots that are there are used, whatever the mode.
    verify: mode === 'verify-full' ? 'host' : hasRoots ? 'chain' : 'nothing',
    sendsName: options.choice('sslsni', ['0', '1']) !== '0',
    context: contextOf({ ca, crl: crl ?? undefined, cert, key, passphrase: options.text('sslpassword'), ...versions }),
  };
}

function versionOf(options: ConnectionOptions, end: 'min' | 'max'): SecureVersion | undefined {
  const name = `ssl_${end}_protocol_version`;
  const text = options.text(name)?.toLowerCase();
  return text
    ? (VERSIONS.find((version) => version.toLowerCase() === text) ?? options.choice(name, VERSIONS))
    : undefined;
}

/** The text of the file that an option names, or else of libpq's default one if that exists. */
function fileOf(options: ConnectionOptions, name: string, usualName: string): string | undefined {
  const usual = path.join(options.env.HOME || homedir(), '.postgresql', usualName);
  const file = options.text(name) ?? (existsSync(usual) ? usual : undefined);
  return file && read(file, options.source(name));
}

function read(file: string, source: string): string {
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw badUrl(`The file of ${source} cannot be read (${code}).`, 'Check its path and permissions.');
  }
  // Node would take an empty file for none, and trust its own roots.
  if (text.includes('-----BEGIN')) return text;
  throw badUrl(`The file of ${source} is not in PEM format.`, 'Convert it with openssl.');
}

function contextOf(options: SecureContextOptions): SecureContext {
  try {
    return createSecureContext(options);
  } catch (error) {
    throw badUrl(
      `Its TLS files cannot be used: ${(error as Error).message}.`,
      'Check sslcert, sslkey and sslpassword.',
    );
  }
}
