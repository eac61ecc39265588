import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface Received {
  method?: string;
  url?: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** An HTTP server on loopback that keeps what it is sent. `signal` aborts when the test ends. */
export async function standIn(
  onTestFinished: (cleanUp: () => void) => void,
  answer: (response: ServerResponse, count: number) => unknown,
): Promise<{ url: string; requests: Received[]; signal: AbortSignal }> {
  const requests: Received[] = [];
  const server = createServer((request, response) => {
    const { method, url, headers } = request;
    void text(request).then((body) => answer(response, requests.push({ method, url, headers, body })));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = new AbortController();
  onTestFinished(() => {
    stop.abort();
    server.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, signal: stop.signal };
}
