/** One kind's informers, one for each watched namespace, and how far they have got. */
import { messageOf } from '../../shared/errors.ts';
import { hasStatus } from '../../shared/kube/api.ts';
import type { KubeClient } from '../../shared/kube/client.ts';
import { Informer } from '../../shared/kube/informer.ts';
import type { KubeObject, Resource } from '../../shared/kube/objects.ts';
import { PODS } from '../../shared/kube/resources.ts';
import type { Settings } from '../../shared/model/settings.ts';
import { RUNNING_PODS, trim } from '../../shared/reconcile/trim.ts';
import type { Logger } from '../telemetry/logger.ts';

export const NO_ANSWER = 'the API server has not answered yet';

/** Discovery can be incomplete while an API server starts, so one round without a kind proves nothing. */
const ROUNDS_UNTIL_GONE = 3;

/** Undefined stands for the whole cluster. */
export type Scope = string | undefined;

export function scopesOf({ watchNamespaces }: Settings): Scope[] {
  return watchNamespaces.length > 0 ? watchNamespaces : [undefined];
}

export interface KindWatchOptions {
  client: KubeClient;
  settings: Settings;
  log: Logger;
  onChange: (before: KubeObject | undefined, after: KubeObject | undefined) => void;
  /** `unlisted` has changed. */
  onProgress: () => void;
}

export class KindWatch {
  readonly resource: Resource;
  readonly informers: Informer[] = [];
  /** Where the kind has never been listed, and why. */
  readonly unlisted = new Map<Scope, { cause: string; isForbidden?: boolean }>();
  readonly #stop = new AbortController();
  #hasHad404 = false;
  #roundsMissing = 0;

  constructor(resource: Resource, { client, settings, log, onChange, onProgress }: KindWatchOptions) {
    this.resource = resource;
    for (const namespace of scopesOf(settings)) {
      this.unlisted.set(namespace, { cause: NO_ANSWER });
      const informer = new Informer(client, {
        resource,
        namespace,
        fieldSelector: resource === PODS ? RUNNING_PODS : undefined,
        trim: (object: KubeObject) => trim(object, settings.versionLabel),
        onChange,
        onError: (error) => {
          this.#hasHad404 ||= hasStatus(error, 404);
          const [cause, earlier] = [messageOf(error), this.unlisted.get(namespace)];
          if (cause === earlier?.cause) return;
          log.warn({ kind: resource.kind, namespace, cause }, 'cannot watch');
          if (!earlier) return;
          this.unlisted.set(namespace, { cause, isForbidden: earlier.isForbidden || hasStatus(error, 403) });
          onProgress();
        },
      });
      this.informers.push(informer);
      void informer.run(this.#stop.signal);
      void informer.synced.then(() => {
        this.unlisted.delete(namespace);
        onProgress();
      });
    }
  }

  /**
   * Takes in one round of discovery, and tells whether the kind is gone. Its own watch must confirm that with a 404,
   * unless it has never been listed: a 403 hides the 404.
   */
  isGoneAfter(isDiscovered: boolean): boolean {
    this.#roundsMissing = isDiscovered ? 0 : this.#roundsMissing + 1;
    const isConfirmed = this.#hasHad404 && !isDiscovered;
    this.#hasHad404 = false;
    return isConfirmed || (this.unlisted.size === this.informers.length && this.#roundsMissing >= ROUNDS_UNTIL_GONE);
  }

  stop(): void {
    this.#stop.abort();
  }
}
