import type { Facts } from '../catalog/load.js';
import { Refusal, type RefusalFields } from '../sql/refusal.js';
import type { Field, Statement } from '../sql/values.js';
import type { JOBS } from './jobs.js';

export type JobName = keyof typeof JOBS;
export type JobArguments<Name extends JobName> =
  Parameters<(typeof JOBS)[Name]> extends [unknown, ...infer Rest] ? Rest : never;
export type JobResult<Name extends JobName> = Awaited<ReturnType<(typeof JOBS)[Name]>>;

/** A worker answers each of these with one `Reply`. */
export type Request =
  /** Begins a new catalog, with its lists left empty. */
  | { readonly kind: 'facts'; readonly facts: Facts }
  | { readonly kind: 'items'; readonly path: readonly string[]; readonly items: readonly unknown[] }
  | { readonly kind: 'job'; readonly name: JobName; readonly args: readonly unknown[] }
  /** Those of the statement that the job has asked for. */
  | { readonly kind: 'rows'; readonly rows: readonly (readonly Field[])[] };

export type Reply = { readonly result: unknown } | { readonly thrown: unknown } | { readonly statement: Statement };

const ITEMS_PER_MESSAGE = 500;

/** Copying a large catalog in one message would itself hold up the event loop. */
export function factMessages(facts: Facts): Request[] {
  const messages: Request[] = [];
  const emptied = (value: unknown, path: readonly string[]): unknown => {
    if (typeof value !== 'object' || value === null) return value;
    if (!Array.isArray(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, emptied(part, [...path, key])]));
    }
    for (let at = 0; at < value.length; at += ITEMS_PER_MESSAGE) {
      messages.push({ kind: 'items', path, items: value.slice(at, at + ITEMS_PER_MESSAGE) });
    }
    return [];
  };
  return [{ kind: 'facts', facts: emptied(facts, []) as Facts }, ...messages];
}

/** Copies plain objects and arrays, with some of their parts replaced. A shared part is copied once, and stays shared. */
function replacing(whole: unknown, replace: (part: object) => unknown): unknown {
  const copies = new Map<object, unknown>();
  const copyOf = (value: object): unknown => {
    if (Array.isArray(value)) return value.map(visit);
    if (Object.getPrototypeOf(value) !== Object.prototype) return value;
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, visit(part)]));
  };
  const visit = (value: unknown): unknown => {
    if (typeof value !== 'object' || value === null) return value;
    if (!copies.has(value)) copies.set(value, replace(value) ?? copyOf(value));
    return copies.get(value);
  };
  return visit(whole);
}

/** A Refusal would arrive as a bare Error, without its fields. */
export function pack(reply: Reply): Reply {
  return replacing(reply, (part) =>
    part instanceof Refusal ? { packedRefusal: [part.message, part.fields] } : undefined,
  ) as Reply;
}

export function unpack(reply: Reply): Reply {
  return replacing(reply, (part) =>
    'packedRefusal' in part ? new Refusal(...(part.packedRefusal as [string, RefusalFields])) : undefined,
  ) as Reply;
}
