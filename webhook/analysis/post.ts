import { request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';

const LARGEST_ANSWER_BYTES = 8 * 1024 * 1024;

export interface Post {
  url: URL;
  headers: Record<string, string>;
  body: string;
  /** Replaces the system's authorities. */
  ca?: string;
  /** For the whole exchange, the answer's body included. */
  timeoutMs: number;
  signal: AbortSignal;
}

/**
 * One POST. Redirects are not followed, since they would take the credentials along. No error names the address: it may
 * hold a secret, and errors end up in statuses that anyone in a namespace can read.
 */
export function post({ url, headers, body, ca, timeoutMs, signal }: Post): Promise<{ status: number; text: string }> {
  return new Promise((resolve, reject) => {
    const send = url.protocol === 'https:' ? tlsRequest : plainRequest;
    const request = send(url, { method: 'POST', headers, ca, signal });
    const fail = (message: string): void => {
      clearTimeout(deadline);
      reject(new Error(message));
      request.destroy();
    };
    const deadline = setTimeout(fail, timeoutMs, `no answer in ${timeoutMs / 1000}s`);
    const broken = ({ code }: NodeJS.ErrnoException): void => fail(code ?? 'the connection failed');

    request.on('error', broken).on('response', (response) => {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on('error', broken).on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size > LARGEST_ANSWER_BYTES) fail('the answer is larger than 8 MiB');
        else chunks.push(chunk);
      });
      response.on('end', () => {
        clearTimeout(deadline);
        resolve({ status: response.statusCode ?? 0, text: Buffer.concat(chunks).toString() });
      });
    });
    request.end(body);
  });
}
