/** Would the API server trust the certificate that the server is given? */
import {
  certificatesIn,
  covers,
  injectedSecret,
  isSignedBy,
  isValidAt,
  validityOf,
} from '../../shared/installation/certificates.ts';
import { SERVER_NAME, SYSTEM_NAMESPACE, TLS_SECRET } from '../../shared/installation/names.ts';
import type { Secret, WebhookConfiguration } from '../../shared/kube/objects.ts';
import { bareHost } from '../../shared/kube/proxy.ts';
import { MUTATING_WEBHOOKS, SECRETS } from '../../shared/kube/resources.ts';
import { failed, ok, type Verdict, warning } from './check.ts';
import { type Place, SEE_SERVER } from './installation.ts';

/** Renewal comes long before this, so it has been failing. */
const LAST_WEEK_MS = 7 * 86_400_000;

export function readWebhooks({ client, signal }: Place): Promise<WebhookConfiguration | undefined> {
  return client.get<WebhookConfiguration>({ resource: MUTATING_WEBHOOKS, name: SERVER_NAME }, { signal });
}

function decoded(base64 = ''): ReturnType<typeof certificatesIn> {
  return certificatesIn(Buffer.from(base64, 'base64').toString());
}

function hostCalled({ webhooks }: WebhookConfiguration): string {
  const url = webhooks?.[0]?.clientConfig.url;
  return url ? bareHost(new URL(url)) : `${SERVER_NAME}.${SYSTEM_NAMESPACE}.svc`;
}

export async function judgeCertificate(
  place: Place,
  configuration: WebhookConfiguration,
  now: number,
): Promise<Verdict> {
  const injected = injectedSecret(configuration);
  const name = injected ?? TLS_SECRET;
  const remedy = injected
    ? `See "kubectl describe certificate -n ${SYSTEM_NAMESPACE} ${name}", and that cert-manager's cainjector runs.`
    : `A running server mends this by itself. ${SEE_SERVER}`;
  const bundles = (configuration.webhooks ?? []).map(({ clientConfig }) =>
    decoded(clientConfig.caBundle).filter((one) => isValidAt(one, now)),
  );
  if (bundles.some((bundle) => bundle.length === 0)) return failed("The webhook's caBundle holds no valid CA.", remedy);

  const address = { resource: SECRETS, namespace: SYSTEM_NAMESPACE, name };
  const secret = await place.client.get<Secret>(address, {
    signal: place.signal,
  });
  const chain = decoded(secret?.data?.['tls.crt']);
  const [serving] = chain;
  if (!serving) return failed(`The Secret ${name} holds no certificate.`, remedy);
  const { notBefore, notAfter } = validityOf(serving);
  const [from, until] = [notBefore, notAfter].map((time) => new Date(time).toISOString().slice(0, 10));
  if (!isValidAt(serving, now)) return failed(`The certificate is valid only from ${from} until ${until}.`, remedy);
  if (!bundles.every((bundle) => bundle.some((authority) => chain.some((one) => isSignedBy(one, authority))))) {
    return failed("The certificate is not signed by a CA in the webhook's caBundle.", remedy);
  }
  const host = hostCalled(configuration);
  if (!covers(serving, [host])) return failed(`The certificate does not cover ${host}.`, remedy);
  const isOverdue = notAfter - now < Math.min(LAST_WEEK_MS, (notAfter - notBefore) / 10);
  return isOverdue ? warning(`The certificate expires on ${until}.`, remedy) : ok(`Trusted, and valid until ${until}.`);
}
