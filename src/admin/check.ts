import { inCatalogSnapshot, readCatalog } from '../catalog/load.js';
import { readAccess } from '../catalog/roles.js';
import { currentDatabase, withConnection } from '../ddl/connect.js';
import {
  analystGrants,
  defaultGrants,
  definerFunctions,
  grantedDerivatives,
  publishedTables,
  suspectTables,
} from './check-access.js';
import { blockingCode } from './check-code.js';
import { lostGrants, openPersonalColumns, protectedListings } from './check-drift.js';
import { closedSchemas, staleGrants } from './check-grants.js';
import { loginRules } from './check-logins.js';
import { linkIndexes, nullLinks, otherUnits, roleSettings, serviceRights, stalePolicy } from './check-policy.js';
import type { Finding, Inspection } from './finding.js';

export type { Finding };

export interface CheckOptions {
  /** Addresses or ranges that the proxy connects from. Without them, any rule for a single host passes. */
  readonly proxyHosts?: readonly string[];
}

const CHECKS: readonly ((inspection: Inspection) => Finding[] | Promise<Finding[]>)[] = [
  analystGrants,
  grantedDerivatives,
  definerFunctions,
  suspectTables,
  defaultGrants,
  publishedTables,
  protectedListings,
  openPersonalColumns,
  lostGrants,
  stalePolicy,
  staleGrants,
  closedSchemas,
  roleSettings,
  otherUnits,
  nullLinks,
  serviceRights,
  linkIndexes,
  blockingCode,
];

/** Looks for what would undo the protection, leaks first. It changes nothing. */
export function check(adminUrl: string, { proxyHosts = [] }: CheckOptions = {}): Promise<Finding[]> {
  return withConnection(adminUrl, (client) =>
    inCatalogSnapshot(client, async () => {
      const catalog = await readCatalog(client);
      const access = await readAccess(client);
      const analysts = access.accounts.filter(
        ({ name }) => name === 'pacsql_analyst' || catalog.roles.get(name)?.admin === false,
      );
      const inspection = { client, catalog, access, analysts, database: await currentDatabase(client) };
      const findings = await loginRules(inspection, proxyHosts);
      for (const run of CHECKS) findings.push(...(await run(inspection)));
      return findings.sort((a, b) => Number(b.severity === 'leak') - Number(a.severity === 'leak'));
    }),
  );
}

export function formatFindings(findings: readonly Finding[]): string {
  const count = (severity: Finding['severity']): string => {
    const total = findings.filter((finding) => finding.severity === severity).length;
    return `${total} ${severity}${total === 1 ? '' : 's'}`;
  };
  // Names come from the database, and must not steer the terminal.
  const shown = (text: string): string => text.replace(/(?!\n)\p{Cc}/gu, '\ufffd').replaceAll('\n', '\n       ');
  const entries = findings.map(
    ({ severity, code, message, fix }) =>
      `${severity.toUpperCase()} [${code}] ${shown(message)}\n  Fix: ${shown(fix)}\n\n`,
  );
  return `${entries.join('')}${count('leak')}, ${count('warning')}.\n`;
}
