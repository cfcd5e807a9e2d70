import type { Oid } from '../sql/values.js';

/** What the proxy knows of one database at one moment: its objects, and what the policy makes of them. */
export interface Catalog {
  readonly serverVersion: number;
  readonly serverEncoding: string;
  /** Changes whenever the stored policy does, and is the same on every proxy. */
  readonly policyVersion: string;
  /** Every table, view and sequence, system ones included; temporary ones are left out. */
  readonly relations: ReadonlyMap<Oid, Relation>;
  readonly relationsByName: ReadonlyMap<string, readonly Relation[]>;
  readonly types: ReadonlyMap<Oid, Type>;
  readonly typesByName: ReadonlyMap<string, readonly Type[]>;
  readonly functionsByName: ReadonlyMap<string, readonly Routine[]>;
  readonly operatorsByName: ReadonlyMap<string, readonly Operator[]>;
  /** Keyed by `${source}>${target}`. */
  readonly casts: ReadonlyMap<string, Cast>;
  readonly collations: ReadonlyMap<Oid, { readonly schema: string; readonly name: string }>;
  readonly nondeterministicCollations: ReadonlySet<Oid>;
  /** Login roles that may use the proxy, by name. */
  readonly roles: ReadonlyMap<string, Role>;
  /** The stored policy in today's names, whether or not it is complete. */
  readonly declarations: readonly Declaration[];
  readonly roleSettings: readonly RoleSetting[];
  readonly rights: Rights;
}

/** Who may aggregate what. */
export interface Rights {
  readonly grants: readonly AggregateGrant[];
  /** USAGE on a schema. */
  toEnter(schema: string): Requirement;
  /** What it takes to use one column of a private table or view, `any` of them, or the `whole` of it. */
  toUse(relation: Relation, part: { readonly column: string } | 'any' | 'whole'): Requirement;
  /** Whether the role meets it, by its own privileges or those that it inherits. An admin meets every one. */
  meets(role: string, requirement: Requirement): boolean;
  /** Whether the role is one of these, or a member at any depth, so that it could act as one. */
  mayActAs(role: string, roles: readonly Oid[]): boolean;
  /** The same for roles that have the same rights. */
  keyOf(role: string): string;
}

/** Met by a role that has the privileges of at least one role in each list. 0 is PUBLIC. */
export type Requirement = readonly (readonly Oid[])[];

export interface AggregateGrant {
  readonly declaration: number;
  /** `public` is PUBLIC. */
  readonly role: string;
  /** Absent if the role or the columns are gone, so that it gives nothing. */
  readonly holder?: Oid;
  /** Absent for the whole table. */
  readonly columns?: readonly string[];
}

/** What the DBA has said about one table. */
export interface Declaration {
  readonly id: number;
  /** Absent once the table is dropped. */
  readonly relation?: Oid;
  /** Qualified, and quoted where it must be. */
  readonly lastName: string;
  readonly isUnit: boolean;
  readonly isPublic: boolean;
  readonly clauses: readonly Clause[];
}

export interface Clause {
  readonly kind: 'key' | 'link' | 'protected';
  readonly columns: readonly string[];
  /** Each existing column it may mean. After a rename that can be more than `columns`. */
  readonly covered: readonly string[];
  /** Chosen by SET PRIVACY_PATH. */
  readonly isPath: boolean;
  /** For a link: the id of the parent's declaration, and its columns. */
  readonly parent?: number;
  readonly references?: readonly string[];
  readonly nullsOwnUnit?: boolean;
  /** Why it no longer fits the table. */
  readonly fault?: { readonly reason: string; readonly hint: string };
}

export interface RoleSetting {
  readonly role: string;
  readonly exists: boolean;
  readonly setting: string;
  readonly value: string;
}

export interface Role {
  readonly name: string;
  /** A superuser or a member of `pacsql_admin`. */
  readonly admin: boolean;
  /** For an analyst who can reach a private table without the proxy: the statements that end that. */
  readonly revocations: readonly string[];
  /** Privacy settings the DBA has set for this role, as text. */
  readonly defaults: ReadonlyMap<string, string>;
}

export interface Relation {
  readonly oid: Oid;
  readonly schema: string;
  readonly name: string;
  readonly kind: 'table' | 'partitioned' | 'foreign' | 'view' | 'materialized' | 'sequence';
  /** User columns, in order. */
  readonly columns: readonly TableColumn[];
  /**
   * Column sets on which no two rows of a scan are equal, primary key first. Partial, deferrable, invalid and
   * expression indexes are left out, as is every key of a table with inheritance children.
   */
  readonly uniqueKeys: readonly (readonly string[])[];
  readonly primaryKey?: readonly string[];
  /** Qualified, and quoted where it must be: for messages and for statements shown to people. */
  readonly display: string;
  /** Tables it is a partition or an inheritance child of. */
  readonly parents: readonly Oid[];
  readonly foreignKeys: readonly ForeignKey[];
  readonly remote?: Remote;
  /** If row-level security is on: the policies for reading that look at other relations or call functions. */
  readonly rowPolicies?: readonly RowPolicy[];
  /** The query of a view or materialized view outside `pg_catalog`, with every name outside `pg_catalog` qualified. */
  readonly definition?: string;
  readonly exposure: Exposure;
  /** It holds, or once held, private rows or statistics of them. */
  readonly wasPrivate?: boolean;
}

/** Where a foreign table's rows come from. */
export interface Remote {
  readonly server: string;
  /** The name of the wrapper's handler function. */
  readonly handler?: string;
  /** `use_remote_estimate`: the server is asked to plan whatever it may later be asked to run. */
  readonly plansAhead: boolean;
}

export interface RowPolicy {
  readonly name: string;
  /** To whom it applies. 0 is PUBLIC. */
  readonly roles: readonly Oid[];
  readonly reads: readonly Oid[];
  /** Those that are not built in, called directly or behind an operator. */
  readonly calls: readonly Pick<Routine, 'oid' | 'name'>[];
}

export interface ForeignKey {
  readonly columns: readonly string[];
  readonly parent: Oid;
  readonly references: readonly string[];
  /** Validated and not deferrable. */
  readonly enforced: boolean;
}

export interface TableColumn {
  readonly name: string;
  readonly type: Oid;
  readonly typmod: number;
  readonly notNull: boolean;
  /** 0 for types without one. */
  readonly collation: Oid;
  /** For a generated column: the columns it is computed from, and whether that happens each time it is read. */
  readonly generated?: {
    readonly from: readonly string[];
    readonly virtual: boolean;
    /** Of a virtual one, with every name outside `pg_catalog` qualified. Absent while the table is locked. */
    readonly expression?: string;
  };
}

export type Exposure =
  | { readonly kind: 'public' }
  | { readonly kind: 'private'; readonly policy: TablePolicy }
  /** A view that reads, at any depth, something that is not public. */
  | { readonly kind: 'privateView' }
  /** The empty stand-in for a private release. */
  | { readonly kind: 'release' }
  | {
      readonly kind: 'refused';
      /** A full sentence, as is `hint`. */
      readonly reason: string;
      readonly hint: string;
      /** The policy itself says that its rows are private, so analysts may hold no privilege on it. */
      readonly declared?: boolean;
    };

export interface TablePolicy {
  /** The table the policy was declared on: the relation itself, or its ancestor if it is a partition or child. */
  readonly declaredOn: Oid;
  /** The PU table at the end of the chain. */
  readonly unitTable: Oid;
  readonly owner: { readonly kind: 'key'; readonly columns: readonly string[] } | Link;
  /** Key, link, referenced and PROTECTED columns, and those generated from them. */
  readonly protectedColumns: ReadonlySet<string>;
}

/** The one link that decides whose a row is. */
export interface Link {
  readonly kind: 'link';
  readonly columns: readonly string[];
  /** A private table. `references` is its privacy key, or else is unique in it, unless the link is `shared`. */
  readonly parent: Oid;
  readonly references: readonly string[];
  /** A validated, non-deferrable foreign key says the same, so a non-null link never dangles. */
  readonly enforced: boolean;
  /** ON NULL OWN UNIT: a row whose link is NULL is a unit by itself. Otherwise all such rows are one unit together. */
  readonly nullsOwnUnit: boolean;
  /** Several rows of the parent may point at one row here, so it is read only as each of them looks it up. */
  readonly shared: boolean;
}

export interface Type {
  readonly oid: Oid;
  readonly schema: string;
  readonly name: string;
  /** As `format_type` prints it. */
  readonly display: string;
  /** `pg_type.typtype`. */
  readonly kind: 'b' | 'c' | 'd' | 'e' | 'm' | 'p' | 'r';
  /** `pg_type.typcategory`. */
  readonly category: string;
  readonly preferred: boolean;
  /** Each of these is 0 where it does not apply. `element` is set for true arrays only. */
  readonly element: Oid;
  readonly array: Oid;
  readonly base: Oid;
  readonly baseTypmod: number;
  readonly rangeSubtype: Oid;
  readonly collation: Oid;
  /** A user domain's CHECK expressions. */
  readonly checks?: readonly string[];
  /** Attribute types of a user composite type or row type. */
  readonly fields?: readonly Oid[];
}

export interface Routine {
  readonly oid: Oid;
  readonly schema: string;
  readonly name: string;
  /** `pg_proc.prokind`. */
  readonly kind: 'f' | 'a' | 'w' | 'p';
  readonly argumentTypes: readonly Oid[];
  /** Names of the input arguments; empty if they have none. */
  readonly argumentNames: readonly string[];
  readonly defaultCount: number;
  /** Element type of the variadic argument, or 0. */
  readonly variadic: Oid;
  readonly returnType: Oid;
  readonly returnsSet: boolean;
  readonly outputColumns: readonly { readonly name: string; readonly type: Oid }[];
  readonly strict: boolean;
  readonly volatility: 'i' | 's' | 'v';
  readonly securityDefiner: boolean;
  readonly language: string;
  readonly extension?: string;
  /** The source of a user function in language SQL. */
  readonly body?: string;
}

export interface Operator {
  readonly schema: string;
  readonly name: string;
  /** One type for a prefix operator, two otherwise. */
  readonly argumentTypes: readonly Oid[];
  readonly returnType: Oid;
  readonly routine: Routine;
}

export interface Cast {
  /** `pg_cast.castcontext` and `castmethod`. */
  readonly context: 'i' | 'a' | 'e';
  readonly method: 'f' | 'b' | 'i';
  readonly routine?: Routine;
}
