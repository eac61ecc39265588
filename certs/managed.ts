import { messageOf } from '../shared/errors.ts';
import { covers } from '../shared/installation/certificates.ts';
import { ApiError, hasStatus } from '../shared/kube/api.ts';
import { backoffMs, pause } from '../shared/kube/backoff.ts';
import type { KubeClient } from '../shared/kube/client.ts';
import { Informer } from '../shared/kube/informer.ts';
import type { Resource, Secret, WebhookConfiguration } from '../shared/kube/objects.ts';
import { MUTATING_WEBHOOKS, SECRETS } from '../shared/kube/resources.ts';
import { hostsOf, shouldSwitch, type Trust, trustedByAll, withBundle } from './bundle.ts';
import { issueAuthority, issueServing } from './issue.ts';
import {
  type Chain,
  chainOf,
  contentsOf,
  decideRenewal,
  hasNewerFormat,
  type Lifetimes,
  withContents,
} from './secret.ts';
import type { CertificateSource, ServingCertificate } from './source.ts';

export interface Timings extends Lifetimes {
  /** How long a new CA is in the bundle before it is used: time for every API server to see it. */
  trustDelayMs: number;
  /** How long an old CA stays in the bundle after a new one joins: time for every replica to switch. */
  overlapMs: number;
}

export interface ManagedOptions extends Partial<Timings> {
  namespace: string;
  secretName: string;
  /** The MutatingWebhookConfiguration, which says what hosts to cover and receives the caBundle. */
  configurationName: string;
  onError: (error: unknown) => void;
  /** Told of each write, in words fit for a log. */
  onWrite?: (message: string) => void;
}

const DAY_MS = 86_400_000;
/** The API server takes up a changed bundle through a watch of its own, so being stored is not yet being trusted. */
const PROPAGATION_MS = 500;
const LONGEST_REST_MS = 60_000;
/** Writes that follow each other more closely than this are paced, in case something keeps undoing them. */
const QUIET_MS = 5000;

/**
 * A CA and a serving certificate of our own, shared through a Secret. Every replica runs this, leader or not: each
 * write names the resourceVersion that it is based on, so one wins and the others take up its result.
 */
export class ManagedCertificates implements CertificateSource {
  readonly #client: KubeClient;
  readonly #options: ManagedOptions;
  readonly #timings: Timings;
  /** When each CA was first seen in every entry, on the monotonic clock. */
  #trustedSince = new Map<string, number>();
  #hosts: string[] = [];
  #served?: Chain;
  #renewalDue = Infinity;
  #lastFailure?: string;
  #writes = { inARow: 0, lastAt: -Infinity };
  #wake = new AbortController();

  constructor(client: KubeClient, options: ManagedOptions) {
    this.#client = client;
    this.#options = options;
    this.#timings = {
      authorityLifetimeMs: options.authorityLifetimeMs ?? 3650 * DAY_MS,
      servingLifetimeMs: options.servingLifetimeMs ?? 90 * DAY_MS,
      trustDelayMs: options.trustDelayMs ?? 10_000,
      overlapMs: options.overlapMs ?? 300_000,
    };
  }

  /** Judged by what was last seen, so an API server outage does not make a working replica unready. */
  problem(): string | undefined {
    const served = this.#served;
    if (!served) return this.#lastFailure ?? 'there is no certificate yet';
    if (Date.now() >= served.notAfter) return 'the certificate has expired';
    if (!covers(served.certificate, this.#hosts)) return `the certificate does not cover ${this.#hosts.join(', ')}`;
    if ((this.#trust().get(served.authority) ?? -1) >= PROPAGATION_MS) return undefined;
    return this.#lastFailure ?? 'the webhook configuration does not trust the certificate yet';
  }

  async run(signal: AbortSignal, onCertificate: (certificate: ServingCertificate) => void): Promise<void> {
    const { namespace, secretName, configurationName, onError } = this.#options;
    const watches = [this.#follow(SECRETS, secretName, namespace), this.#follow(MUTATING_WEBHOOKS, configurationName)];
    const watching = Promise.all(watches.map((watch) => watch.run(signal)));
    signal.addEventListener('abort', () => this.#wake.abort(), { once: true });
    let failures = 0;
    while (!signal.aborted) {
      this.#wake = new AbortController();
      const began = performance.now();
      try {
        await this.#converge(signal, onCertificate);
        failures = 0;
        this.#lastFailure = undefined;
      } catch (error) {
        failures++;
        // A conflict only means that another replica was quicker.
        if (!signal.aborted && !hasStatus(error, 409)) {
          this.#lastFailure = messageOf(error);
          onError(error);
        }
      }
      if (this.#writes.lastAt >= began) await pause(backoffMs(this.#writes.inARow, 10, 2000), signal);
      await pause(failures > 0 ? backoffMs(failures, 100, 10_000) : this.#restMs(began), this.#wake.signal);
    }
    await watching;
  }

  /** A watch only wakes the loop, which reads for itself. The selector is what RBAC by `resourceNames` requires. */
  #follow(resource: Resource, name: string, namespace?: string): Informer<true> {
    return new Informer<true>(this.#client, {
      resource,
      namespace,
      fieldSelector: `metadata.name=${name}`,
      trim: () => true,
      onChange: () => this.#wake.abort(),
      onError: this.#options.onError,
    });
  }

  async #converge(signal: AbortSignal, onCertificate: (certificate: ServingCertificate) => void): Promise<void> {
    const { configurationName: name } = this.#options;
    const address = { resource: MUTATING_WEBHOOKS, name };
    const configuration = await this.#client.get<WebhookConfiguration>(address, { signal });
    this.#observe(configuration);
    if (!configuration || this.#hosts.length === 0) {
      throw new Error(`MutatingWebhookConfiguration ${name} is missing or empty: run "kubectl trafficsplit install"`);
    }
    let stored: Chain | undefined;
    try {
      stored = await this.#renewed(signal);
      const situation = { ...this.#timings, trust: this.#trust(), hosts: this.#hosts, now: Date.now() };
      if (shouldSwitch(this.#served, stored, situation)) {
        onCertificate({ cert: stored.cert, key: stored.key, notAfter: new Date(stored.notAfter) });
        this.#served = stored;
      }
    } finally {
      // Even with the Secret out of reach, a wiped bundle must get back the CA that we serve under.
      if (!signal.aborted) await this.#inject(configuration, stored, signal);
    }
  }

  /** The Secret's certificate, after issuing whatever is missing, damaged or due. */
  async #renewed(signal: AbortSignal): Promise<Chain> {
    const { namespace, secretName: name } = this.#options;
    const { authorityLifetimeMs, servingLifetimeMs } = this.#timings;
    const secret = await this.#client.get<Secret>({ resource: SECRETS, namespace, name }, { signal });
    let contents = contentsOf(secret);
    const renewal = hasNewerFormat(secret)
      ? undefined
      : decideRenewal(contents, this.#hosts, Date.now(), this.#timings);
    this.#renewalDue = renewal?.issue === 'nothing' ? renewal.until : Infinity;
    if (renewal && renewal.issue !== 'nothing') {
      const authority =
        renewal.issue === 'authority' ? await issueAuthority(Date.now(), authorityLifetimeMs) : contents.authority;
      contents = { authority, serving: await issueServing(authority, this.#hosts, Date.now(), servingLifetimeMs) };
      const empty: Secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name } };
      await this.#store(withContents(secret ?? empty, contents), signal);
      const what = renewal.issue === 'authority' ? 'CA and certificate' : 'certificate';
      this.#wrote(`issued a new ${what} into Secret ${namespace}/${name}: ${renewal.why}`);
    }
    const chain = chainOf(contents, Date.now());
    if (chain) return chain;
    const cause = renewal ? 'its certificate is not valid' : 'it was written by a newer version of trafficsplit';
    throw new Error(`cannot use Secret ${namespace}/${name}, since ${cause}: delete it to have a new one issued`);
  }

  async #store(secret: Secret, signal: AbortSignal): Promise<void> {
    const { namespace, name, resourceVersion } = secret.metadata;
    try {
      if (resourceVersion) await this.#client.replace(SECRETS, secret, { signal });
      else await this.#client.create(SECRETS, secret, { signal });
    } catch (error) {
      if (resourceVersion || !hasStatus(error, 403)) throw error;
      // Rights that are limited to one name allow no POST, but do allow an apply. That cannot be made conditional, so it
      // brings back the Secret empty, and the replicas then race to fill it as usual.
      const body = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name } };
      await this.#client
        .patch({ resource: SECRETS, namespace, name }, { type: 'apply', body }, { signal })
        .catch(() => {
          const remedy = `run "kubectl create secret generic ${name} -n ${namespace}", and the server will fill it`;
          throw new Error(`Secret ${namespace}/${name} is missing and may not be created: ${remedy}`, { cause: error });
        });
      throw new ApiError(409, 'Conflict', `Secret ${namespace}/${name} must be read again`);
    }
  }

  async #inject(configuration: WebhookConfiguration, stored: Chain | undefined, signal: AbortSignal): Promise<void> {
    const needed = [stored, this.#served].flatMap((chain) => chain?.authority ?? []);
    // Without the Secret we cannot tell which CAs the other replicas need, so none is dropped.
    const overlapMs = stored ? this.#timings.overlapMs : Infinity;
    const next = needed.length > 0 && withBundle(configuration, needed, this.#trust(), overlapMs);
    if (!next) return;
    this.#observe(await this.#client.replace(MUTATING_WEBHOOKS, next, { signal }));
    this.#wrote(`updated the caBundle of MutatingWebhookConfiguration ${configuration.metadata.name}`);
  }

  #observe(configuration: WebhookConfiguration | undefined): void {
    const now = performance.now();
    this.#hosts = hostsOf(configuration);
    this.#trustedSince = new Map(trustedByAll(configuration).map((ca) => [ca, this.#trustedSince.get(ca) ?? now]));
  }

  #trust(): Trust {
    const now = performance.now();
    return new Map([...this.#trustedSince].map(([authority, since]) => [authority, now - since]));
  }

  #wrote(message: string): void {
    const now = performance.now();
    this.#writes = { inARow: now - this.#writes.lastAt < QUIET_MS ? this.#writes.inARow + 1 : 1, lastAt: now };
    this.#wake.abort();
    this.#options.onWrite?.(message);
  }

  /** Until the next step falls due. One that fell due after the last pass `began` may have been missed by it. */
  #restMs(began: number): number {
    const { trustDelayMs, overlapMs } = this.#timings;
    const steps = [...this.#trustedSince.values()].flatMap((since) => [since + trustDelayMs, since + overlapMs]);
    const waits = steps.filter((at) => at >= began).map((at) => at - performance.now());
    return Math.min(LONGEST_REST_MS, this.#renewalDue - Date.now(), ...waits) + 5;
  }
}
