import { LRUCache } from 'lru-cache';
import type { Catalog, Role } from '../catalog/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { splitStatements, type StatementText } from '../sql/split.js';
import { decodeSql, type RawSql } from '../wire/frontend.js';
import { forwardWhole } from './forwarding.js';
import {
  interpret,
  judgementOf,
  type CommandReader,
  type Judgement,
  type Reading,
  type SqlReading,
} from './reading.js';
import type { QuickRoute } from './route.js';
import type { JobArguments, JobResult } from './worker-messages.js';
import type { Workers } from './workers.js';

/** Text up to this long is read on the event loop, in a few milliseconds. Longer text goes to a worker. */
export const MAX_SHORT_TEXT = 8 * 1024;

/** A privacy statement is always read on the event loop. An admin's may be longer, as it can hold a view's query. */
const MAX_PRIVACY_TEXT = 16 * 1024;

export type Patience = <T>(text: string, job: (signal: AbortSignal) => Promise<T>) => Promise<T>;

/** Who reads a statement, under which catalog, and what can stop that. */
export interface Reader {
  readonly catalog: Catalog;
  readonly role: Role;
  readonly patience: Patience;
}

/** With no quote, comment or dollar sign, a run of digits between delimiters can only be an integer literal. */
const PLAIN_SELECT = /^\s*select\s(?!.*(?:--|\/\*))[\w\s,.()*=<>!+\-/%]*(?:;\s*)?$/is;
const INTEGER = /(?<![\w.])\d{1,9}(?![\w.])/g;

/** The same for all plain SELECTs that differ only in literals of type integer. No statement holds a zero byte. */
export function shapeOf(sql: RawSql): string | undefined {
  return sql.length <= MAX_SHAPE_BYTES && PLAIN_SELECT.test(sql) ? sql.replace(INTEGER, '\0') : undefined;
}

const MAX_SHAPE_BYTES = 4096;
const ENTRY_OVERHEAD = 128;

/** Masked text counts for less than a key, as no parse tree is kept of it. */
const MASK_DISCOUNT = 8;

/** Bounded by the length of the statements, which are the keys, and of their masked forms. */
function textCache<T extends object>(maxSize: number, sqlOf: (value: T) => string | undefined): LRUCache<string, T> {
  const sizeCalculation = (value: T, key: string): number =>
    key.length + ENTRY_OVERHEAD + Math.ceil((sqlOf(value)?.length ?? 0) / MASK_DISCOUNT);
  return new LRUCache({ maxSize, maxEntrySize: maxSize / 8, sizeCalculation });
}

/** A long query string may hold a hundred thousand statements, most of which are never looked at here. */
class Piece implements StatementText {
  private decoded?: string;

  constructor(
    private readonly query: Buffer,
    readonly offset: number,
    private readonly end: number,
  ) {}

  get text(): string {
    return (this.decoded ??= this.query.toString('utf8', this.offset, this.end));
  }
}

/** Reads statements for every session of a proxy, and remembers the results until the catalog changes. */
export class Readings {
  private catalog?: Catalog;
  private readonly forwards = textCache<QuickRoute>(2_000_000, ({ masked }) => masked);
  /** A parse tree is many times the size of its text. */
  private readonly readings = textCache<Reading>(500_000, maskedSqlOf);
  /** What workers have found. Routing asks about one text several times. */
  private readonly findings = textCache<{ readonly result: unknown }>(20_000_000, ({ result }) =>
    maskedSqlOf(result as Reading | undefined),
  );

  constructor(
    private readonly commandOf: CommandReader,
    private readonly workers: Pick<Workers, 'run'>,
  ) {}

  /** The route of a short query string, if it may go upstream whatever the state of the session. */
  forward(sql: RawSql, catalog: Catalog, role: Role): QuickRoute | undefined {
    if (sql.length > MAX_SHORT_TEXT) return undefined;
    this.use(catalog);
    const shape = shapeOf(sql);
    const key = `${role.name}\0${sql}`;
    const shapeKey = shape && `${role.name}\0${shape}`;
    const known = (shapeKey ? this.forwards.get(shapeKey) : undefined) ?? this.forwards.get(key);
    if (known) return known;
    const forward = forwardWhole(decodeSql(sql), { catalog, role }, (text) => this.readHere(text, catalog, role));
    if (forward) this.forwards.set(shapeKey && forward.masked === undefined ? shapeKey : key, forward);
    return forward;
  }

  /** The same at any length. Throws a syntax error in any of the statements. */
  async forwardAny(sql: RawSql, reader: Reader): Promise<QuickRoute | undefined> {
    const { catalog, role, patience } = reader;
    if (sql.length <= MAX_SHORT_TEXT) return this.forward(sql, catalog, role);
    return patience(sql, (signal) => this.workers.run(catalog, signal, 'forward', decodeSql(sql), role));
  }

  async split(text: string, reader: Omit<Reader, 'role'>): Promise<StatementText[]> {
    if (text.length <= MAX_SHORT_TEXT) return splitStatements(text);
    const bounds = await this.find(reader, 'split', text);
    const bytes = Buffer.from(text);
    return Array.from({ length: bounds.length / 2 }, (_, at) => new Piece(bytes, bounds[2 * at]!, bounds[2 * at + 1]!));
  }

  /** `text` is one statement. Throws a Refusal if it cannot be understood. */
  async read(text: string, reader: Reader): Promise<Reading> {
    const found = text.length > MAX_SHORT_TEXT ? await this.find(reader, 'read', text, reader.role) : undefined;
    if (!found && text.length > MAX_PRIVACY_TEXT && !reader.role.admin) throw tooLong();
    return found ?? this.readHere(text, reader.catalog, reader.role);
  }

  /** Judges a statement again, under a search path. */
  async judge({ node }: SqlReading, text: string, reader: Reader, schemas: readonly string[]): Promise<Judgement> {
    const { catalog, role, patience } = reader;
    if (text.length <= MAX_SHORT_TEXT) return judgementOf(node, text, { catalog, role, schemas });
    return patience(text, (signal) => this.workers.run(catalog, signal, 'judge', text, role, schemas));
  }

  private readHere(text: string, catalog: Catalog, role: Role): Reading {
    this.use(catalog);
    const key = `${role.name}\0${text}`;
    const reading = this.readings.get(key) ?? interpret(text, { catalog, role }, this.commandOf);
    this.readings.set(key, reading);
    return reading;
  }

  private async find<Name extends 'split' | 'read'>(
    { catalog, role, patience }: Omit<Reader, 'role'> & Partial<Reader>,
    name: Name,
    ...args: JobArguments<Name>
  ): Promise<JobResult<Name>> {
    const [text] = args as unknown as [string];
    this.use(catalog);
    const key = `${name === 'read' ? role?.name : ''}\0${text}`;
    const known = this.findings.get(key);
    if (known) return known.result as JobResult<Name>;
    const result = await patience(text, (signal) => this.workers.run(catalog, signal, name, ...args));
    if (catalog === this.catalog) this.findings.set(key, { result });
    return result;
  }

  private use(catalog: Catalog): void {
    if (catalog === this.catalog) return;
    this.catalog = catalog;
    for (const cache of [this.forwards, this.readings, this.findings]) cache.clear();
  }
}

function maskedSqlOf(reading: Reading | undefined): string | undefined {
  return reading?.kind === 'sql' && reading.judgement.kind === 'public' ? reading.judgement.sql : undefined;
}

function tooLong(): Refusal {
  return new Refusal(`an analyst's privacy statement may be ${MAX_PRIVACY_TEXT} characters long at most`, {
    sqlstate: SqlState.programLimitExceeded,
    hint: 'Leave out its comments, or shorten its conditions.',
  });
}
