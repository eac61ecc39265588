import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';

export interface Backend {
  port: number;
  isReady: () => Promise<boolean>;
}

export interface Balancer {
  /** Whether new connections can go to the backend on this port. */
  uses(port: number): boolean;
  stop(): Promise<void>;
}

const PROBE_INTERVAL_MS = 250;

/**
 * Stands in for a Service in front of the server's replicas: new connections go to the ready ones in turn,
 * and open ones stay where they are.
 */
export async function startBalancer(port: number, backends: Backend[]): Promise<Balancer> {
  const ready = new Set(backends);
  const probes = setInterval(() => {
    for (const backend of backends) {
      void backend
        .isReady()
        .catch(() => false)
        .then((isReady) => (isReady ? ready.add(backend) : ready.delete(backend)));
    }
  }, PROBE_INTERVAL_MS);

  const clients = new Set<Socket>();
  let turn = 0;
  const server = createServer({ noDelay: true }, (client) => {
    clients.add(client);
    client.on('error', () => {}).on('close', () => clients.delete(client));
    const candidates = backends.filter((backend) => ready.has(backend));
    const first = turn++ % Math.max(candidates.length, 1);
    void forward(client, [...candidates.slice(first), ...candidates.slice(0, first)]);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');

  return {
    uses: (backendPort) => [...ready].some((backend) => backend.port === backendPort),
    async stop() {
      clearInterval(probes);
      for (const client of clients) client.destroy();
      await once(server.close(), 'close');
    },
  };
}

async function forward(client: Socket, candidates: Backend[]): Promise<void> {
  for (const { port } of candidates) {
    const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
    try {
      await once(upstream, 'connect');
    } catch {
      continue; // It stopped since the last probe.
    }
    if (client.destroyed) upstream.destroy();
    else pipeline(client, upstream, client, () => {});
    return;
  }
  client.destroy();
}
