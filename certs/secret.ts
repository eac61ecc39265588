/** What the Secret holds, and when its contents must be issued anew. Pure. */
import type { X509Certificate } from 'node:crypto';
import {
  certificateOf,
  certificatesIn,
  covers,
  isSignedBy,
  isValidAt,
  type KeyPair,
  validityOf,
} from '../shared/installation/certificates.ts';
import { type Secret, withAnnotation } from '../shared/kube/objects.ts';

export interface Contents {
  authority: KeyPair;
  serving: KeyPair;
}

export interface Lifetimes {
  authorityLifetimeMs: number;
  servingLifetimeMs: number;
}

/** A new authority implies a new serving certificate. */
export type Renewal = { issue: 'authority' | 'serving'; why: string } | { issue: 'nothing'; until: number };

/** A serving certificate that is fit to use, with the CA that the bundle needs for it. */
export interface Chain extends KeyPair {
  certificate: X509Certificate;
  /** In the canonical PEM that `bundle.ts` compares. */
  authority: string;
  notAfter: number;
}

const FORMAT_ANNOTATION = 'trafficsplit.dev/format-version';
const FORMAT = 1;

/** During an upgrade or a rollback, a newer server owns the Secret, and this one only reads it. */
export function hasNewerFormat(secret: Secret | undefined): boolean {
  return Number(secret?.metadata.annotations?.[FORMAT_ANNOTATION]) > FORMAT;
}

export function contentsOf(secret: Secret | undefined): Contents {
  const read = (key: string): string => Buffer.from(secret?.data?.[key] ?? '', 'base64').toString();
  return {
    authority: { cert: read('ca.crt'), key: read('ca.key') },
    serving: { cert: read('tls.crt'), key: read('tls.key') },
  };
}

export function withContents(secret: Secret, { authority, serving }: Contents): Secret {
  const encode = (pem: string): string => Buffer.from(pem).toString('base64');
  const data = { 'ca.crt': authority.cert, 'ca.key': authority.key, 'tls.crt': serving.cert, 'tls.key': serving.key };
  const encoded = Object.fromEntries(Object.entries(data).map(([key, pem]) => [key, encode(pem)]));
  return { ...withAnnotation(secret, FORMAT_ANNOTATION, String(FORMAT)), data: { ...secret.data, ...encoded } };
}

export function decideRenewal(
  contents: Contents,
  hosts: readonly string[],
  now: number,
  lifetimes: Lifetimes,
): Renewal {
  const authority = certificateOf(contents.authority);
  if (!authority?.ca || authority.publicKey.asymmetricKeyType !== 'rsa' || !isSignedBy(authority, authority)) {
    return { issue: 'authority', why: contents.authority.cert ? 'the CA is damaged' : 'there is no CA' };
  }
  const authorityDue = renewalTime(authority, lifetimes.authorityLifetimeMs);
  if (now >= authorityDue || !isValidAt(authority, now))
    return { issue: 'authority', why: 'the CA is due for renewal' };

  const serving = chainOf(contents, now)?.certificate;
  if (!serving) return { issue: 'serving', why: 'the certificate is missing, damaged or out of date' };
  if (!covers(serving, hosts)) return { issue: 'serving', why: `the certificate must cover ${hosts.join(', ')}` };
  const servingDue = renewalTime(serving, lifetimes.servingLifetimeMs);
  if (now >= servingDue) return { issue: 'serving', why: 'the certificate is due for renewal' };
  return { issue: 'nothing', until: Math.min(authorityDue, servingDue) };
}

export function chainOf({ authority, serving }: Contents, now: number): Chain | undefined {
  const [issuer] = certificatesIn(authority.cert);
  const certificate = certificateOf(serving);
  if (!issuer || !certificate || !isSignedBy(certificate, issuer)) return undefined;
  if (!isValidAt(certificate, now) || !isValidAt(issuer, now)) return undefined;
  const notAfter = Math.min(validityOf(certificate).notAfter, validityOf(issuer).notAfter);
  return { cert: certificate.toString(), key: serving.key, certificate, authority: issuer.toString(), notAfter };
}

/** When a third of its life is left. The shorter of its own and the configured one, so that a new one is never due. */
function renewalTime(certificate: X509Certificate, lifetimeMs: number): number {
  const { notBefore, notAfter } = validityOf(certificate);
  return notAfter - Math.min(notAfter - notBefore, lifetimeMs) / 3;
}
