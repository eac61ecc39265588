/** Turns what the network and the API server say into messages for people. */
import type { V1Status } from '@kubernetes/client-node';
import { parseJson } from '../model/json.ts';
import { ApiError, ConnectionError } from './api.ts';
import type { Target } from './kubeconfig.ts';

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was cut',
  EPIPE: 'the connection was cut',
  ENOTFOUND: 'the host name is unknown',
  EAI_AGAIN: 'the host name could not be looked up',
  EHOSTUNREACH: 'there is no route to the host',
  ENETUNREACH: 'the network is unreachable',
  ETIMEDOUT: 'the connection timed out',
};

export function connectionFailure(error: NodeJS.ErrnoException, server: string, proxy?: string): ConnectionError {
  const code = error.code ?? '';
  const detail = error.message.trim().split('\n', 1)[0];
  const way = proxy ? ` through the proxy ${new URL(proxy).host}` : '';
  const message = /CERT|SSL|TLS|SIGNATURE|EPROTO/.test(code)
    ? `TLS with the API server at ${server} failed: ${detail}. Check the server, its CA and the client certificate in the kubeconfig`
    : `cannot reach the API server at ${server}${way}: ${CAUSES[code] ?? detail}. Check that the cluster is up and the context is right`;
  return new ConnectionError(message, { cause: error });
}

export function refusal(status: number, body: string, server: string, user: Target['user']): ApiError {
  const { reason = '', message, details } = (parseJson(body) ?? {}) as V1Status;
  if (status === 401) {
    const remedy = user.authProvider ? 'run any kubectl command to refresh them' : 'log in again';
    const who = user.name ? `the credentials of user "${user.name}"` : 'a request without credentials';
    return new ApiError(status, 'Unauthorized', `the API server at ${server} refused ${who} (Unauthorized): ${remedy}`);
  }
  // A proxy or load balancer on the way answers in plain text or HTML.
  const excerpt = body
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .slice(0, 200);
  const fallback = `the API server at ${server} answered ${status}${excerpt && `: ${excerpt}`}`;
  return new ApiError(status, reason, typeof message === 'string' && message ? message : fallback, details);
}

/** The texts in `Warning: 299 - "text"` headers, which Node joins with commas and reads as Latin-1. */
export function warningsIn(header: string | undefined): string[] {
  if (!header) return [];
  const matches = Buffer.from(header, 'latin1')
    .toString()
    .matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g);
  return Array.from(matches, ([, text = '']) => text.replace(/\\(.)/g, '$1'));
}
