// The JSON that passes between the server and the console. The browser code imports these types.

export interface ErrorBody {
  readonly message: string;
  readonly sqlstate: string;
  readonly detail?: string;
  readonly hint?: string;
  /** Counts characters from 1, as Postgres does. */
  readonly position?: number;
}

export interface Identity {
  readonly user: string;
  readonly admin: boolean;
  readonly database: string;
}

/** A value as Postgres prints it. */
export type Value = string | null;

export interface Column {
  readonly name: string;
  readonly kind: 'number' | 'time' | 'text';
  /** From the bound plan, if there is one. A `bar` is an error bar that the query itself selects. */
  readonly role?: 'key' | 'statistic' | 'bar';
  /** The ends of each row's 95% interval. An open end is null. */
  readonly intervals?: readonly (readonly [Value, Value])[];
}

export interface Table {
  readonly columns: readonly Column[];
  readonly rows: readonly (readonly Value[])[];
  /** More than `rows.length` if only the first rows are shown. */
  readonly rowCount: number;
}

export interface StatementResult {
  readonly sql: string;
  readonly command: string;
  readonly source: 'private' | 'release' | 'other';
  readonly table?: Table;
  readonly notices: readonly string[];
  /** The lines of EXPLAIN, for a query that is not forwarded as it is. */
  readonly rewrite?: readonly string[];
}

export interface ScriptResult {
  readonly results: readonly StatementResult[];
  /** What stopped the script. Its position counts from the start of the script. */
  readonly error?: ErrorBody;
  /** The script ended inside a transaction. */
  readonly rolledBack: boolean;
}

export type Variant =
  | { readonly kind: 'exact' }
  | { readonly kind: 'pac'; readonly value: number }
  | { readonly kind: 'dp_standard'; readonly value: number };

export interface SchemaColumn {
  readonly name: string;
  /** As it is typed in SQL. */
  readonly sql: string;
  readonly type: string;
  readonly role: 'key' | 'link' | 'protected' | 'open';
}

export interface SchemaTable {
  /** Schema-qualified, as it is typed in SQL. */
  readonly id: string;
  /** The same, without the schema if the search path finds it. */
  readonly sql: string;
  readonly schema: string;
  readonly name: string;
  readonly status: 'unit' | 'linked' | 'public' | 'refused' | 'view' | 'private view' | 'release';
  readonly columns: readonly SchemaColumn[];
  readonly unit?: string;
  readonly link?: { readonly table: string; readonly columns: string; readonly references: string };
  readonly note?: string;
  /** Who may aggregate it. */
  readonly granted?: string;
}

/** A row of a SHOW statement. */
export type TextRecord = Readonly<Record<string, Value>>;

/** As SHOW prints them, which is `NULL` for one that is not set. */
export type PriceSettings = Readonly<
  Partial<Record<'privacy_mode' | 'privacy_accuracy' | 'pac_mi' | 'dp_epsilon', string>>
>;

export interface Standing {
  readonly settings: PriceSettings;
  /** Why a setting that was asked for is not in force. */
  readonly refused?: ErrorBody;
  /** The rows of SHOW PRIVACY BUDGET. */
  readonly budgets: readonly TextRecord[];
}

export interface LogFilter {
  readonly role?: string;
  readonly outcome?: string;
  /** ISO 8601. */
  readonly since?: string;
  readonly until?: string;
  readonly containing?: string;
  readonly before?: string;
}

export interface LogPage {
  readonly entries: readonly TextRecord[];
  /** What to ask for as `before` to get older entries, if there are any. */
  readonly next?: string;
}
