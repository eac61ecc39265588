/** The scripts in force: the bundled ones, and the ConfigMap's as it changes. */
import { messageOf } from '../../shared/errors.ts';
import type { KubeClient } from '../../shared/kube/client.ts';
import { Informer } from '../../shared/kube/informer.ts';
import type { ConfigMap } from '../../shared/kube/objects.ts';
import { type ScriptCatalog, SCRIPTS_ADDRESS, scriptsIn } from '../../shared/script/catalog.ts';
import type { Logger } from '../telemetry/logger.ts';
import { NO_ANSWER } from './kind-watch.ts';

export class LiveScripts {
  readonly #informer: Informer<ConfigMap>;
  #change = new AbortController();
  /** Why the ConfigMap has never been read. */
  #fault: string | undefined = NO_ANSWER;

  constructor(client: KubeClient, log: Logger) {
    this.#informer = new Informer<ConfigMap>(client, {
      resource: SCRIPTS_ADDRESS.resource,
      namespace: SCRIPTS_ADDRESS.namespace,
      fieldSelector: `metadata.name=${SCRIPTS_ADDRESS.name}`,
      onChange: () => this.#change.abort(),
      onError: (error) => {
        log.warn({ cause: messageOf(error) }, 'cannot read the scripts');
        this.#fault &&= messageOf(error);
      },
    });
    void this.#informer.synced.then(() => {
      this.#fault = undefined;
      this.#change.abort();
    });
  }

  /** Resolves when `signal` aborts. */
  run(signal: AbortSignal): Promise<void> {
    signal.addEventListener('abort', () => this.#change.abort());
    return this.#informer.run(signal);
  }

  /** `outdated` aborts when they change, or when `run` ends. */
  async read(): Promise<Pick<ScriptCatalog, 'scripts' | 'fault'> & { outdated: AbortSignal }> {
    if (this.#change.signal.aborted) this.#change = new AbortController();
    const outdated = this.#change.signal;
    if (this.#fault) return { scripts: [], fault: this.#fault, outdated };
    return { scripts: await scriptsIn(this.#informer.get(SCRIPTS_ADDRESS.namespace, SCRIPTS_ADDRESS.name)), outdated };
  }
}
