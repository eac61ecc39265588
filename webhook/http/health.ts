import type { RequestListener } from 'node:http';
import express from 'express';
import type { Registry } from 'prom-client';

/** The plain HTTP port: probes and metrics. `unreadiness` says why the server could not admit a request now, if so. */
export function createHealthApp(unreadiness: () => string | undefined, registry: Registry): RequestListener {
  const app = express().disable('x-powered-by').disable('etag');
  // An answer proves that the event loop turns. A restart would cure nothing else, an absent API server least of all.
  app.get('/healthz', (_request, response) => {
    response.type('text').send('ok\n');
  });
  app.get('/readyz', (_request, response) => {
    const reason = unreadiness();
    response.status(reason === undefined ? 200 : 503);
    response.type('text').send(`${reason ?? 'ok'}\n`);
  });
  app.get('/metrics', async (_request, response) => {
    response.type(registry.contentType).send(await registry.metrics());
  });
  app.use((_request, response) => {
    response.status(404).type('text').send('not found: this port serves /healthz, /readyz and /metrics\n');
  });
  return app;
}
