import type { Node } from '@pgsql/types';
import type { Catalog } from '../catalog/model.js';
import { parseStatements } from '../sql/parse.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { sliceBytes, splice } from '../sql/text.js';
import { tokenize } from '../sql/tokens.js';
import { nameParts } from '../sql/walk.js';
import { vetCall, vetSqlJson } from './calls.js';
import { vetFields } from './fields.js';
import { amended, ANY_ANALYST, denied, perCatalog, type GateContext, type Mask, type Vetting } from './model.js';
import { readAsServerDoes } from './older-grammar.js';
import { vetOperator } from './operators.js';
import { referencesOf, type References } from './references.js';
import { resolveRead, type Read } from './relations.js';
import { maskRelations } from './stand-ins.js';
import { refuseNode } from './statement-kinds.js';
import { catalogVersions, mayAgeTransactionId, freezeColumn } from './transaction-ids.js';
import { checkAmbientCasts, checkType, checkTypeName, typesRunCode } from './types.js';

export const MAX_SOURCES = 1000;
const MAX_MASKS = 1000;
const MAX_MASK_LENGTH = 8_000_000;

export function startVetting({ catalog, role, schemas }: GateContext): Vetting {
  return {
    catalog,
    role,
    schemas,
    faultIn: (sql, path) => faultIn(sql, catalog, path),
    expand(definition) {
      const query = qualified(definition);
      return applyMasks(query, vetStored(parseStatements(query)[0]!.node, this, false));
    },
  };
}

/** A definition names the system catalogs bare, and a client's CTE or search path could stand in for them. */
function qualified(definition: string): string {
  const { node, end } = parseStatements(definition)[0]!;
  const bare = referencesOf(node).relations.filter(({ schemaname }) => schemaname === undefined);
  const edits = bare.map(({ location: start = 0 }) => ({ start, end: start, text: 'pg_catalog.' }));
  return splice(sliceBytes(definition, 0, end), edits);
}

export function resolveReads(references: References, vetting: Vetting): Read[] {
  return references.relations.map((reference) => resolveRead(reference, vetting));
}

export function refuseUnreadable(reads: readonly Read[]): void {
  for (const { access, reference } of reads) {
    if (access.kind === 'refused') throw amended(access.refusal, { location: reference.location });
  }
}

/** Checks everything that an analyst's public query refers to, and gives the masks it needs. */
export function vetQuery(references: References, reads: readonly Read[], vetting: Vetting, bound = false): Mask[] {
  checkLimit(references.sources.length, MAX_SOURCES, 'items in FROM clauses');
  const masks = maskRelations(reads, references, vetting);
  for (const call of references.calls) {
    const mask = vetCall(call, references.tableCalls.has(call), vetting);
    if (mask) masks.push(mask);
  }
  for (const operator of references.operators) vetOperator(operator, bound, vetting);
  if (references.sqlJson.length > 0) vetSqlJson(vetting);
  const versions = new Set(catalogVersions(references, reads));
  masks.push(...[...versions].map(freezeColumn));
  vetFields({ ...references, columns: references.columns.filter((column) => !versions.has(column)) }, reads, vetting);
  if (typesRunCode(vetting.catalog)) vetTypes(references, reads, vetting);
  return masks;
}

function vetTypes({ types }: References, reads: readonly Read[], vetting: Vetting): void {
  checkAmbientCasts(vetting);
  for (const { names } of types) checkTypeName(nameParts(names), vetting);
  for (const { schema, name, columns } of new Set(reads.flatMap(({ relations }) => relations))) {
    const rowType = vetting.catalog.typesByName.get(name)?.find((type) => type.schema === schema);
    for (const oid of [rowType?.oid ?? 0, ...columns.map(({ type }) => type)]) checkType(oid, 'held', vetting);
  }
}

export function applyMasks(text: string, masks: readonly Mask[]): string {
  if (masks.length === 0) return text;
  checkLimit(masks.length, MAX_MASKS, 'references to masked catalogs and functions');
  const tokens = tokenize(text);
  const edits = masks.flatMap((mask) => mask.edits(tokens));
  const added = edits.reduce((length, edit) => length + edit.text.length, 0);
  checkLimit(added, MAX_MASK_LENGTH, 'characters of masks');
  return splice(text, edits);
}

function checkLimit(count: number, limit: number, what: string): void {
  if (count <= limit) return;
  throw new Refusal(`statement has more than ${limit} ${what}`, {
    sqlstate: SqlState.statementTooComplex,
    hint: 'Split it into several statements.',
  });
}

const knownFaults = perCatalog(() => new Map<string, Refusal | undefined>());

/** SQL that refers to itself is taken to be sound until a fault is found, which undoes all that leant on it. */
function faultIn(sql: string, catalog: Catalog, schemas: readonly string[] | undefined): Refusal | undefined {
  const faults = knownFaults(catalog);
  const key = `${schemas?.join() ?? ''}\0${sql}`;
  if (faults.has(key)) return faults.get(key);
  const settled = faults.size;
  faults.set(key, undefined);
  try {
    const vetting = startVetting({ catalog, role: ANY_ANALYST, schemas });
    for (const { node } of parseStatements(sql.replace(/^RETURN /, 'SELECT '))) {
      readAsServerDoes(node, sql, catalog);
      const hidden = vetStored(node, vetting, true).find(({ hides }) => hides)?.hides;
      if (hidden) throw denied(`${hidden} is read unmasked`, 'The proxy can mask only the text that a client sends.');
    }
    return undefined;
  } catch (error) {
    for (const provisional of [...faults.keys()].slice(settled)) faults.delete(provisional);
    if (!(error instanceof Refusal)) throw error;
    faults.set(key, error);
    return error;
  }
}

/** `bound` if Postgres resolved the names when it stored the query. */
function vetStored(query: Node, vetting: Vetting, bound: boolean): Mask[] {
  const references = referencesOf(query);
  const [other] = 'SelectStmt' in query ? references.others : ['a statement other than SELECT'];
  if (other) throw refuseNode(other);
  const reads = resolveReads(references, vetting);
  refuseUnreadable(reads);
  const guarded = reads.find(({ access }) => access.kind === 'private' || access.kind === 'release');
  if (guarded) throw denied(`"${guarded.reference.relname}" is read, which is not public`, 'Its rows are protected.');
  if (mayAgeTransactionId(references, reads, vetting.catalog))
    throw denied('age() may be given a transaction id', 'Transaction ids count writes to private tables.');
  return vetQuery(references, reads, vetting, bound);
}
