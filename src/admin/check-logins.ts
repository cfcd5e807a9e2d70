import { BlockList, isIP } from 'node:net';
import { nameList, serviceLoginName } from '../catalog/names.js';
import { RoleGraph, type Account } from '../catalog/roles.js';
import { readObjects } from '../catalog/rows.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { warning, type Finding, type Inspection } from './finding.js';

/** An address range, or with no prefix a host name or a keyword such as `all`. */
interface Origin {
  readonly address: string;
  readonly prefix?: number;
}

interface Rule extends Origin {
  readonly line: number;
  readonly type: string;
  readonly databases: readonly string[];
  readonly users: readonly string[];
  readonly method: string;
}

const MAY_READ_RULES = `
  SELECT quote_ident(current_user) AS login,
    has_table_privilege('pg_hba_file_rules', 'SELECT') AND has_function_privilege('pg_hba_file_rules()', 'EXECUTE') AS allowed`;

/** From version 16 on, an entry that starts with a slash is a regular expression. */
const matching = (entries: string, catalog: string, name: string): string => `ARRAY(
  SELECT ${name}::text FROM ${catalog}, unnest(${entries}) entry WHERE CASE WHEN entry ^@ '/' THEN ${name} ~ substr(entry, 2) END)`;

// A mask's prefix length is the longest prefix it shares with a mask of all ones.
const RULES = `
  SELECT line_number AS line, type, coalesce(address, 'local') AS address,
    database || ${matching('database', 'pg_database', 'datname')} AS databases,
    user_name || ${matching('user_name', 'pg_roles', 'rolname')} AS users,
    masklen(inet_merge(netmask::inet, netmask::inet | ~netmask::inet)) AS prefix, auth_method AS method
  FROM pg_hba_file_rules WHERE error IS NULL`;

const ON_THE_SERVER: readonly Origin[] = [
  { address: 'local' },
  { address: 'samehost' },
  { address: 'localhost' },
  { address: '127.0.0.0', prefix: 8 },
  { address: '::1', prefix: 128 },
];

const bitsOf = (address: string): number => (isIP(address) === 4 ? 32 : 128);

function parseOrigin(text: string): Origin {
  const [, address = '', prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(text) ?? [];
  if (isIP(address) && Number(prefix ?? 0) <= bitsOf(address))
    return { address, prefix: Number(prefix ?? bitsOf(address)) };
  if (address && prefix === undefined) return { address };
  throw new Refusal(`"${text}" is not an address or a range`, {
    sqlstate: SqlState.invalidParameterValue,
    hint: 'Write it as in pg_hba.conf, such as 10.0.0.5 or 10.0.1.0/24.',
  });
}

function contains(outer: Origin, inner: Origin): boolean {
  if (outer.address === 'all') return inner.address !== 'local';
  if (outer.prefix === undefined || inner.prefix === undefined) return outer.address === inner.address;
  if (isIP(outer.address) !== isIP(inner.address) || outer.prefix > inner.prefix) return false;
  const family = isIP(outer.address) === 4 ? 'ipv4' : 'ipv6';
  const range = new BlockList();
  range.addSubnet(outer.address, outer.prefix, family);
  return range.check(inner.address, family);
}

function isOneHost({ address, prefix }: Origin): boolean {
  return prefix === undefined ? !/^(all$|samenet$|\.)/.test(address) : prefix === bitsOf(address);
}

/** Postgres uses the first rule that fits, so a rule is dead if an earlier one fits wherever it does. */
function liveRules(rules: readonly Rule[]): Rule[] {
  const shadows = (earlier: Rule, rule: Rule): boolean =>
    (earlier.type === rule.type || (earlier.type === 'host' && rule.type !== 'local')) && contains(earlier, rule);
  return rules.filter(
    (rule, index) => rule.method !== 'reject' && !rules.slice(0, index).some((it) => shadows(it, rule)),
  );
}

/** Without `proxyHosts`, any rule for a single host is taken to be for the proxy's. */
export async function loginRules(inspection: Inspection, proxyHosts: readonly string[]): Promise<Finding[]> {
  const { client, access, analysts, database } = inspection;
  const trusted = [...ON_THE_SERVER, ...proxyHosts.map(parseOrigin)];
  const [reader] = await readObjects<{ login: string; allowed: boolean }>(client, MAY_READ_RULES);
  if (!reader?.allowed) {
    const message = 'This login may not read pg_hba.conf, so login rules were not checked.';
    const fix = [
      "Make sure that every login needs a password, and that a firewall admits analysts from the proxy's host only.",
      'Or have a superuser run this in the same database, and check again:',
      `GRANT SELECT ON pg_hba_file_rules TO ${reader?.login}; GRANT EXECUTE ON FUNCTION pg_hba_file_rules() TO ${reader?.login};`,
    ].join('\n');
    return [{ severity: 'warning', code: 'login-rules-unread', message, fix }];
  }
  const rules = await readObjects<Rule>(client, RULES);
  const graph = new RoleGraph(access, () => false);
  const service = access.accounts.filter(({ name }) => name === serviceLoginName(database));
  const roles = [...new Map([...analysts, ...graph.logins(), ...service].map((role) => [role.oid, role])).values()];
  const rulesFor = new Map(
    roles.map((role) => [role.oid, liveRules(rules.filter((rule) => applies(rule, role, database, graph)))]),
  );

  // pg_hba.conf counts them as members, though they only manage the groups or one of their roles.
  const managers = access.accounts.filter(
    (role) =>
      role.login && !service.includes(role) && !graph.isAnalyst(role) && graph.belongsTo(role.oid, 'pacsql_analyst'),
  );

  return rules.flatMap((rule, index): Finding[] => {
    const admitted = (among: readonly Account[]): string =>
      nameList(among.filter(({ oid }) => rulesFor.get(oid)?.includes(rule)).map(({ name }) => name));
    const where = `pg_hba.conf line ${rule.line} (${rule.address}${rule.prefix === undefined ? '' : `/${rule.prefix}`})`;
    const findings: Finding[] = [];
    if (rule.method === 'trust' && admitted(roles)) {
      const message = `${where} lets anyone log in as ${admitted(roles)} with no password.`;
      findings.push({
        severity: 'leak',
        code: 'no-password',
        message,
        fix: 'Change its method to scram-sha-256, and reload.',
      });
    }
    const isAdmitted = (role: Account): boolean =>
      rules.slice(0, index).some((it) => it.method !== 'reject' && applies(withoutGroups(it), role, database, graph));
    const shutOut = managers
      .filter((role) => rule.method === 'reject' && rule.type !== 'local' && applies(rule, role, database, graph))
      .filter((role) => !applies(withoutGroups(rule), role, database, graph) && !isAdmitted(role))
      .map(({ name }) => name);
    if (shutOut.length > 0) {
      const message = `${where} also rejects ${nameList(shutOut)}, since admins and whoever created an analyst count as members.`;
      findings.push(warning('locked-out', message, 'Put a rule for each above it, and reload.'));
    }
    const isProxy = trusted.some((origin) => contains(origin, rule)) || (proxyHosts.length === 0 && isOneHost(rule));
    if (!isProxy && admitted(analysts)) {
      findings.push({
        severity: 'leak',
        code: 'proxy-bypass',
        message: `${where} lets ${admitted(analysts)} connect without going through the proxy.`,
        fix: `Put these lines above it, below any for ${nameList(managers.map(({ name }) => name)) || 'admins'}, and reload:\n${bypassFix(proxyHosts)}`,
      });
    }
    return findings;
  });
}

function withoutGroups(rule: Rule): Rule {
  return { ...rule, users: rule.users.filter((entry) => !['+pacsql_analyst', '+pacsql_service'].includes(entry)) };
}

function bypassFix(proxyHosts: readonly string[]): string {
  const origins = proxyHosts
    .map(parseOrigin)
    .map(({ address, prefix }) => (prefix === undefined ? address : `${address}/${prefix}`));
  const admit = (origins.length > 0 ? origins : ["<the proxy's address>/32"]).map(
    (origin) => `host all +pacsql_analyst ${origin} scram-sha-256`,
  );
  return [...admit, 'host all +pacsql_analyst all reject'].join('\n');
}

function applies(rule: Rule, role: Account, database: string, graph: RoleGraph): boolean {
  const matches = (entry: string, name: string): boolean => entry === 'all' || entry === name;
  const isUser = (entry: string): boolean =>
    entry.startsWith('+') ? graph.belongsTo(role.oid, entry.slice(1)) : matches(entry, role.name);
  const isDatabase = (entry: string): boolean =>
    matches(entry, database) ||
    (entry === 'sameuser' && role.name === database) ||
    (/^same(role|group)$/.test(entry) && graph.belongsTo(role.oid, database));
  return rule.users.some(isUser) && rule.databases.some(isDatabase);
}
