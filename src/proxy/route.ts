import type { Mentions } from '../catalog/mentions.js';
import type { Entry } from '../ledger/entries.js';
import type { Oid, Parameter, Statement } from '../sql/values.js';
import type { RawSql } from '../wire/frontend.js';

export type StatementKind = 'public' | 'private' | 'release' | 'privacy' | 'refused';

/** What the proxy must note when a statement runs. */
export type Effect =
  | { readonly kind: 'none' }
  /** `inner` is any statement that is valid only inside a transaction block, such as SAVEPOINT. */
  | { readonly kind: 'transaction'; readonly action: 'begin' | 'commit' | 'rollback' | 'inner' }
  | { readonly kind: 'change'; readonly of: 'catalog' | 'policy' | 'release' }
  | { readonly kind: 'copyIn' }
  | { readonly kind: 'declare' | 'fetch'; readonly portal: string }
  | { readonly kind: 'prepare'; readonly name: string; readonly statement: Prepared }
  /** Without a name, every statement. */
  | { readonly kind: 'deallocate'; readonly name?: string };

export const NO_EFFECT: Effect = { kind: 'none' };

/** Postgres runs the statement itself. */
export interface Forward {
  readonly kind: 'forward';
  /** What to send in place of the client's text, if something in it had to be masked. */
  readonly masked?: string;
  /** An admin reads private data with no noise. To be logged each time that it runs. */
  readonly exact?: Entry;
  readonly effect: Effect;
  /** Postgres takes its snapshot, or looks its names up, only at Execute. So it is routed again then. */
  readonly startsLate?: boolean;
  /** An analyst's query, of which Postgres must reuse no plan. */
  readonly isNeverCached?: boolean;
}

/** The route of a whole query string, which holds in any state of the session. */
export interface QuickRoute extends Forward {
  readonly mentions: Mentions;
  /** It holds only under a catalog checked after this has been parsed upstream. */
  readonly lock?: string;
}

/** The proxy does the work, and leaves Postgres one last step. */
export interface Handled {
  readonly kind: 'handled';
  readonly counted?: StatementKind;
  /** Prepared upstream under the client's name, so that Postgres describes it and checks its parameters. Never run. */
  readonly standIn: string;
  readonly parameterTypes: readonly Oid[];
  /** Whether it is valid depends on being in a transaction block. */
  readonly needsBlock?: boolean;
  /** It runs another prepared statement. */
  readonly indirect?: boolean;
  readonly isNeverCached?: boolean;
  run(parameters: readonly Parameter[]): Promise<Step>;
}

/** The stand-in of a statement that returns no rows. */
export const NO_COLUMNS = 'UNLISTEN pacsql';

export type Route = Forward | Handled;

/** A statement for the client's own connection, whose reply is the client's answer. */
export interface Step {
  readonly statement: Statement;
  readonly effect: Effect;
  /** Reported in place of Postgres's own command tag. */
  readonly tag?: string;
}

/** A client's prepared statement. */
export interface Prepared {
  readonly sql: RawSql;
  readonly parameterTypes: readonly Oid[];
  readonly kind: Route['kind'];
  /** What Postgres holds under the statement's name, if that is not the client's text. */
  readonly substitute?: string;
  readonly isNeverCached?: boolean;
}

export function substituteOf(route: Route): string | undefined {
  return route.kind === 'forward' ? route.masked : route.standIn;
}

export function toPrepared(sql: RawSql, declaredTypes: readonly Oid[], route: Route): Prepared {
  const parameterTypes = route.kind === 'forward' ? declaredTypes : route.parameterTypes;
  return { sql, parameterTypes, kind: route.kind, substitute: substituteOf(route), isNeverCached: route.isNeverCached };
}

/** Whether what Postgres holds for the statement is what `route` would have it hold. */
export function isCurrent(statement: Prepared, route: Route): boolean {
  return statement.kind === route.kind && statement.substitute === substituteOf(route);
}

export async function stepOf(route: Route, text: string, parameters: readonly Parameter[]): Promise<Step> {
  if (route.kind === 'handled') return route.run(parameters);
  return { statement: { sql: route.masked ?? text, parameters }, effect: route.effect };
}
