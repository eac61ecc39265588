/**
 * What the webhook configuration trusts, and the order that lets a CA be replaced with no failed admission: the new CA
 * joins the bundle; each replica switches once it has seen it there for a while; much later the old CA leaves. Pure.
 *
 * Each replica times these steps by what it has seen itself, so none relies on another's clock, and the same steps
 * serve whether the CA was renewed, or was lost with the Secret.
 */

import type { V1MutatingWebhook } from '@kubernetes/client-node';
import { certificatesIn, covers } from '../shared/installation/certificates.ts';
import type { WebhookConfiguration } from '../shared/kube/objects.ts';
import { bareHost } from '../shared/kube/proxy.ts';
import type { Chain } from './secret.ts';

/** The CAs that every entry trusts, each with for how many milliseconds we have seen it so. */
export type Trust = ReadonlyMap<string, number>;

/** Bounds the bundle if something destroys the Secret again and again. */
const MOST_RETIRING = 8;

/** The names and addresses that the API server dials. */
export function hostsOf(configuration: WebhookConfiguration | undefined): string[] {
  const hosts = (configuration?.webhooks ?? []).flatMap(({ clientConfig: { url, service } }) => {
    if (service) return `${service.name}.${service.namespace}.svc`;
    return url && URL.canParse(url) ? bareHost(new URL(url)).replace(/\.$/, '') : [];
  });
  return [...new Set(hosts)].sort();
}

export function trustedByAll(configuration: WebhookConfiguration | undefined): string[] {
  const [first = [], ...others] = (configuration?.webhooks ?? []).map(authoritiesOf);
  return first.filter((authority) => others.every((bundle) => bundle.includes(authority)));
}

/**
 * The configuration with `needed` in every entry's bundle, or undefined if it is right as it is. Other CAs, which
 * another replica may still be serving under, stay until no CA has joined for `overlapMs`.
 */
export function withBundle(
  configuration: WebhookConfiguration,
  needed: readonly string[],
  trust: Trust,
  overlapMs: number,
): WebhookConfiguration | undefined {
  const entries = configuration.webhooks ?? [];
  const bundles = entries.map(authoritiesOf);
  const all = [...new Set([...needed, ...bundles.flat()])];
  const settled = all.every((authority) => (trust.get(authority) ?? -1) >= overlapMs);
  const wanted = all.slice(0, new Set(needed).size + (settled ? 0 : MOST_RETIRING));
  // The order does not count: replicas that are at different steps would fight over it.
  if (bundles.every((bundle) => bundle.length === wanted.length && wanted.every((ca) => bundle.includes(ca)))) {
    return undefined;
  }
  const caBundle = Buffer.from(wanted.join('')).toString('base64');
  const webhooks = entries.map((entry) => ({ ...entry, clientConfig: { ...entry.clientConfig, caBundle } }));
  return { ...configuration, webhooks };
}

/** Whether to serve `stored` in place of `served`. There is no waiting if waiting protects nothing. */
export function shouldSwitch(
  served: Chain | undefined,
  stored: Chain,
  situation: { trust: Trust; hosts: readonly string[]; now: number; trustDelayMs: number },
): boolean {
  const { trust, hosts, now, trustDelayMs } = situation;
  if (!served) return true;
  if (served.cert === stored.cert) return false;
  if (served.authority === stored.authority || now >= served.notAfter || !covers(served.certificate, hosts))
    return true;
  return (trust.get(stored.authority) ?? -1) >= trustDelayMs;
}

function authoritiesOf({ clientConfig }: V1MutatingWebhook): string[] {
  return certificatesIn(Buffer.from(clientConfig.caBundle ?? '', 'base64').toString()).map(String);
}
