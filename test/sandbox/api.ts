import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { type Json, type Kind, pathOf, typeOf } from './kinds.ts';
import { sleep } from './wait.ts';

export interface Credentials {
  url: string;
  ca: string;
  token: string;
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: Json;
}

const REQUEST_TIMEOUT_MS = 60_000;

/**
 * A small Kubernetes client that shares no code with the product's, so that tests have an independent witness.
 * Calls that name no namespace use the one given here; with none at all they are cluster-wide.
 */
export class Api {
  constructor(
    readonly credentials: Credentials,
    readonly namespace?: string,
    private readonly agent = new Agent({ keepAlive: true, ca: credentials.ca, timeout: 20_000 }),
  ) {}

  in(namespace: string): Api {
    return new Api(this.credentials, namespace, this.agent);
  }

  /** Any call. An answer outside 2xx throws an ApiError. */
  async request(method: string, path: string, body?: unknown, contentType = 'application/json'): Promise<Json> {
    const response = await this.#send(method, path, AbortSignal.timeout(REQUEST_TIMEOUT_MS), { body, contentType });
    const answer = await text(response);
    const json = response.headers['content-type']?.includes('json') ? JSON.parse(answer) : { message: answer };
    const status = response.statusCode ?? 0;
    if (status >= 300) throw new ApiError(status, `${method} ${path}: ${status} ${json.message}`);
    return json;
  }

  get(kind: Kind, name: string): Promise<Json> {
    return this.request('GET', pathOf(kind, this.namespace, name));
  }

  /** Like `get`, but undefined when there is no such object. */
  find(kind: Kind, name: string): Promise<Json | undefined> {
    return this.get(kind, name).catch(ignoreNotFound);
  }

  async list(kind: Kind, labelSelector = ''): Promise<Json[]> {
    const query = `?labelSelector=${encodeURIComponent(labelSelector)}`;
    const list = await this.request('GET', pathOf(kind, this.namespace) + query);
    return list.items.map((item: Json) => ({ ...typeOf(kind), ...item }));
  }

  create(object: Json): Promise<Json> {
    return this.request('POST', pathOf(object, object.metadata.namespace ?? this.namespace), object);
  }

  replace(object: Json): Promise<Json> {
    return this.request('PUT', this.#pathTo(object), object);
  }

  /** Forced server-side apply of each object in turn; gives the last one as stored. */
  async apply(...objects: Json[]): Promise<Json> {
    let stored: Json = {};
    for (const object of objects) {
      const path = `${this.#pathTo(object)}?fieldManager=test&force=true`;
      stored = await this.request('PATCH', path, object, 'application/apply-patch+yaml');
    }
    return stored;
  }

  /** A merge patch, or a JSON patch when given a list. `name` may end in a subresource: `web/status`. */
  patch(kind: Kind, name: string, patch: Json | Json[]): Promise<Json> {
    const type = Array.isArray(patch) ? 'application/json-patch+json' : 'application/merge-patch+json';
    return this.request('PATCH', pathOf(kind, this.namespace, name), patch, type);
  }

  /** Deleting what is not there succeeds. */
  async delete(kind: Kind, name: string, options?: Json): Promise<void> {
    await this.request('DELETE', pathOf(kind, this.namespace, name), options).catch(ignoreNotFound);
  }

  /**
   * Reports what exists as ADDED, resolves, and then reports every change until `signal` aborts. It outlasts a
   * restart of the API server; if that loses the history, `onGap` is called and the present state is reported.
   */
  async watch(kind: Kind, signal: AbortSignal, onEvent: (event: WatchEvent) => void, onGap = () => {}): Promise<void> {
    const path = pathOf(kind, this.namespace);
    const known = new Map<string, Json>();
    const report = ({ type, object }: WatchEvent): void => {
      if (type === 'DELETED') known.delete(object.metadata.uid);
      else known.set(object.metadata.uid, object);
      onEvent({ type, object });
    };
    const relist = async (): Promise<string> => {
      const list = await this.request('GET', path);
      const present = new Set(list.items.map((item: Json) => item.metadata.uid));
      for (const [uid, object] of known) if (!present.has(uid)) report({ type: 'DELETED', object });
      for (const item of list.items) {
        const before = known.get(item.metadata.uid);
        if (before?.metadata.resourceVersion === item.metadata.resourceVersion) continue;
        report({ type: before ? 'MODIFIED' : 'ADDED', object: { ...typeOf(kind), ...item } });
      }
      return list.metadata.resourceVersion;
    };

    let version = await relist();
    const follow = async (): Promise<void> => {
      const response = await this.#send('GET', `${path}?watch=1&resourceVersion=${version}`, signal);
      if (response.statusCode !== 200) return void response.resume();
      for await (const line of createInterface({ input: response })) {
        const event = JSON.parse(line);
        if (event.type !== 'ERROR') {
          version = event.object.metadata.resourceVersion;
          report(event);
        } else if (event.object.code === 410) {
          onGap();
          version = await relist();
        }
      }
    };
    void (async () => {
      while (!signal.aborted) {
        await follow().catch(() => {});
        await sleep(200);
      }
    })();
  }

  #pathTo(object: Json): string {
    return pathOf(object, object.metadata.namespace ?? this.namespace, object.metadata.name);
  }

  #send(method: string, path: string, signal: AbortSignal, content: Json = {}): Promise<IncomingMessage> {
    const payload = content.body === undefined ? undefined : JSON.stringify(content.body);
    const headers = {
      authorization: `Bearer ${this.credentials.token}`,
      ...(payload && { 'content-type': content.contentType, 'content-length': Buffer.byteLength(payload) }),
    };
    return new Promise((resolve, reject) => {
      request(this.credentials.url + path, { method, headers, signal, agent: this.agent }, resolve)
        .on('error', reject)
        .end(payload);
    });
  }
}

export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}
