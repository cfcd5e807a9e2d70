import { FIRST_USER_OID } from '../catalog/fingerprint.js';
import type { RoleSetting } from '../catalog/model.js';
import { displayName, nameList, serviceLoginName } from '../catalog/names.js';
import { readObjects } from '../catalog/rows.js';
import { isLooser, settingNamed } from '../settings/check.js';
import type { SettingName } from '../settings/definitions.js';
import { ADMIT_SERVICE_LOGIN, workerFaults } from '../ddl/workers.js';
import type { Oid } from '../sql/values.js';
import { warning, type Finding, type Inspection } from './finding.js';
import { clausesOf, privateTables } from './guesses.js';
import { addLinkAction, paragraph } from './script.js';
import { ownerlessRows } from './surveys.js';

const LEADING_INDEX_COLUMNS = `
  SELECT indrelid::int8 AS relation, attname AS column
  FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
  WHERE indrelid >= ${FIRST_USER_OID} AND indisvalid AND indpred IS NULL`;

const UNREADABLE = `
  SELECT c.oid::int8, format('GRANT USAGE ON SCHEMA %s TO %I; GRANT SELECT ON %s TO %2$I;',
    relnamespace::regnamespace, rolname, c.oid::regclass) AS fix
  FROM pg_class c JOIN pg_roles r ON rolname = $1
  WHERE c.oid = ANY ($2) AND NOT (has_table_privilege(r.oid, c.oid, 'SELECT') AND has_schema_privilege(r.oid, relnamespace, 'USAGE'))`;

export function stalePolicy({ catalog }: Inspection): Finding[] {
  const none = catalog.declarations.some(({ isUnit }) => isUnit)
    ? []
    : [
        warning(
          'no-unit',
          'No privacy unit is declared, so nothing is protected.',
          'Start from pacsql suggest --unit <table>.',
        ),
      ];
  const dropped = catalog.declarations
    .filter(({ relation, isPublic }) => relation === undefined && !isPublic)
    .map(({ lastName }) =>
      warning(
        'stale-policy',
        `${lastName} is declared but no longer exists.`,
        `If it will not come back, run DROP PRIVACY ON ${lastName}.`,
      ),
    );
  const refused = [...catalog.relations.values()].flatMap(({ exposure, kind, schema }) => {
    if (exposure.kind !== 'refused' || kind === 'sequence' || schema === 'pacsql') return [];
    const code = exposure.declared ? 'stale-policy' : kind === 'materialized' ? 'copy' : 'unlinked-table';
    return [warning(code, `${exposure.reason} Queries on it are refused.`, exposure.hint)];
  });
  return [...none, ...dropped, ...refused];
}

/** Values that remove the protection outright. */
const DISARMING: Partial<Record<SettingName, (value: string) => boolean>> = {
  privacy_noise: () => true,
  privacy_seed: () => true,
  pac_mi: (value) => value === '0',
  pac_clip_support: (value) => value === 'NULL',
};

export function roleSettings({ catalog }: Inspection): Finding[] {
  return catalog.roleSettings.flatMap(({ role, exists, setting, value }: RoleSetting): Finding[] => {
    const fix = `ALTER ROLE ${displayName(role)} RESET ${setting};`;
    if (!exists)
      return [
        warning('stale-policy', `${setting} is set for the role ${displayName(role)}, which no longer exists.`, fix),
      ];
    const name = settingNamed(setting);
    if (role === 'pacsql_admin' || catalog.roles.get(role)?.admin || !isLooser(name, value)) return [];
    const disarms = DISARMING[name]?.(value);
    const what = name === 'privacy_seed' ? 'a fixed privacy_seed' : `${name} = ${value}`;
    const message = `${displayName(role)} has ${what}, which ${disarms ? 'removes' : 'weakens'} the protection.`;
    return [{ severity: disarms ? 'leak' : 'warning', code: 'loose-setting', message, fix }];
  });
}

export async function linkIndexes(inspection: Inspection): Promise<Finding[]> {
  const leading = await readObjects<{ relation: Oid; column: string }>(inspection.client, LEADING_INDEX_COLUMNS);
  return privateTables(inspection.catalog).flatMap(({ table, policy: { owner } }) => {
    if (owner.kind !== 'link' || table.kind === 'foreign') return [];
    if (leading.some(({ relation, column }) => relation === table.oid && owner.columns.includes(column))) return [];
    const columns = nameList(owner.columns);
    const create = `CREATE INDEX ${table.kind === 'table' ? 'CONCURRENTLY ' : ''}ON ${table.display} (${columns});`;
    return [
      warning(
        'missing-index',
        `The link of ${table.display} (${columns}) has no index, which slows private joins.`,
        create,
      ),
    ];
  });
}

export async function nullLinks(inspection: Inspection): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { table, policy } of privateTables(inspection.catalog)) {
    const { owner } = policy;
    if (owner.kind !== 'link') continue;
    const rows = await ownerlessRows(inspection.client, table, owner);
    if (!rows) continue;
    const parent = inspection.catalog.relations.get(owner.parent)?.display ?? '';
    const other = addLinkAction(owner.columns, parent, owner.references, !owner.nullsOwnUnit);
    const fix = `${paragraph('None, if that is right. Otherwise:')}\nALTER TABLE ${table.display} ${other};`;
    findings.push(warning('ownerless-rows', `${rows.message} ${rows.advice}`, fix));
  }
  return findings;
}

/** A foreign key to private rows that the DBA has neither linked nor protected, and so may not have thought about. */
export function otherUnits(inspection: Inspection): Finding[] {
  const { catalog } = inspection;
  return privateTables(inspection.catalog).flatMap(({ table }) => {
    const considered = new Set(clausesOf(table, catalog).flatMap(({ covered }) => covered));
    return table.foreignKeys.flatMap(({ columns, parent }) => {
      const other = catalog.relations.get(parent);
      if (other?.exposure.kind !== 'private' || columns.every((column) => considered.has(column))) return [];
      return [
        warning(
          'second-unit',
          `${table.display} also points at ${other.display} through (${nameList(columns)}). Its rows are not protected for that unit.`,
          `Link it that way instead, or accept this with ALTER TABLE ${table.display} ADD PROTECTED (${nameList(columns)}).`,
        ),
      ];
    });
  });
}

export async function serviceRights(inspection: Inspection): Promise<Finding[]> {
  const { client, catalog, access, database } = inspection;
  const login = serviceLoginName(database);
  if (!access.accounts.some(({ name }) => name === login)) {
    return [warning('service-rights', `The service login ${login} does not exist.`, 'Run pacsql init again.')];
  }
  const tables = privateTables(inspection.catalog).map(({ table }) => table.oid);
  const { rows } = await client.query<{ oid: string; fix: string }>(UNREADABLE, [login, tables]);
  return [
    ...rows.map(({ oid, fix }) =>
      warning('service-rights', `The service login cannot read ${catalog.relations.get(Number(oid))?.display}.`, fix),
    ),
    ...(await workerFaults(client, login)).map((fault) => warning('service-rights', fault, ADMIT_SERVICE_LOGIN)),
  ];
}
