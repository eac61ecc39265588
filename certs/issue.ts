import { generateKeyPair, randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import forge from 'node-forge';
import type { KeyPair } from '../shared/installation/certificates.ts';

/** A certificate starts this long ago, so that an API server whose clock is behind ours accepts it. */
const BACKDATE_MS = 3_600_000;
const DNS_NAME = 2;
const IP_ADDRESS = 7;

export async function issueAuthority(now: number, lifetimeMs: number): Promise<KeyPair> {
  const { certificate, key } = await blank(now, lifetimeMs);
  // Two CAs share the bundle during a rotation, and verifiers tell them apart by name.
  const name = [{ name: 'commonName', value: `trafficsplit-ca-${certificate.serialNumber.slice(-8)}` }];
  certificate.setSubject(name);
  certificate.setIssuer(name);
  certificate.setExtensions([
    { name: 'basicConstraints', critical: true, cA: true, pathLenConstraint: 0 },
    { name: 'keyUsage', critical: true, keyCertSign: true, digitalSignature: true },
    { name: 'subjectKeyIdentifier' },
  ]);
  return { cert: signed(certificate, key), key };
}

export async function issueServing(
  authority: KeyPair,
  hosts: readonly string[],
  now: number,
  lifetimeMs: number,
): Promise<KeyPair> {
  const { certificate, key } = await blank(now, lifetimeMs);
  const issuer = forge.pki.certificateFromPem(authority.cert);
  certificate.setSubject([{ name: 'commonName', value: 'trafficsplit-webhook' }]);
  certificate.setIssuer(issuer.subject.attributes);
  certificate.setExtensions([
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true },
    { name: 'extKeyUsage', serverAuth: true },
    { name: 'authorityKeyIdentifier', keyIdentifier: issuer.generateSubjectKeyIdentifier().getBytes() },
    {
      name: 'subjectAltName',
      altNames: hosts.map((host) => (isIP(host) ? { type: IP_ADDRESS, ip: host } : { type: DNS_NAME, value: host })),
    },
  ]);
  return { cert: signed(certificate, authority.key), key };
}

/** The key is made off the main thread, so that admission requests are not held up. */
async function blank(now: number, lifetimeMs: number): Promise<{ certificate: forge.pki.Certificate; key: string }> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const certificate = forge.pki.createCertificate();
  certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
  // Go refuses a serial number that is negative or starts with a needless zero, so the first byte is fixed.
  certificate.serialNumber = `40${randomBytes(16).toString('hex')}`;
  certificate.validity.notBefore = new Date(now - BACKDATE_MS);
  certificate.validity.notAfter = new Date(now + lifetimeMs);
  return { certificate, key: privateKey };
}

function signed(certificate: forge.pki.Certificate, signingKey: string): string {
  certificate.sign(forge.pki.privateKeyFromPem(signingKey), forge.md.sha256.create());
  return forge.pki.certificateToPem(certificate).replaceAll('\r\n', '\n');
}
