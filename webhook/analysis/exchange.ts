import { once } from 'node:events';
import { type IncomingMessage, request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import { within } from '../../shared/kube/backoff.ts';
import getStream, { MaxBufferError } from 'get-stream';

const LARGEST_ANSWER_BYTES = 8 * 1024 * 1024;

export interface Exchange {
  url: URL;
  method?: 'GET' | 'POST';
  headers: Record<string, string>;
  body?: string;
  /** Replaces the system's authorities. */
  ca?: string;
  /** For the whole exchange, the answer's body included. */
  timeoutMs: number;
  signal: AbortSignal;
}

export interface Answer {
  status: number;
  text: string;
}

/**
 * One request, by default a POST. Redirects are not followed, since they would take the credentials along. No error names the address: it may
 * hold a secret, and errors end up in statuses that anyone in a namespace can read.
 */
export async function exchange({
  url,
  method = 'POST',
  headers,
  body,
  ca,
  timeoutMs,
  signal,
}: Exchange): Promise<Answer> {
  const send = url.protocol === 'https:' ? tlsRequest : plainRequest;
  return within(timeoutMs, signal, async (limit) => {
    try {
      const request = send(url, { method, headers, ca, signal: limit }).on('error', () => {});
      const [response] = (await once(request.end(body), 'response')) as [IncomingMessage];
      return { status: response.statusCode ?? 0, text: await getStream(response, { maxBuffer: LARGEST_ANSWER_BYTES }) };
    } catch (error) {
      limit.throwIfAborted();
      if (error instanceof MaxBufferError) throw new Error('the answer is larger than 8 MiB');
      throw new Error((error as NodeJS.ErrnoException).code ?? 'the connection failed');
    }
  });
}
