/** For one term as the leader: turns changes in the cache into reconciles. */
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../shared/errors.ts';
import { type CallOptions, isNamespaceTerminating, type KubeApi } from '../../shared/kube/api.ts';
import { isKind, type KubeObject, type ObjectMeta } from '../../shared/kube/objects.ts';
import type { ServiceRef } from '../../shared/model/snapshot.ts';
import { type Split, SPLITS } from '../../shared/model/split.ts';
import { type Change, objectOf } from '../../shared/plan/index.ts';
import { serviceKey, serviceOfKey } from '../../shared/providers/links.ts';
import { gather, splitIn } from '../../shared/reconcile/gather.ts';
import { reconcile } from '../../shared/reconcile/reconcile.ts';
import type { Source } from '../../shared/reconcile/source.ts';
import { WriteBackoff } from '../../shared/reconcile/write-backoff.ts';
import type { Analyzer } from '../analysis/analyzer.ts';
import type { Logger } from '../telemetry/logger.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import type { ClusterCache } from './cache.ts';
import { eventsBetween } from './events.ts';
import type { Leadership } from './leader.ts';
import { type Priority, type Run, WorkQueue } from './queue.ts';
import { recordEvent } from './recorder.ts';
import { Subscriptions } from './subscriptions.ts';

/** A change that bears on more Splits than this, such as a mesh-wide policy, is a resync and must not crowd out a failover. */
const WIDEST_URGENT_CHANGE = 16;

/** Keeps a plan that asks to be woken in the past from taking a whole core. */
const SHORTEST_WAIT_MS = 10;

export interface ControllerOptions {
  api: KubeApi;
  cache: ClusterCache;
  leadership: Leadership;
  log: Logger;
  metrics: Metrics;
  analyzer: Pick<Analyzer, 'observationsOf' | 'observe' | 'notify' | 'forget'>;
}

/** Whether the Split carries traffic, or someone has edited it. */
function isInUse(split: Split | undefined): boolean {
  return split?.status?.adopted === true || (split?.metadata.generation ?? 1) > 1;
}

/** Work is queued by the index key of its Service. */
export class Controller {
  readonly #options: ControllerOptions;
  readonly #queue: WorkQueue;
  readonly #subscriptions = new Subscriptions();
  readonly #backoff = new WriteBackoff();
  /** When each of the latest Splits to be deleted went, by its key. */
  readonly #deletions = new LRUCache<string, number>({ max: 10_000 });
  /** The key whose own write is being taken into the cache. It plans again by itself. */
  #writing?: string;

  constructor(options: ControllerOptions) {
    this.#options = options;
    this.#queue = new WorkQueue({
      handler: (key, run) => this.#timed(key, run),
      onError: (key, error, failures) =>
        options.log.warn(
          { ...serviceOfKey(key), failures, cause: messageOf(error) },
          'cannot reconcile; will try again',
        ),
    });
  }

  /** Resolves when `signal` aborts. */
  async run(signal: AbortSignal): Promise<void> {
    const { cache, metrics } = this.#options;
    await Promise.race([cache.synced, new Promise((resolve) => signal.addEventListener('abort', resolve))]);
    if (signal.aborted) return;
    const listener = { changed: this.#changed.bind(this), resourcesChanged: () => this.resync() };
    cache.listener = listener;
    metrics.trackQueueDepth(() => this.#queue.depth);
    this.resync();
    await this.#queue.run(signal);
    if (cache.listener === listener) cache.listener = undefined;
  }

  enqueue({ namespace, name }: ServiceRef, priority: Priority): void {
    this.#queue.add(serviceKey(namespace, name), priority);
  }

  /** Plans everything again. A change that has been waiting for a controller goes first. */
  resync(): void {
    const { index } = this.#options.cache;
    for (const key of index.keys()) {
      const subject = this.#watched(key);
      if (!subject) continue;
      const split = splitIn(index, subject);
      if (split) this.#options.metrics.recordSplit(split);
      const isAwaited = split?.status?.adopted && split.status.observedGeneration !== split.metadata.generation;
      this.#queue.add(key, isAwaited ? 'urgent' : 'bulk');
    }
  }

  #watched(key: string): ServiceRef | undefined {
    const subject = serviceOfKey(key);
    return subject && this.#options.cache.covers(subject.namespace) ? subject : undefined;
  }

  /** Whatever happens to a Split that carries traffic may be a person's change or a failover, so it is urgent. */
  #changed(keys: string[], before: KubeObject | undefined, after: KubeObject | undefined): void {
    const { cache, metrics } = this.#options;
    if (after && isKind(after, SPLITS)) metrics.recordSplit(after as Split);
    else if (before && isKind(before, SPLITS)) this.#splitDeleted(before.metadata);
    const affected = new Set(keys.flatMap((changed) => [changed, ...this.#subscriptions.of(changed)]));
    const isSweeping = affected.size > keys.length + WIDEST_URGENT_CHANGE;
    for (const key of affected) {
      const subject = key === this.#writing ? undefined : this.#watched(key);
      if (!subject) continue;
      this.#queue.add(key, !isSweeping && isInUse(splitIn(cache.index, subject)) ? 'urgent' : 'bulk');
    }
  }

  #splitDeleted({ namespace = '', name }: ObjectMeta): void {
    const { metrics } = this.#options;
    metrics.forgetSplit(namespace, name);
    this.#deletions.set(serviceKey(namespace, name), Date.now());
  }

  #sourceFor(key: string, subject: ServiceRef): Source {
    const { cache, analyzer } = this.#options;
    const quietly = (take: () => void): void => {
      this.#writing = key;
      try {
        take();
      } finally {
        this.#writing = undefined;
      }
    };
    return {
      snapshot: () => {
        const { snapshot, keys } = gather(cache.index, subject, cache.resources);
        this.#subscriptions.replace(key, keys);
        return snapshot;
      },
      feedback: () => ({
        isWatching: true,
        observations: analyzer.observationsOf(subject.namespace, subject.name),
        splitDeletedAt: this.#deletions.get(key),
      }),
      remember: (object) => quietly(() => cache.remember(object)),
      forget: (object) => quietly(() => cache.forget(object)),
    };
  }

  async #timed(key: string, run: Run): Promise<void> {
    const began = performance.now();
    let hasFailed = true;
    try {
      hasFailed = !(await this.#reconcile(key, run));
    } finally {
      this.#options.metrics.observeReconcile((performance.now() - began) / 1000, hasFailed);
      this.#updateAnalyzer(key);
    }
  }

  #updateAnalyzer(key: string): void {
    const { cache, analyzer } = this.#options;
    const subject = serviceOfKey(key);
    const split = subject && splitIn(cache.index, subject);
    if (split) analyzer.observe(split);
    else if (subject) analyzer.forget(subject.namespace, subject.name);
  }

  /** False if the API server refused a write, which is then tried again by itself. */
  async #reconcile(key: string, run: Run): Promise<boolean> {
    const { api, leadership, log } = this.#options;
    const subject = serviceOfKey(key);
    if (!subject) return true;
    const call = { signal: run.signal, beforeSend: leadership.assertLeading };
    const { failures, wakeAt } = await reconcile({
      api,
      call,
      source: this.#sourceFor(key, subject),
      backoff: this.#backoff,
      isController: true,
      onComputed: () => this.#queue.add(key, 'urgent'),
      beforePass: () => run.giveWay(),
      now: Date.now,
      onWritten: (change, stored) => this.#written(subject, change, stored, call),
    });
    if (wakeAt !== undefined) this.#queue.addAfter(key, Math.max(SHORTEST_WAIT_MS, wakeAt - Date.now()));
    // A namespace that is being deleted refuses new objects, and will soon have none that call for them.
    const refusals = failures.filter(({ error }) => error && !isNamespaceTerminating(error));
    for (const { message } of refusals) log.warn({ ...subject, cause: message }, 'a write was refused; will try again');
    return refusals.length === 0;
  }

  #written(subject: ServiceRef, change: Change, stored: KubeObject | undefined, call: CallOptions): void {
    const { api, log, analyzer } = this.#options;
    const { kind, metadata } = objectOf(change);
    log[change.action === 'status' ? 'debug' : 'info'](
      { ...subject, action: change.action, target: `${kind}/${metadata.name}` },
      'wrote',
    );
    if (change.action !== 'status') return;
    const [before, after] = [change.before as Split, stored as Split];
    analyzer.notify(before, after);
    for (const event of eventsBetween(before.status, after.status ?? {})) {
      // An Event is a courtesy: it is not retried, and nothing waits for it.
      recordEvent(api, after, event, call).catch((error: unknown) =>
        log.debug({ ...subject, cause: messageOf(error) }, 'cannot record an Event'),
      );
    }
  }
}
