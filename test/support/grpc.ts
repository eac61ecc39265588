import { once } from 'node:events';
import { connect, type IncomingHttpHeaders } from 'node:http2';
import { createConnection } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { framed, GRPC_CONTENT_TYPE, unframed } from '../sandbox/grpc.ts';
import type { Reply } from './traffic.ts';

interface Call {
  path: string;
  headers: Record<string, string | undefined>;
  signal: AbortSignal;
  localAddress?: string;
}

/** One call, on a connection of its own. It throws unless the gRPC status is OK. */
export async function callGrpc(url: string, call: Call): Promise<Omit<Reply, 'sentAt'>> {
  const { path, signal, localAddress } = call;
  const { host, ...metadata } = call.headers;
  const { hostname, port } = new URL(url);
  const session = connect(url, {
    createConnection: () => createConnection({ host: hostname, port: Number(port || 80), localAddress }),
  });
  // The stream reports the same error.
  session.on('error', () => {});
  try {
    const headers = { ':method': 'POST', ':path': path, ':authority': host, 'content-type': GRPC_CONTENT_TYPE };
    const stream = session.request({ ...headers, te: 'trailers', ...metadata }, { signal }).end(framed({}));
    let trailers: IncomingHttpHeaders = {};
    stream.once('trailers', (received) => (trailers = received));
    const [responseHeaders] = (await once(stream, 'response', { signal })) as [IncomingHttpHeaders];
    const answer = unframed(await buffer(stream));
    const { 'grpc-status': status, 'grpc-message': message = '' } = { ...responseHeaders, ...trailers };
    if (status !== '0') throw new Error(`gRPC status ${String(status)} ${String(message)}`);
    return { ...answer, status: 200, responseHeaders };
  } finally {
    session.destroy();
  }
}
