/** A local copy of everything that snapshots are made from. Every replica keeps one, so that any can lead at once. */
import { messageOf } from '../../shared/errors.ts';
import { hasStatus } from '../../shared/kube/api.ts';
import { pause } from '../../shared/kube/backoff.ts';
import type { KubeClient } from '../../shared/kube/client.ts';
import { discover } from '../../shared/kube/discovery.ts';
import { Informer } from '../../shared/kube/informer.ts';
import { isKind, type KubeObject, type Resource } from '../../shared/kube/objects.ts';
import { PODS } from '../../shared/kube/resources.ts';
import { sameJson } from '../../shared/model/json.ts';
import type { Settings } from '../../shared/model/settings.ts';
import { PROVIDER_KINDS } from '../../shared/providers/registry.ts';
import { SCRIPTS_KEY } from '../../shared/providers/script/index.ts';
import { ObjectIndex } from '../../shared/reconcile/object-index.ts';
import { discoverScripted } from '../../shared/reconcile/scripted-kinds.ts';
import { CORE_RESOURCES, isWorkload, RUNNING_PODS, trim } from '../../shared/reconcile/trim.ts';
import { type Script, sameKind } from '../../shared/script/catalog.ts';
import type { Logger } from '../telemetry/logger.ts';
import { LiveScripts } from './scripts.ts';

const DISCOVERY_INTERVAL_MS = 5000;

export interface CacheListener {
  /** `keys` are the index keys under which something changed. */
  changed(keys: string[], before: KubeObject | undefined, after: KubeObject | undefined): void;
  /** A provider's kinds have come or gone, which bears on every Split. */
  resourcesChanged(): void;
}

interface Watch {
  resource: Resource;
  informers: Informer[];
  stop: AbortController;
  /** The namespaces that have not been listed yet. Undefined stands for the whole cluster. */
  unlisted: Set<string | undefined>;
  /** The API server has said that it does not serve the resource. */
  isGone: boolean;
  /** Why a script's kind cannot be listed. Its rights are the operator's to grant, so nothing waits for it. */
  failure?: string;
}

export class ClusterCache {
  readonly index: ObjectIndex;
  /** Resolves once every kind that the cluster serves has been listed. */
  readonly synced: Promise<void>;
  /** The provider kinds that are served and listed. */
  resources: Resource[] = [];
  listener?: CacheListener;
  isSynced = false;
  readonly #client: KubeClient;
  readonly #log: Logger;
  #watches: Watch[] = [];
  /** Those whose kinds are being watched. */
  #scripts: Script[] = [];
  /** Watched namespaces in which we have no rights, as when one has been deleted. The others do not wait for them. */
  readonly #forbidden = new Set<string | undefined>();
  #hasDiscovered = false;
  #markSynced = (): void => {};

  constructor(client: KubeClient, settings: Settings, log: Logger) {
    this.#client = client;
    this.#log = log;
    this.index = new ObjectIndex(settings);
    this.synced = new Promise((resolve) => {
      this.#markSynced = resolve;
    });
  }

  /** Resolves when `signal` aborts. */
  async run(signal: AbortSignal): Promise<void> {
    for (const resource of CORE_RESOURCES) this.#watch(resource);
    const live = new LiveScripts(this.#client, this.#log);
    await Promise.race([live.run(signal), live.synced]);
    while (!signal.aborted) {
      const { scripts, outdated } = await live.read();
      try {
        const [served, scripted] = await Promise.all([
          discover(this.#client, PROVIDER_KINDS, { signal }),
          discoverScripted(this.#client, scripts, PROVIDER_KINDS, { signal }),
        ]);
        this.#follow([...served, ...scripted]);
        this.#scripts = scripts;
        this.#publish();
      } catch (error) {
        if (!signal.aborted) this.#log.warn({ cause: messageOf(error) }, 'cannot discover the installed providers');
      }
      await pause(this.#hasDiscovered ? DISCOVERY_INTERVAL_MS : 500, outdated);
    }
    for (const { stop } of this.#watches) stop.abort();
  }

  /** Whether snapshots of this namespace are whole. */
  covers(namespace: string): boolean {
    const { watchNamespaces } = this.index.settings;
    return watchNamespaces.length === 0 || (watchNamespaces.includes(namespace) && !this.#forbidden.has(namespace));
  }

  /** Takes in the API server's answer to a read or a write, so that the next snapshot is not stale. */
  remember(object: KubeObject): void {
    for (const informer of this.#informersOf(object)) informer.remember(object);
  }

  forget(object: KubeObject): void {
    for (const informer of this.#informersOf(object)) informer.forget(object);
  }

  #informersOf(object: KubeObject): Informer[] {
    return this.#watches.find(({ resource }) => isKind(object, resource))?.informers ?? [];
  }

  /** Discovery can be incomplete while an API server starts, so a kind is dropped only once its own watch gets a 404. */
  #follow(served: Resource[]): void {
    const isServed = ({ resource }: Watch): boolean =>
      CORE_RESOURCES.includes(resource) || served.some((other) => sameJson(other, resource));
    for (const watch of this.#watches) {
      if (watch.isGone && !isServed(watch)) watch.stop.abort();
      watch.isGone = false;
    }
    this.#watches = this.#watches.filter(({ stop }) => !stop.signal.aborted);
    for (const resource of served) {
      const isWatched = this.#watches.some(
        (one) => one.resource.group === resource.group && one.resource.kind === resource.kind,
      );
      if (!isWatched) this.#watch(resource);
    }
    this.#hasDiscovered = true;
  }

  /** Kinds that arrive together are published together: a provider must not see its routes without its other objects. */
  #publish(): void {
    if (!this.#hasDiscovered || !this.#watches.every((watch) => this.#isListed(watch) || watch.failure)) return;
    const unlisted = this.#watches.flatMap(({ resource, failure }) => (failure ? [{ resource, cause: failure }] : []));
    const catalog = { scripts: this.#scripts, unlisted };
    if (!sameJson(catalog, this.index.catalog)) {
      this.index.catalog = catalog;
      this.listener?.changed([SCRIPTS_KEY], undefined, undefined);
    }
    const resources = this.#watches
      .flatMap((watch) => (this.#isListed(watch) ? [watch.resource] : []))
      .filter((one) => !CORE_RESOURCES.includes(one));
    if (this.isSynced && sameJson(resources, this.resources)) return;
    this.resources = resources;
    this.isSynced = true;
    this.#log.info({ kinds: resources.map(({ kind, group }) => `${kind}.${group}`) }, 'watching');
    this.#markSynced();
    this.listener?.resourcesChanged();
  }

  #isListed({ unlisted }: Watch): boolean {
    return [...unlisted].every((namespace) => this.#forbidden.has(namespace));
  }

  #watch(resource: Resource): void {
    const { watchNamespaces, versionLabel } = this.index.settings;
    const namespaces = watchNamespaces.length > 0 ? watchNamespaces : [undefined];
    const watch: Watch = {
      resource,
      informers: [],
      stop: new AbortController(),
      unlisted: new Set(namespaces),
      isGone: false,
    };
    this.#watches.push(watch);
    for (const namespace of namespaces) {
      const informer = new Informer(this.#client, {
        resource,
        namespace,
        fieldSelector: resource === PODS ? RUNNING_PODS : undefined,
        trim: (object: KubeObject) => trim(object, versionLabel),
        onChange: (before, after) => this.#changed(before, after),
        onError: (error) => this.#failed(watch, namespace, error),
      });
      watch.informers.push(informer);
      void informer.run(watch.stop.signal);
      void informer.synced.then(() => this.#listed(watch, namespace));
    }
  }

  #listed(watch: Watch, namespace: string | undefined): void {
    watch.unlisted.delete(namespace);
    if (this.#isListed(watch)) watch.failure = undefined;
    const isWhole = this.#watches.every(({ unlisted, failure }) => failure !== undefined || !unlisted.has(namespace));
    if (isWhole && this.#forbidden.delete(namespace) && this.isSynced) this.listener?.resourcesChanged();
    this.#publish();
  }

  #failed(watch: Watch, namespace: string | undefined, error: unknown): void {
    const { resource } = watch;
    watch.isGone ||= hasStatus(error, 404);
    if (watch.failure) return;
    this.#log.warn({ kind: resource.kind, namespace, cause: messageOf(error) }, 'cannot watch');
    if (!watch.unlisted.has(namespace)) return;
    const isScripted = ![...CORE_RESOURCES, ...PROVIDER_KINDS].some((kind) => sameKind(kind, resource));
    if (!isScripted && namespace !== undefined && hasStatus(error, 403)) this.#forbidden.add(namespace);
    else if (isScripted && !this.#forbidden.has(namespace)) watch.failure = messageOf(error);
    this.#publish();
  }

  #changed(before: KubeObject | undefined, after: KubeObject | undefined): void {
    const keys = after ? this.index.set(after) : before && this.index.delete(before);
    // Most changes to a workload are to fields that we do not keep.
    if (keys && !(after && isWorkload(after) && sameJson(before, after))) this.listener?.changed(keys, before, after);
  }
}
