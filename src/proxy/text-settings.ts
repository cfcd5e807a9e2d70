import type { Role } from '../catalog/model.js';
import { checkServerSetting } from '../gate/server-settings.js';
import { notSupported } from './errors.js';

/** The settings that decide how Postgres reads a statement's bytes. It reports every change to them. */
export const TEXT_SETTINGS: readonly string[] = ['client_encoding', 'standard_conforming_strings'];

/** Catches a change that no statement spelt out, such as one made inside a function. */
export function checkReportedSetting(name: string, value: string, role: Role, serverEncoding: string): void {
  if (!TEXT_SETTINGS.includes(name)) return;
  checkServerSetting(name, value, role);
  // SQL_ASCII means no conversion, which is harmless only where none is needed.
  if (value === 'SQL_ASCII' && serverEncoding !== 'UTF8' && serverEncoding !== 'SQL_ASCII') {
    throw notSupported(`client_encoding cannot be SQL_ASCII in a ${serverEncoding} database`, 'Use UTF8.');
  }
}
