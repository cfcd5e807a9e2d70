import type { FastifyInstance } from 'fastify';
import { Counter, Gauge, Registry } from 'prom-client';
import type { RunningProxy } from '../proxy/server.js';
import type { Login } from './login.js';

type Reading = number | Readonly<Record<string, number>>;

/**
 * These need no login. So they count connections and statements only: rows, bytes, durations, and the process's CPU
 * time and memory all vary with private rows.
 */
export function addOperationRoutes(app: FastifyInstance, proxy: RunningProxy, login: Login): void {
  const registry = new Registry();

  function expose(type: typeof Counter | typeof Gauge, name: string, help: string, read: () => Reading): void {
    const metric: Counter | Gauge = new type({
      name: `pacsql_${name}`,
      help,
      labelNames: ['kind'],
      registers: [registry],
      collect() {
        const reading = read();
        metric.reset();
        if (typeof reading === 'number') metric.inc(reading);
        else for (const [kind, value] of Object.entries(reading)) metric.inc({ kind }, value);
      },
    });
  }

  expose(Gauge, 'connections', 'Open client connections.', () => proxy.stats().connections.open);
  expose(Counter, 'connections_total', 'Client connections, accepted or rejected.', () => {
    const { accepted, rejected } = proxy.stats().connections;
    return { accepted, rejected };
  });
  expose(Counter, 'statements_total', 'Statements, by what became of them.', () => ({ ...proxy.stats().statements }));
  expose(Counter, 'internal_errors_total', 'Faults in pacsql itself.', () => proxy.stats().internalErrors);
  expose(Counter, 'suspensions_total', 'Failures that suspended a role.', () => proxy.stats().suspensions);
  expose(Gauge, 'service_pool', 'The pool that measures private queries.', () => ({ ...proxy.stats().servicePool }));
  expose(Gauge, 'http_sessions', 'Logged-in browsers and API clients.', () => login.sessionCount());

  const described = (summary: string): object => ({ schema: { summary, tags: ['operation'], security: [] } });

  app.get('/healthz', described('Whether the process is alive'), () => 'ok\n');

  app.get('/readyz', described('Whether the proxy can answer queries'), async (_request, reply) =>
    (await proxy.ready()) ? 'ok\n' : reply.code(503).send('not ready\n'),
  );

  app.get('/metrics', described('Prometheus metrics'), async (_request, reply) =>
    reply.type(registry.contentType).send(await registry.metrics()),
  );
}
