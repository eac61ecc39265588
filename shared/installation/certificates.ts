/** Reads certificates with node:crypto, since node-forge knows only RSA and these may come from anyone. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { WebhookConfiguration } from '../kube/objects.ts';

/** A certificate and its private key, in PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** The well-formed certificates in a PEM text, in order. Anything else in it is passed over. */
export function certificatesIn(pem: string): X509Certificate[] {
  return (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}

/** The pair's first certificate, if it is well formed and the key belongs to it. */
export function certificateOf({ cert, key }: KeyPair): X509Certificate | undefined {
  const [certificate] = certificatesIn(cert);
  try {
    return certificate?.checkPrivateKey(createPrivateKey(key)) ? certificate : undefined;
  } catch {
    return undefined;
  }
}

export function validityOf({ validFrom, validTo }: X509Certificate): { notBefore: number; notAfter: number } {
  return { notBefore: Date.parse(validFrom), notAfter: Date.parse(validTo) };
}

export function isValidAt(certificate: X509Certificate, now: number): boolean {
  const { notBefore, notAfter } = validityOf(certificate);
  return notBefore <= now && now < notAfter;
}

export function isSignedBy(certificate: X509Certificate, authority: X509Certificate): boolean {
  return certificate.checkIssued(authority) && certificate.verify(authority.publicKey);
}

/** As the API server judges it: by the alternative names alone. */
export function covers(certificate: X509Certificate, hosts: readonly string[]): boolean {
  return hosts.every((host) =>
    isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host, { subject: 'never' }),
  );
}

/** The Secret whose CA cert-manager puts into the webhook configuration, if it does. */
export function injectedSecret({ metadata }: WebhookConfiguration): string | undefined {
  return metadata.annotations?.['cert-manager.io/inject-ca-from']?.split('/')[1];
}
