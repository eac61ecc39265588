import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../shared/errors.ts';
import { SETTINGS_CONFIG_MAP, SYSTEM_NAMESPACE } from '../shared/installation/names.ts';
import {
  type InstalledSettings,
  type SettingsConfigMap,
  type SettingsText,
  settingsIn,
} from '../shared/installation/settings.ts';
import type { KubeClient } from '../shared/kube/client.ts';
import { Informer } from '../shared/kube/informer.ts';
import { CONFIG_MAPS } from '../shared/kube/resources.ts';
import type { Logger } from './telemetry/logger.ts';

/**
 * The installed settings as they are now, under the server's own flags. A missing or invalid ConfigMap never means the
 * defaults: with another version label every Split would be released. The last good settings stay, or the server waits.
 */
export class LiveSettings {
  /** Resolves once `current` can be read. */
  readonly loaded: Promise<void>;
  readonly #informer: Informer<SettingsConfigMap>;
  readonly #flags: SettingsText;
  readonly #log: Logger;
  readonly #changes = new EventTarget();
  #current?: InstalledSettings;
  #lastFailure?: string;

  constructor(client: KubeClient, flags: SettingsText, log: Logger) {
    this.#flags = flags;
    this.#log = log;
    this.loaded = new Promise((resolve) => this.#changes.addEventListener('change', () => resolve(), { once: true }));
    this.#informer = new Informer<SettingsConfigMap>(client, {
      resource: CONFIG_MAPS,
      namespace: SYSTEM_NAMESPACE,
      fieldSelector: `metadata.name=${SETTINGS_CONFIG_MAP}`,
      onChange: () => this.#reload(),
      onError: (error) => this.#failed(messageOf(error)),
    });
  }

  get current(): InstalledSettings {
    if (!this.#current) throw new Error('the settings are not loaded yet');
    return this.#current;
  }

  /** Why there are no settings to work with, if so. */
  problem(): string | undefined {
    return this.#current ? undefined : (this.#lastFailure ?? 'the settings are not loaded yet');
  }

  run(signal: AbortSignal): Promise<void> {
    void this.#informer.synced.then(() => this.#reload());
    return this.#informer.run(signal);
  }

  /** Runs `work` until `stop` aborts. When the settings change, aborts it, waits for it to end, and runs it again. */
  async whileCurrent(
    stop: AbortSignal,
    work: (settings: InstalledSettings, signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    while (!stop.aborted) {
      const round = new AbortController();
      const end = (): void => round.abort();
      stop.addEventListener('abort', end);
      this.#changes.addEventListener('change', end);
      try {
        await work(this.current, round.signal);
        if (!round.signal.aborted) return;
      } catch (error) {
        if (!round.signal.aborted) throw error;
      } finally {
        end();
        stop.removeEventListener('abort', end);
        this.#changes.removeEventListener('change', end);
      }
    }
  }

  #reload(): void {
    const configMap = this.#informer.get(SYSTEM_NAMESPACE, SETTINGS_CONFIG_MAP);
    if (!configMap) {
      this.#failed(
        `ConfigMap ${SYSTEM_NAMESPACE}/${SETTINGS_CONFIG_MAP} is missing: run "kubectl trafficsplit install"`,
      );
      return;
    }
    try {
      const next = settingsIn(configMap, this.#flags);
      this.#lastFailure = undefined;
      if (isDeepStrictEqual(next, this.#current)) return;
      this.#current = next;
      this.#log.info({ settings: next }, 'settings loaded');
      this.#changes.dispatchEvent(new Event('change'));
    } catch (error) {
      this.#failed(messageOf(error));
    }
  }

  #failed(cause: string): void {
    if (cause !== this.#lastFailure) this.#log.warn({ cause }, 'cannot read the settings');
    this.#lastFailure = cause;
  }
}
