import { setMaxListeners } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkServerIdentity, createSecureContext, type SecureContext } from 'node:tls';
import { InputError, messageOf } from '../errors.ts';
import { type CallOptions, ConnectionError } from './api.ts';
import { type Credential, Credentials, impersonationHeaders, sameTls } from './credentials.ts';
import { connectionFailure, refusal, warningsIn } from './failures.ts';
import type { Target } from './kubeconfig.ts';
import { bareHost, proxyAgent, proxyFromEnvironment } from './proxy.ts';

export interface TransportOptions {
  userAgent: string;
  env?: NodeJS.ProcessEnv;
  /** Receives the text of each `Warning` header: admission warnings and deprecations. */
  onWarning?: (warning: string) => void;
}

export interface Call extends CallOptions {
  method: string;
  /** With its query. */
  path: string;
  headers: Record<string, string>;
  body?: string;
  /** Whether it does no harm if the server gets the call twice. */
  repeatable: boolean;
  timeoutMs: number;
  /** Receives the body piece by piece. The deadline then limits each silence instead of the whole call. */
  onData?: (text: string) => void;
}

interface Reply {
  status: number;
  retryAfter?: string;
  text: string;
}

interface Pool {
  agent: http.Agent;
  tls: https.AgentOptions;
}

/** Below the idle limits of the API server (90 s) and of common load balancers (60 s). */
const IDLE_SOCKET_MS = 30_000;
const MOST_THROTTLED_RETRIES = 10;

/** The peer had closed a kept-alive connection that we still thought open. */
class StaleSocket extends Error {}

/** HTTP to one API server: connections, credentials, deadlines and the retries that are always safe. */
export class Transport {
  readonly server: string;
  readonly #url: URL;
  readonly #secure: boolean;
  readonly #target: Target;
  readonly #proxy?: string;
  readonly #headers: http.OutgoingHttpHeaders;
  readonly #credentials: Credentials;
  readonly #onWarning?: (warning: string) => void;
  readonly #inFlight = new Set<(error: unknown) => void>();
  #current?: { credential: Credential; pool: Promise<Pool> };
  #closed = false;

  constructor(target: Target, { userAgent, env = process.env, onWarning }: TransportOptions) {
    this.#url = serverUrl(target);
    this.#secure = this.#url.protocol === 'https:';
    this.server = `${this.#url.origin}${this.#url.pathname.replace(/\/+$/, '')}`;
    this.#target = target;
    this.#proxy = target.cluster.proxyUrl || proxyFromEnvironment(this.#url, env);
    this.#headers = { 'User-Agent': userAgent, ...impersonationHeaders(target.impersonation) };
    // Like kubectl, never send credentials in the clear.
    this.#credentials = new Credentials(this.#secure ? target : { ...target, user: { name: target.user.name } }, env);
    this.#onWarning = onWarning;
  }

  /** Resolves to the body of a successful reply. Once `signal` aborts, rejects with its reason. */
  async send(call: Call): Promise<string> {
    // Many calls at once share one signal, which Node would report as a leak.
    if (call.signal) setMaxListeners(Infinity, call.signal);
    // A login may take minutes, so the deadline starts after it.
    let credential = await unlessAborted(this.#credentials.get(), call.signal);
    const deadline = performance.now() + call.timeoutMs;
    let reauthenticated = false;
    let throttled = 0;
    for (;;) {
      const reply = await this.#attempt(call, credential, await this.#poolFor(credential), deadline).catch(
        (error: unknown) => {
          if (!(error instanceof StaleSocket)) throw error;
        },
      );
      if (!reply) continue;
      if (reply.status < 300) return reply.text;
      if (reply.status === 401 && !reauthenticated) {
        reauthenticated = true;
        if (await unlessAborted(this.#credentials.replace(credential), call.signal)) {
          credential = await this.#credentials.get();
          continue;
        }
      }
      const waitMs = (Number(reply.retryAfter) || 1) * 1000;
      if (reply.status !== 429 || ++throttled > MOST_THROTTLED_RETRIES || performance.now() + waitMs >= deadline) {
        throw refusal(reply.status, reply.text, this.server, this.#target.user);
      }
      await sleep(waitMs, undefined, { signal: call.signal }).catch(() => call.signal?.throwIfAborted());
    }
  }

  /** Ends every call and connection, so that the process can exit. */
  close(): void {
    this.#closed = true;
    this.#credentials.close();
    for (const fail of this.#inFlight) fail(this.#closedError());
    this.#current?.pool.then(
      ({ agent }) => agent.destroy(),
      () => {},
    );
  }

  #attempt(call: Call, credential: Credential, pool: Pool, deadline: number): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw this.#closedError();
      call.signal?.throwIfAborted();
      call.beforeSend?.();
      const request = this.#open(call, credential, pool);
      let answered = false;

      const finish = (): void => {
        clearTimeout(timer);
        call.signal?.removeEventListener('abort', abort);
        this.#inFlight.delete(fail);
      };
      const fail = (error: unknown): void => {
        finish();
        reject(error);
        request.destroy();
      };
      const abort = (): void => fail(call.signal?.reason);
      const broken = (error: NodeJS.ErrnoException): void => {
        const stale = !answered && request.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
        fail(stale && call.repeatable ? new StaleSocket() : connectionFailure(error, this.server, this.#proxy));
      };
      const timer = setTimeout(
        () => fail(new ConnectionError(`the API server at ${this.server} did not answer in ${call.timeoutMs / 1000}s`)),
        Math.max(1, call.onData ? call.timeoutMs : deadline - performance.now()),
      );
      const guarded =
        <T>(handler: (value: T) => void) =>
        (value: T): void => {
          try {
            if (this.#inFlight.has(fail)) handler(value);
          } catch (error) {
            fail(error);
          }
        };
      const receive = (response: IncomingMessage): void => {
        answered = true;
        response.setEncoding('utf8').on('error', broken);
        const status = response.statusCode ?? 0;
        const stream = status < 300 ? call.onData : undefined;
        let text = '';
        const take = (piece: string): void => {
          if (stream) {
            timer.refresh();
            stream(piece);
          } else text += piece;
        };
        response.on('data', guarded(take)).on('end', () => {
          finish();
          resolve({ status, retryAfter: response.headers['retry-after'], text });
        });
        for (const warning of warningsIn(response.headers.warning)) this.#onWarning?.(warning);
      };

      this.#inFlight.add(fail);
      call.signal?.addEventListener('abort', abort);
      request.on('error', broken).on('response', guarded(receive)).end(call.body);
    });
  }

  #open(call: Call, { authorization }: Credential, { agent, tls }: Pool): http.ClientRequest {
    const headers = { ...this.#headers, ...call.headers };
    if (authorization) headers.Authorization = authorization;
    if (call.body !== undefined) headers['Content-Length'] = Buffer.byteLength(call.body);
    try {
      return (this.#secure ? https : http).request({
        // A direct agent holds the TLS settings itself. A SOCKS agent reads them from the request, and
        // reuses no connection unless it is told whether it is secure.
        ...(this.#proxy && { ...tls, secureEndpoint: this.#secure }),
        agent,
        host: bareHost(this.#url),
        port: this.#url.port || (this.#secure ? 443 : 80),
        method: call.method,
        path: this.server.slice(this.#url.origin.length) + call.path,
        headers,
      });
    } catch (error) {
      throw this.#unusable(error);
    }
  }

  #unusable(error: unknown): InputError {
    return new InputError(`the credentials of user "${this.#target.user.name}" are unusable: ${messageOf(error)}`);
  }

  /** A connection keeps the certificate that it began with, so a new one needs new connections. */
  #poolFor(credential: Credential): Promise<Pool> {
    // The pool that this replaces finishes its calls, and its sockets then idle out.
    const pool =
      this.#current && sameTls(this.#current.credential, credential) ? this.#current.pool : this.#newPool(credential);
    this.#current = { credential, pool };
    return pool;
  }

  async #newPool(credential: Credential): Promise<Pool> {
    const tls = this.#secure ? this.#tlsOptions(credential) : {};
    const options = { keepAlive: true, timeout: IDLE_SOCKET_MS, ...tls };
    if (this.#proxy) return { tls, agent: await proxyAgent(this.#proxy, this.#secure, options) };
    return { tls, agent: new (this.#secure ? https : http).Agent(options) };
  }

  /** Given the certificates themselves, an agent would parse them for each connection and copy them for each call. */
  #secureContext({ ca, cert, key }: Credential): SecureContext {
    try {
      return createSecureContext({ ca, cert, key });
    } catch (error) {
      throw this.#unusable(error);
    }
  }

  #tlsOptions(credential: Credential): https.AgentOptions {
    const { skipTLSVerify, tlsServerName } = this.#target.cluster;
    return {
      secureContext: this.#secureContext(credential),
      rejectUnauthorized: !skipTLSVerify,
      ...(tlsServerName && { servername: tlsServerName }),
      // Through a SOCKS proxy, Node would check a server that is named by its address against "localhost".
      checkServerIdentity: (_, peer) => checkServerIdentity(tlsServerName || bareHost(this.#url), peer),
    };
  }

  #closedError(): ConnectionError {
    return new ConnectionError(`the connection to ${this.server} has been closed`);
  }
}

function serverUrl({ cluster, user }: Target): URL {
  const usesTls = cluster.caData || cluster.caFile || cluster.skipTLSVerify || user.certData || user.certFile;
  const address = cluster.server.includes('://') ? cluster.server : `${usesTls ? 'https' : 'http'}://${cluster.server}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  throw new InputError(`the server of cluster "${cluster.name}" is not an http or https URL: ${cluster.server}`);
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
