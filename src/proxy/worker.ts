import { buildCatalog, type Facts } from '../catalog/load.js';
import type { Catalog } from '../catalog/model.js';
import { loadParser } from '../sql/parse.js';
import { JOBS } from './jobs.js';
import { pack, type Reply, type Request } from './worker-messages.js';

// The main module of a child process, which sees statements and the catalog, but no rows and no credentials.

let facts: Facts | undefined;
let catalog: Catalog | undefined;

function serve(request: Request): unknown {
  if (request.kind === 'facts') return void ([facts, catalog] = [request.facts, undefined]);
  if (request.kind === 'items') {
    const list = request.path.reduce<unknown>((part, key) => (part as Record<string, unknown>)[key], facts);
    return void (list as unknown[]).push(...request.items);
  }
  catalog ??= buildCatalog(facts as Facts);
  return (JOBS[request.name] as (...args: unknown[]) => unknown)(catalog, ...request.args);
}

function replyTo(request: Request): Reply {
  try {
    return { result: serve(request) };
  } catch (thrown) {
    return { thrown };
  }
}

// Ctrl-C reaches the whole process group, and the proxy lets running statements finish.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => undefined);
await loadParser();
process.on('message', (request: Request) => process.send?.(pack(replyTo(request))));
