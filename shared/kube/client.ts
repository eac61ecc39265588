import type { V1Status } from '@kubernetes/client-node';
import { InputError } from '../errors.ts';
import {
  type Address,
  ApiError,
  type CallOptions,
  ConnectionError,
  type DeleteOptions,
  hasStatus,
  type KubeApi,
  type ListOptions,
  type ObjectList,
  type Patch,
  type WriteOptions,
} from './api.ts';
import { type KubeconfigOptions, loadTarget, type Target } from './kubeconfig.ts';
import { apiVersionOf, type KubeObject, type Resource } from './objects.ts';
import { Transport, type TransportOptions } from './transport.ts';

export interface ClientOptions extends TransportOptions {
  fieldManager: string;
  /** The deadline of each call, and of each page of a list. 30 s by default. */
  requestTimeoutMs?: number;
}

export interface RawRequest extends CallOptions {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  /** Whether it may be sent again when a kept-alive connection turns out dead. By default, all but POST and PATCH. */
  repeatable?: boolean;
}

export interface WatchOptions extends ListOptions {
  /** Absent: begin with an ADDED event for each object that exists. */
  resourceVersion?: string;
  /** When the server should end the stream. One that stays silent for somewhat longer is taken for dead. */
  timeoutSeconds?: number;
}

export interface WatchEvent<T> {
  /** A BOOKMARK's object holds nothing but a resourceVersion. */
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

interface RawList<T> {
  metadata?: { resourceVersion?: string; continue?: string };
  items: T[] | null;
}

const PAGE_SIZE = 500;
const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

/** Raw JSON in both directions, so that fields we do not know survive a read and a write. */
export class KubeClient implements KubeApi {
  /** The context's namespace, or the pod's, else `default`. No call falls back on it. */
  readonly namespace: string;
  /** The kubeconfig context in use; absent in a pod. */
  readonly context?: string;
  /** The kubeconfig's name for the user, or the one impersonated. The API server may know them by another. */
  readonly user?: string;
  readonly server: string;
  readonly #transport: Transport;
  readonly #fieldManager: string;
  readonly #timeoutMs: number;

  constructor(target: Target, options: ClientOptions) {
    this.#transport = new Transport(target, options);
    this.namespace = target.namespace;
    this.context = target.context;
    this.user = target.impersonation.user || target.user.name;
    this.server = this.#transport.server;
    this.#fieldManager = options.fieldManager;
    this.#timeoutMs = options.requestTimeoutMs ?? 30_000;
  }

  async get<T extends KubeObject>(address: Address, options?: CallOptions): Promise<T | undefined> {
    try {
      return await this.request<T>(objectPath(address), options);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async list<T extends KubeObject>(resource: Resource, options?: ListOptions): Promise<ObjectList<T>> {
    for (let attempt = 1; ; attempt++) {
      const list: ObjectList<T> = { items: [], resourceVersion: '' };
      try {
        for await (const page of this.pages<T>(resource, options)) {
          for (const item of page.items) list.items.push(item);
          list.resourceVersion = page.resourceVersion;
        }
        return list;
      } catch (error) {
        // The snapshot that the pages come from was compacted away.
        if (!hasStatus(error, 410) || attempt === 3) throw error;
      }
    }
  }

  /** One consistent list, a page at a time. Rejects with a 410 if reading it takes minutes. */
  async *pages<T extends KubeObject>(resource: Resource, options: ListOptions = {}): AsyncGenerator<ObjectList<T>> {
    const { namespace, labelSelector, fieldSelector, ...call } = options;
    const type = { apiVersion: apiVersionOf(resource), kind: resource.kind };
    let next: string | undefined;
    do {
      const page: RawList<T> = await this.request(collectionPath(resource, namespace), {
        ...call,
        query: { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next },
      });
      next = page.metadata?.continue;
      const items = (page.items ?? []).map((item) => ({ ...type, ...item }));
      yield { items, resourceVersion: page.metadata?.resourceVersion ?? '' };
    } while (next);
  }

  async create<T extends KubeObject>(resource: Resource, object: T, options?: WriteOptions): Promise<T> {
    const path = collectionPath(resource, object.metadata.namespace);
    // A second create of one name is refused, but `generateName` would make a second object.
    return this.#write(path, { method: 'POST', body: object, repeatable: Boolean(object.metadata.name) }, options);
  }

  async replace<T extends KubeObject>(resource: Resource, object: T, options?: WriteOptions): Promise<T> {
    const { namespace, name } = object.metadata;
    return this.#write(objectPath({ resource, namespace, name }), { method: 'PUT', body: object }, options);
  }

  async patch<T extends KubeObject>(address: Address, { type, body }: Patch, options?: WriteOptions): Promise<T> {
    // A JSON patch can append to a list, so it may be repeated only if it is tied to one version of the object.
    const repeatable =
      type !== 'json' || body.some((step) => 'path' in step && step.path === '/metadata/resourceVersion');
    const query = { force: type === 'apply' || undefined };
    const request = { method: 'PATCH', body, contentType: PATCH_TYPES[type], query, repeatable } as const;
    return this.#write(objectPath(address), request, options);
  }

  async delete(address: Address, { dryRun, preconditions, ...call }: DeleteOptions = {}): Promise<void> {
    const body = { propagationPolicy: 'Background', preconditions, dryRun: dryRun ? ['All'] : undefined };
    try {
      await this.request(objectPath(address), { ...call, method: 'DELETE', body });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }

  /**
   * One watch stream. Resolves when the server ends it. Rejects when it breaks or goes silent, on an ERROR event (as
   * an `ApiError`), and with what `onEvent` throws. `Informer` is the loop that recovers from all of these.
   */
  async watch<T extends KubeObject>(
    resource: Resource,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    const { namespace, labelSelector, fieldSelector, resourceVersion, timeoutSeconds = 30, ...call } = options;
    const selectors = { labelSelector, fieldSelector };
    const query = { watch: true, allowWatchBookmarks: true, ...selectors, resourceVersion, timeoutSeconds };
    let unfinished = '';
    await this.#transport.send({
      ...call,
      method: 'GET',
      path: collectionPath(resource, namespace) + queryString(query),
      headers: { Accept: 'application/json' },
      repeatable: true,
      timeoutMs: timeoutSeconds * 1250,
      onData: (text) => {
        const lines = text.split('\n');
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop() ?? '';
        for (const line of lines) {
          if (call.signal?.aborted || line.trim() === '') continue;
          const event = this.#parse<WatchEvent<T> | { type: 'ERROR'; object: V1Status }>(line);
          if (event.type === 'ERROR') {
            const { code = 500, reason = '', message = `the watch of ${resource.plural} failed` } = event.object;
            throw new ApiError(code, reason, message);
          }
          onEvent(event);
        }
      },
    });
  }

  /** Any path on the server, such as `/version`. The caller escapes what it puts in the path. */
  async request<T>(path: string, options: RawRequest = {}): Promise<T> {
    const { method = 'GET', query, body, contentType = 'application/json', accept = 'application/json' } = options;
    const text = await this.#transport.send({
      method,
      path: path + queryString(query),
      headers: body === undefined ? { Accept: accept } : { Accept: accept, 'Content-Type': contentType },
      body: body === undefined ? undefined : JSON.stringify(body),
      repeatable: options.repeatable ?? (method !== 'POST' && method !== 'PATCH'),
      timeoutMs: this.#timeoutMs,
      signal: options.signal,
      beforeSend: options.beforeSend,
    });
    return this.#parse(text);
  }

  /** Ends every call and watch in flight. Idle connections do not keep a process alive even without it. */
  close(): void {
    this.#transport.close();
  }

  #write<T>(path: string, request: RawRequest, { dryRun, subresource, ...call }: WriteOptions = {}): Promise<T> {
    const query = { ...request.query, fieldManager: this.#fieldManager, dryRun: dryRun ? 'All' : undefined };
    return this.request(subresource ? `${path}/${subresource}` : path, { ...call, ...request, query });
  }

  #parse<T>(text: string): T {
    try {
      return JSON.parse(text) as T;
    } catch {
      throw new ConnectionError(`${this.server} did not answer in JSON: check that it is a Kubernetes API server`);
    }
  }
}

/**
 * A client for the cluster that kubectl would use. Nothing is sent until the first call.
 * Rejects with an `InputError` when there is no usable configuration.
 */
export async function connect(options: KubeconfigOptions & ClientOptions): Promise<KubeClient> {
  return new KubeClient(loadTarget(options), options);
}

export function groupVersionPath(resource: Pick<Resource, 'group' | 'version'>): string {
  return `/${resource.group === '' ? 'api' : 'apis'}/${apiVersionOf(resource)}`;
}

function collectionPath(resource: Resource, namespace: string | undefined): string {
  const scope = resource.namespaced && namespace !== undefined ? `/namespaces/${segment(namespace, 'Namespace')}` : '';
  return `${groupVersionPath(resource)}${scope}/${resource.plural}`;
}

function objectPath({ resource, namespace, name }: Address): string {
  // Without this, the server's 404 for the path would read as "no such object".
  if (resource.namespaced && namespace === undefined) throw new Error(`${resource.kind} ${name} needs a namespace`);
  return `${collectionPath(resource, namespace)}/${segment(name, resource.kind)}`;
}

/** Escaping is not enough for these: the API server unescapes a path before it splits it. */
function segment(name: string, kind: string): string {
  if (!name || name === '.' || name === '..' || /[/%]/.test(name)) {
    throw new InputError(
      `${JSON.stringify(name)} is not a valid ${kind} name: it may not be empty, "." or "..", or contain "/" or "%"`,
    );
  }
  return encodeURIComponent(name);
}

function queryString(query: RawRequest['query'] = {}): string {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    value === undefined || value === '' ? [] : `${key}=${encodeURIComponent(value)}`,
  );
  return pairs.length > 0 ? `?${pairs.join('&')}` : '';
}
