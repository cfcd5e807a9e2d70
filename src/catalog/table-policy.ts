import type { Oid } from '../sql/values.js';
import type { Clause, Declaration, Exposure, Link, TablePolicy } from './model.js';
import { nameList } from './names.js';
import type { RelationFacts } from './objects.js';
import { measurePolicy, restrictionAdvice, type HiddenRows } from './row-security.js';
import { groupBy, reach } from './rows.js';
import type { StoredPolicy } from './stored-policy.js';

type Refused = Extract<Exposure, { kind: 'refused' }>;
type Governed = Extract<Exposure, { kind: 'private' }> | Refused;

const refused = (reason: string, hint: string): Refused => ({ kind: 'refused', reason, hint, declared: true });

/** What the declarations make of the tables they reach: those they name, and the partitions and children of those. */
export class TablePolicies {
  private readonly byId: ReadonlyMap<number, Declaration>;
  private readonly byTable: ReadonlyMap<Oid | undefined, Declaration>;
  private readonly linksInto: ReadonlyMap<number | undefined, readonly Clause[]>;
  private readonly children: ReadonlyMap<Oid, readonly { readonly child: Oid }[]>;
  private readonly hiddenRows: ReadonlyMap<Oid, HiddenRows>;
  private readonly settled = new Map<Oid, Governed | undefined>();

  constructor(
    private readonly relations: ReadonlyMap<Oid, RelationFacts>,
    { declarations, hiddenRows }: StoredPolicy,
  ) {
    this.hiddenRows = new Map(hiddenRows.map((hidden) => [hidden.relation, hidden]));
    this.byId = new Map(declarations.map((declaration) => [declaration.id, declaration]));
    this.byTable = new Map(declarations.map((declaration) => [declaration.relation, declaration]));
    const clauses = declarations.flatMap((declaration) => declaration.clauses);
    this.linksInto = groupBy(clauses, (clause) => clause.parent);
    const edges = [...relations.values()].flatMap(({ oid, parents }) =>
      parents.map((parent) => ({ parent, child: oid })),
    );
    this.children = groupBy(edges, (edge) => edge.parent);
  }

  /** A table and its ancestors, nearest first. */
  lineage(table: Oid): RelationFacts[] {
    const above = reach([table], (oid) => this.relations.get(oid)?.parents ?? []);
    return [...above].flatMap((oid) => this.relations.get(oid) ?? []);
  }

  declarationsOver(table: Oid): Declaration[] {
    return this.lineage(table).flatMap(({ oid }) => this.byTable.get(oid) ?? []);
  }

  /** Undefined if no declaration makes the table private. */
  exposureOf(table: RelationFacts): Governed | undefined {
    if (!this.settled.has(table.oid)) {
      // Met again only along a cycle, which statements in concurrent transactions can make.
      this.settled.set(table.oid, refused(`The links of ${table.display} form a cycle.`, 'Drop one of them.'));
      this.settled.set(table.oid, this.settle(table));
    }
    return this.settled.get(table.oid);
  }

  /** A table and its descendants. */
  private family(table: Oid): RelationFacts[] {
    const below = reach([table], (oid) => this.children.get(oid)?.map((edge) => edge.child) ?? []);
    return [...below].flatMap((oid) => this.relations.get(oid) ?? []);
  }

  private privateOver(table: Oid): Declaration[] {
    return this.declarationsOver(table).filter((declaration) => !declaration.isPublic);
  }

  private settle(table: RelationFacts): Governed | undefined {
    const [declaration, rival] = this.privateOver(table.oid);
    if (rival && declaration) {
      return refused(
        `${table.display} falls under two policies, those of ${declaration.lastName} and ${rival.lastName}.`,
        'Remove one with DROP PRIVACY ON, or end the inheritance.',
      );
    }
    const stranger = this.family(table.oid)
      .flatMap(({ oid }) => this.privateOver(oid))
      .find((other) => other !== declaration);
    if (stranger) {
      return refused(
        `${table.display} includes rows that fall under the policy of ${stranger.lastName}.`,
        `Query ${stranger.lastName} itself, or have the policy moved to ${table.display}.`,
      );
    }
    if (!declaration) return undefined;
    const hidden = this.hiddenRows.get(table.oid);
    if (hidden) return partlyHidden(table.display, hidden);
    if (declaration.relation === table.oid) return this.declared(table, declaration);
    const ancestor = this.exposureOfDeclared(declaration);
    if (ancestor?.kind !== 'private') return ancestor;
    const { owner } = ancestor.policy;
    const inherited = owner.kind === 'key' ? owner : this.link(table, owner);
    const protectedColumns = this.withGenerated(table, ancestor.policy.protectedColumns);
    return { kind: 'private', policy: { ...ancestor.policy, owner: inherited, protectedColumns } };
  }

  private exposureOfDeclared(declaration: Declaration | undefined): Governed | undefined {
    const table = this.relations.get(declaration?.relation ?? 0);
    return table && this.exposureOf(table);
  }

  private declared(table: RelationFacts, declaration: Declaration): Governed {
    const path = pathOf(table.display, declaration);
    if (path.kind === 'refused') return path;
    const linkedHere = this.linksInto.get(declaration.id) ?? [];
    const protectedColumns = this.withGenerated(table, [
      ...declaration.clauses.flatMap((clause) => clause.covered),
      ...linkedHere.flatMap((clause) => clause.references ?? []),
      // Keys of other private rows identify people whether or not they are declared.
      ...this.family(table.oid)
        .flatMap((part) => part.foreignKeys)
        .flatMap((key) => (this.privateOver(key.parent).length > 0 ? key.columns : [])),
    ]);
    const ownedBy = (unitTable: Oid, owner: TablePolicy['owner']): Governed => ({
      kind: 'private',
      policy: { declaredOn: table.oid, unitTable, owner, protectedColumns },
    });
    if (path.kind === 'key') return ownedBy(table.oid, { kind: 'key', columns: path.columns });

    const parent = this.byId.get(path.parent ?? 0);
    const above = this.exposureOfDeclared(parent);
    if (above?.kind !== 'private') {
      const cause = above ? ` ${above.reason}` : '';
      return refused(
        `${table.display} links to ${parent?.lastName ?? 'a table'}, which cannot be queried.${cause}`,
        above?.hint ?? 'Declare that table, or drop the link.',
      );
    }
    const { owner, declaredOn, unitTable } = above.policy;
    if (owner.kind === 'link' && owner.shared) {
      return refused(
        `${table.display} links to ${parent?.lastName}, whose rows several units may share.`,
        'Link it to a table whose every row belongs to one unit.',
      );
    }
    const pairs = (path.references ?? []).map((reference, index) => ({ reference, column: path.columns[index] ?? '' }));
    if (owner.kind === 'key')
      pairs.sort((a, b) => owner.columns.indexOf(a.reference) - owner.columns.indexOf(b.reference));
    const [columns, references] = [pairs.map((pair) => pair.column), pairs.map((pair) => pair.reference)];
    const { nullsOwnUnit = false } = path;
    const isKey = owner.kind === 'key' && owner.columns.toSorted().join() === references.toSorted().join();
    const isUnique = this.relations
      .get(declaredOn)
      ?.uniqueKeys.some((key) => key.every((it) => references.includes(it)));
    const shared = !isKey && !isUnique;
    return ownedBy(unitTable, this.link(table, { columns, parent: declaredOn, references, nullsOwnUnit, shared }));
  }

  /** A column that is generated from a protected one, in any part of the table, shows it as a query's would. */
  private withGenerated(table: RelationFacts, names: Iterable<string>): Set<string> {
    const columns = this.family(table.oid).flatMap((part) => part.columns.filter(({ generated }) => generated));
    return reach(names, (source) => columns.flatMap((it) => (it.generated?.from.includes(source) ? it.name : [])));
  }

  private link(
    table: RelationFacts,
    { columns, parent, references, nullsOwnUnit, shared }: Omit<Link, 'kind' | 'enforced'>,
  ): Link {
    // A foreign key does not reach inheritance children.
    const coversScan = table.kind === 'partitioned' || !this.children.has(table.oid);
    const agrees = table.foreignKeys.some(
      (key) =>
        key.enforced &&
        key.parent === parent &&
        key.columns.length === columns.length &&
        columns.every((column, index) => key.references[key.columns.indexOf(column)] === references[index]),
    );
    return { kind: 'link', columns, parent, references, nullsOwnUnit, shared, enforced: coversScan && agrees };
  }
}

function partlyHidden(table: string, { missingPolicy, restrictions }: HiddenRows): Refused {
  const steps = [
    ...(missingPolicy ? [`Let pacsql measure it: ${measurePolicy(missingPolicy, table)}.`] : []),
    ...(restrictions.length > 0 ? [restrictionAdvice(restrictions, table)] : []),
  ];
  return refused(`Row-level security may hide rows of ${table} from pacsql's service login.`, steps.join(' '));
}

/** The key or link that decides whose a row is. */
function pathOf(table: string, { clauses, isUnit }: Declaration): Clause | Refused {
  const fault = clauses.find((clause) => clause.fault)?.fault;
  if (fault) return refused(`The policy of ${table} is out of date: ${fault.reason}.`, fault.hint);

  const key = clauses.find((clause) => clause.kind === 'key');
  if (isUnit && !key) {
    return refused(`${table} is a PU table with no privacy key.`, `Run ALTER TABLE ${table} ADD PRIVACY_KEY (column).`);
  }
  const links = clauses.filter((clause) => clause.kind === 'link');
  if (key && !isUnit && links.length === 0) {
    return refused(
      `${table} has a privacy key but is not a PU table.`,
      `Run ALTER TABLE ${table} SET PU if it holds the units; otherwise ADD PRIVACY_LINK.`,
    );
  }
  // Scripts for the DuckDB extension give linked tables a key too. Such a key is protected, and names no unit.
  const unitKey = isUnit && key ? [key] : [];
  const paths = [...unitKey, ...links];
  const [first] = paths;
  if (!first) {
    return refused(
      `${table} is part of the privacy policy but reaches no privacy unit.`,
      `Run ALTER TABLE ${table} ADD PRIVACY_KEY (column), SET PU if it holds the units; otherwise ADD PRIVACY_LINK.`,
    );
  }
  // Links to a PU table rely on its key naming the unit, so only that key can be its path.
  const chosen = paths.length === 1 ? first : (isUnit ? unitKey : links).find((clause) => clause.isPath);
  return (
    chosen ??
    refused(
      `A row of ${table} can belong to more than one unit, through ${paths.map((path) => `(${nameList(path.columns)})`).join(' or ')}.`,
      `Choose the one to protect, as in ALTER TABLE ${table} SET PRIVACY_PATH (${nameList(first.columns)}).`,
    )
  );
}
