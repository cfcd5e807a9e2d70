import { buildCatalog, type Facts } from '../catalog/load.js';
import type { Catalog } from '../catalog/model.js';
import { loadParser } from '../sql/parse.js';
import { JOBS } from './jobs.js';
import { deliver } from './worker-client.js';
import { pack, type Reply, type Request } from './worker-messages.js';

// The main module of a child process. It sees statements, the catalog and releases, but no private row or credential.

let facts: Facts | undefined;
let catalog: Catalog | undefined;

async function serve(request: Exclude<Request, { kind: 'rows' }>): Promise<unknown> {
  if (request.kind === 'facts') return void ([facts, catalog] = [request.facts, undefined]);
  if (request.kind === 'items') {
    const list = request.path.reduce<unknown>((part, key) => (part as Record<string, unknown>)[key], facts);
    return void (list as unknown[]).push(...request.items);
  }
  catalog ??= await buildCatalog(facts as Facts);
  return (JOBS[request.name] as (...args: unknown[]) => unknown)(catalog, ...request.args);
}

async function take(request: Request): Promise<void> {
  if (request.kind === 'rows') return deliver(request.rows);
  let reply: Reply;
  try {
    reply = { result: await serve(request) };
  } catch (thrown) {
    reply = { thrown };
  }
  process.send?.(pack(reply));
}

// Ctrl-C reaches the whole process group, and the proxy lets running statements finish.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => undefined);
await loadParser();
process.on('message', (request: Request) => void take(request));
