import type { Oid } from '../sql/values.js';
import type { Pacer } from '../wire/pacer.js';
import type { Exposure, Relation } from './model.js';
import { isSystem, nameList } from './names.js';
import type { RelationFacts } from './objects.js';
import { defaultGrantsToAnalysts, type Access } from './roles.js';
import { groupBy, reach } from './rows.js';
import type { StoredPolicy } from './stored-policy.js';
import { TablePolicies } from './table-policy.js';

/** Built-in ways to read the catalogs, the counters or a table named in a string. Postgres records none of them. */
const READS_UNSEEN =
  /\b((pg|citus)_\w+|run_command_on_\w+|information_schema|\w+_to_xml\w*|ts_stat|ts_rewrite|dblink\w*|crosstab\d?|connectby)\b/;

interface Dependency {
  readonly from: RelationFacts;
  readonly on: Oid;
  /** What `from` becomes once `on`, named here, is not public. */
  readonly makes: (source: string) => Exposure;
}

const refused = (reason: string, hint: string, declared = false): Exposure => ({
  kind: 'refused',
  reason,
  hint,
  declared,
});

/** Decides what analysts may do with each relation. Whatever depends on something not public is not public either. */
export async function applyPolicy(
  facts: readonly RelationFacts[],
  policy: StoredPolicy,
  access: Access,
  pacer: Pacer,
): Promise<Map<Oid, Relation>> {
  const byOid = await pacer.step(() => new Map(facts.map((relation) => [relation.oid, relation])));
  const tables = await pacer.step(() => new TablePolicies(byOid, policy));
  const markedPublic = (relation: RelationFacts): boolean =>
    tables.declarationsOver(relation.oid).some((declaration) => declaration.isPublic);
  const userOids = facts.filter((relation) => !isSystem(relation)).map(({ oid }) => oid);

  const exposures = new Map<Oid, Exposure>();
  type Decide = (relation: RelationFacts) => Exposure | undefined;
  const settle = (oid: Oid, decide: Decide): void => {
    const relation = byOid.get(oid);
    const exposure = relation && !exposures.has(oid) && decide(relation);
    if (exposure) exposures.set(oid, exposure);
  };
  const settleEach = (oids: Iterable<Oid>, decide: Decide): Promise<void> =>
    pacer.each(oids, (oid) => settle(oid, decide));
  const dependencies: Dependency[] = [];
  await pacer.each(userOids, (oid) => {
    const relation = byOid.get(oid)!;
    dependencies.push(...dependenciesOf(relation, tables.lineage(oid), markedPublic(relation)));
  });
  const dependents = groupBy(dependencies, (dependency) => dependency.on);
  const spread = (): Promise<void> =>
    pacer.each(exposures.keys(), (oid) => {
      const source = byOid.get(oid)?.display ?? '';
      for (const { from, makes } of dependents.get(oid) ?? []) settle(from.oid, () => makes(source));
    });

  await settleEach(userOids, (relation) => tables.exposureOf(relation));
  const namesakes = new Set(oidsOf(policy.namesakes));
  await settleEach(userOids, ({ oid, kind }) => {
    const heir = kind === 'view' ? undefined : tables.lineage(oid).find((table) => namesakes.has(table.oid));
    return heir && namesake(heir);
  });
  await settleEach(oidsOf(policy.descendants), detached);
  await settleEach(oidsOf(policy.standIns), () => ({ kind: 'release' }));
  await settleEach(userOids, (it) => internal(it) ?? (markedPublic(it) ? undefined : opaqueCopy(it, byOid)));
  await spread();
  // A view may take over a private table's name, provided that it reads private tables.
  await settleEach(namesakes, namesake);
  await spread();
  const oncePrivate = new Set(oidsOf(policy.oncePrivate));
  await settleEach(oncePrivate, (it) => (it.kind === 'materialized' && !markedPublic(it) ? formerCopy(it) : undefined));
  await spread();
  for (const [oid, { kind }] of exposures) {
    const relation = byOid.get(oid)!;
    if (kind !== 'release' && relation.kind !== 'view' && relation.schema !== 'pacsql') oncePrivate.add(oid);
  }

  // The remaining reasons pass, and say nothing of what a relation holds.
  await settleEach(userOids, unreadable);
  const opened = oidsOf(defaultGrantsToAnalysts(access, byOid).flatMap(({ made }) => made));
  // A view is judged by what it reads.
  await settleEach(opened, (it) =>
    markedPublic(it) || it.definition !== undefined ? undefined : grantedByDefault(it),
  );
  await spread();

  const relations = new Map<Oid, Relation>();
  await pacer.each(facts, ({ sources: _sources, callsUserCode: _calls, ...relation }) =>
    relations.set(relation.oid, {
      ...relation,
      exposure: exposures.get(relation.oid) ?? { kind: 'public' },
      wasPrivate: oncePrivate.has(relation.oid),
    }),
  );
  return relations;
}

const oidsOf = (rows: readonly { readonly relation: Oid }[]): Oid[] => rows.map(({ relation }) => relation);

function dependenciesOf(from: RelationFacts, lineage: readonly RelationFacts[], markedPublic: boolean): Dependency[] {
  const { display } = from;
  const viaSource = (source: string): Exposure => {
    if (from.kind === 'view') return { kind: 'privateView' };
    return from.kind === 'sequence'
      ? refused(`${display} numbers the rows of ${source}, which is not public.`, 'Use count(*) on that table.')
      : refused(`${display} is a stored copy of ${source}, which is not public.`, 'Use an ordinary view instead.');
  };
  const keys = markedPublic
    ? []
    : lineage.toReversed().flatMap((table) => table.foreignKeys.map((key) => ({ table, ...key })));
  const viaKeys = keys.map(({ table, parent, columns, references }) => ({
    from,
    on: parent,
    makes: (source: string) =>
      refused(
        `${display} has a foreign key into ${source}, which is not public, but no privacy link.`,
        `Run ALTER TABLE ${table.display} ADD PRIVACY_LINK (${nameList(columns)}) REFERENCES ${source} ` +
          `(${nameList(references)}), or SET PUBLIC if its rows say nothing about individuals.`,
      ),
  }));
  const ofAncestors = lineage.slice(1).map((ancestor) => ({
    from: ancestor,
    on: from.oid,
    makes: () =>
      refused(
        `${ancestor.display} includes the rows of ${display}, which is not public.`,
        `Query its other parts one by one, or declare ${ancestor.display}.`,
      ),
  }));
  return [...from.sources.map((on) => ({ from, on, makes: viaSource })), ...viaKeys, ...ofAncestors];
}

function namesake({ display }: RelationFacts): Exposure {
  return refused(
    `${display} bears a name that a private table has had, but has no policy of its own.`,
    `Declare it, or run DROP PRIVACY ON ${display} if it holds nothing about individuals.`,
    true,
  );
}

function detached({ display }: RelationFacts): Exposure {
  return refused(
    `${display} was a partition or child of a private table, and has no policy of its own.`,
    `Declare it, or run DROP PRIVACY ON ${display} if it holds nothing about individuals.`,
    true,
  );
}

function formerCopy({ display }: RelationFacts): Exposure {
  return refused(
    `${display} was a stored copy of private rows, and may still hold them.`,
    `Refresh it, and then run ALTER TABLE ${display} SET PUBLIC.`,
  );
}

/** Nobody may have decided that analysts should read it, and a migration's copy of a private table starts out so. */
function grantedByDefault({ display }: RelationFacts): Exposure {
  return refused(
    `${display} has no policy, and default privileges open every new table in its schema to analysts.`,
    `Run ALTER TABLE ${display} SET PUBLIC if its rows say nothing about individuals. Otherwise revoke that grant.`,
  );
}

function internal({ schema, display, kind }: RelationFacts): Exposure | undefined {
  if (schema !== 'pacsql') return undefined;
  return refused(`${display} is internal to pacsql.`, 'Use SHOW PRIVACY or SHOW PRIVACY BUDGET.', kind === 'table');
}

/** A view whose query could not be read when the catalog was loaded. */
export function isUnread(relation: Omit<Relation, 'exposure'>): boolean {
  const { kind, definition } = relation;
  return !isSystem(relation) && (kind === 'view' || kind === 'materialized') && definition === undefined;
}

function unreadable(relation: RelationFacts): Exposure | undefined {
  if (!isUnread(relation)) return undefined;
  return refused(`Another transaction has locked what ${relation.display} reads.`, 'Try again when it has ended.');
}

/** A materialized view whose rows came, at some depth, from code that may have read anything. */
function opaqueCopy(relation: RelationFacts, byOid: ReadonlyMap<Oid, RelationFacts>): Exposure | undefined {
  if (relation.kind !== 'materialized') return undefined;
  const views = (view: RelationFacts): RelationFacts[] =>
    view.sources.flatMap((oid) => byOid.get(oid) ?? []).filter((source) => source.kind === 'view');
  const opaque = [...reach([relation], views)].some(
    (view) =>
      view.callsUserCode ||
      view.schema === 'pg_catalog' ||
      READS_UNSEEN.test(view.definition ?? '') ||
      view.sources.some((oid) => byOid.get(oid)?.rowPolicies?.length),
  );
  if (!opaque) return undefined;
  return refused(
    `${relation.display} is filled through a function, a row policy or a system view, which may read private tables.`,
    `If it holds nothing about individuals, run ALTER TABLE ${relation.display} SET PUBLIC.`,
  );
}
