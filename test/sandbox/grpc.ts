/** As much of gRPC as one call with one message each way needs. The messages are JSON. */
import { createServer, type Http2Server, type IncomingHttpHeaders } from 'node:http2';

export const GRPC_CONTENT_TYPE = 'application/grpc+json';
const PREFIX_BYTES = 5;

export function framed(message: unknown): Buffer {
  const body = Buffer.from(JSON.stringify(message));
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(body.length, 1);
  return Buffer.concat([prefix, body]);
}

export function unframed(frame: Buffer): object | undefined {
  return frame.length > PREFIX_BYTES ? JSON.parse(frame.subarray(PREFIX_BYTES).toString()) : undefined;
}

/** Answers every method over cleartext HTTP/2, with the status in trailers. Aborting `stopped` ends its connections. */
export function grpcServer(answer: (headers: IncomingHttpHeaders) => unknown, stopped: AbortSignal): Http2Server {
  const server = createServer((request, response) => {
    request.resume();
    response.setHeader('content-type', GRPC_CONTENT_TYPE);
    response.addTrailers({ 'grpc-status': '0' });
    response.end(framed(answer(request.headers)));
  });
  return server.on('session', (session) => stopped.addEventListener('abort', () => session.destroy()));
}
