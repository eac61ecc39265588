import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import { legacyHookDecode as decodeText } from '@exodus/bytes/encoding-lite.js';
import { InputError, messageOf } from '../shared/errors.ts';
import { certificateOf, validityOf } from '../shared/installation/certificates.ts';
import { pause } from '../shared/kube/backoff.ts';
import type { CertificateSource, ServingCertificate } from './source.ts';

export interface MountedOptions {
  /** PEM: the serving certificate, then any intermediates. */
  certFile: string;
  keyFile: string;
  /** Told once of each new problem. */
  onError: (error: unknown) => void;
  /** How often the files are read. 1 s by default. */
  pollMs?: number;
}

/**
 * A certificate that someone else issues and mounts, such as cert-manager, who also keeps the caBundle. The files are
 * polled: the kubelet swaps a symlink above them, which a watch on the files themselves never sees.
 */
export class MountedCertificates implements CertificateSource {
  readonly #options: MountedOptions;
  #served?: ServingCertificate;
  #lastFailure?: string;

  constructor(options: MountedOptions) {
    this.#options = options;
  }

  problem(): string | undefined {
    if (!this.#served) return this.#lastFailure ?? 'there is no certificate yet';
    return Date.now() < this.#served.notAfter.getTime() ? undefined : `${this.#options.certFile} has expired`;
  }

  async run(signal: AbortSignal, onCertificate: (certificate: ServingCertificate) => void): Promise<void> {
    while (!signal.aborted) {
      try {
        const next = await this.#readIfChanged();
        if (next) {
          onCertificate(next);
          this.#served = next;
        }
        this.#lastFailure = undefined;
      } catch (error) {
        if (messageOf(error) !== this.#lastFailure) this.#options.onError(error);
        this.#lastFailure = messageOf(error);
      }
      await pause(this.#options.pollMs ?? 1000, signal);
    }
  }

  async #readIfChanged(): Promise<ServingCertificate | undefined> {
    const { certFile, keyFile } = this.#options;
    const [cert, key] = await Promise.all([readPem(certFile), readPem(keyFile)]);
    if (cert === this.#served?.cert && key === this.#served.key) return undefined;
    // This also catches a swap that fell between the two reads.
    const certificate = certificateOf({ cert, key });
    if (!certificate)
      throw new InputError(`${certFile} and ${keyFile} are not a PEM certificate and its unencrypted key`);
    const { notBefore, notAfter } = validityOf(certificate);
    if (Date.now() >= notAfter) throw new InputError(`${certFile} expired on ${certificate.validTo}: renew it`);
    if (this.#served && !this.problem() && Date.now() < notBefore) return undefined;
    // Throws on what TLS would refuse, such as a damaged intermediate, before the server is given it.
    createSecureContext({ cert, key });
    return { cert, key, notAfter: new Date(notAfter) };
  }
}

async function readPem(file: string): Promise<string> {
  try {
    return decodeText(await readFile(file));
  } catch (error) {
    throw new InputError(`cannot read ${file}: ${messageOf(error)}`);
  }
}
