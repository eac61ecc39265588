import { ApiError, hasStatus, type ListOptions } from './api.ts';
import { backoffMs, pause } from './backoff.ts';
import type { KubeClient, WatchEvent } from './client.ts';
import type { KubeObject, Resource } from './objects.ts';
import { keyOf, type Sighting, sightingOf, WatchCache } from './watch-cache.ts';

export interface InformerOptions<T, Raw> extends Pick<ListOptions, 'namespace' | 'labelSelector' | 'fieldSelector'> {
  resource: Resource;
  /** Keeps only the fields that we read. Undefined: do not keep the object. */
  trim?: (object: Raw) => T | undefined;
  /** Called once for each change, after it is stored, whether a list, an event, `remember` or `forget` brought it. */
  onChange: (before: T | undefined, after: T | undefined) => void;
  /** For reporting only: the loop goes on. A 404 means that the kind is not served, and the informer is now empty. */
  onError: (error: unknown) => void;
  /** About how long each watch lasts, which also bounds how long a dead one goes unnoticed. 30 by default. */
  watchSeconds?: number;
  /** The longest wait between attempts. 5 s by default. */
  longestBackoffMs?: number;
}

const FIRST_BACKOFF_MS = 100;
/** A watch that ends sooner counts as a failure, so that a server that closes each one at once is not hammered. */
const HEALTHY_WATCH_MS = 900;

/** A local copy of the objects of one kind, kept current by a list and a watch that always recover. */
export class Informer<T = KubeObject, Raw extends KubeObject = T extends KubeObject ? T : KubeObject> {
  /** Resolves once the first list is in, or the kind is found not to be served. Never rejects: race it with `run`. */
  readonly synced: Promise<void>;
  readonly #client: Pick<KubeClient, 'pages' | 'watch'>;
  readonly #options: InformerOptions<T, Raw>;
  readonly #cache: WatchCache<T>;
  #markSynced = (): void => {};

  constructor(client: Pick<KubeClient, 'pages' | 'watch'>, options: InformerOptions<T, Raw>) {
    this.#client = client;
    this.#options = options;
    this.#cache = new WatchCache((before, after) => this.#guarded(() => options.onChange(before, after)));
    this.synced = new Promise((resolve) => {
      this.#markSynced = resolve;
    });
  }

  /** Resolves when `signal` aborts, and not before. Never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    let mustList = true;
    let failures = 0;
    while (!signal.aborted) {
      let watchBegan = Infinity;
      let failure: unknown;
      try {
        if (mustList) await this.#list(signal);
        mustList = false;
        watchBegan = performance.now();
        await this.#watch(signal);
      } catch (error) {
        if (signal.aborted) return;
        failure = error;
        this.#failed(error);
      }
      if (performance.now() - watchBegan >= HEALTHY_WATCH_MS) {
        failures = 0;
        if (!failure) continue;
      }
      failures++;
      // One broken stream is resumed. After more, the server may be back with another history, which only a list shows.
      if (failure && !hasStatus(failure, 429) && (failure instanceof ApiError || failures > 1)) mustList = true;
      await pause(backoffMs(failures, FIRST_BACKOFF_MS, this.#options.longestBackoffMs ?? 5000), signal);
    }
  }

  get(namespace: string | undefined, name: string): T | undefined {
    return this.#cache.get(keyOf({ namespace, name }));
  }

  values(): IterableIterator<T> {
    return this.#cache.values();
  }

  /** Takes in the server's reply to a write of our own (not a dry run), so that the next read is not stale. */
  remember(object: Raw): void {
    if (this.#covers(object)) this.#cache.remember(keyOf(object.metadata), this.#sight(object));
  }

  /** Takes in a deletion of our own. */
  forget(object: Pick<KubeObject, 'metadata'>): void {
    if (this.#covers(object)) this.#cache.forget(keyOf(object.metadata), object.metadata);
  }

  async #list(signal: AbortSignal): Promise<void> {
    const listed = new Map<string, Sighting<T>>();
    let version = '';
    this.#cache.beginList();
    for await (const page of this.#client.pages<Raw>(this.#options.resource, this.#scope(signal))) {
      for (const object of page.items) {
        const sighting = this.#sight(object);
        if (sighting.value !== undefined) listed.set(keyOf(object.metadata), sighting);
      }
      version = page.resourceVersion;
    }
    this.#cache.endList(listed, version);
    this.#markSynced();
  }

  #watch(signal: AbortSignal): Promise<void> {
    const timeoutSeconds = Math.ceil((this.#options.watchSeconds ?? 30) * (1 - Math.random() / 4));
    const options = { ...this.#scope(signal), resourceVersion: this.#cache.version, timeoutSeconds };
    return this.#client.watch(this.#options.resource, options, ({ type, object }: WatchEvent<Raw>) => {
      if (type === 'BOOKMARK') this.#cache.bookmark(object.metadata.resourceVersion ?? this.#cache.version);
      else if (type === 'DELETED') this.#cache.observe(keyOf(object.metadata), sightingOf<T>(object, undefined), true);
      else this.#cache.observe(keyOf(object.metadata), this.#sight(object), false);
    });
  }

  #failed(error: unknown): void {
    if (hasStatus(error, 404)) {
      this.#cache.clear();
      this.#markSynced();
    }
    // An expired resourceVersion is routine.
    if (!hasStatus(error, 410)) this.#report(error);
  }

  /** An object that `trim` throws on keeps its last good value: dropping it would look like a deletion. */
  #sight(object: Raw): Sighting<T> {
    const { trim } = this.#options;
    try {
      return sightingOf(object, trim ? trim(object) : (object as unknown as T));
    } catch (error) {
      this.#report(error);
      return sightingOf(object, this.#cache.get(keyOf(object.metadata)));
    }
  }

  #scope(signal: AbortSignal): ListOptions {
    const { namespace, labelSelector, fieldSelector } = this.#options;
    return { namespace, labelSelector, fieldSelector, signal };
  }

  #covers({ metadata }: Pick<KubeObject, 'metadata'>): boolean {
    const { namespace, resource } = this.#options;
    return namespace === undefined || !resource.namespaced || namespace === metadata.namespace;
  }

  #guarded(handler: () => void): void {
    try {
      handler();
    } catch (error) {
      this.#report(error);
    }
  }

  #report(error: unknown): void {
    try {
      this.#options.onError(error);
    } catch {
      // There is nowhere left to report to, and the loop must go on.
    }
  }
}
