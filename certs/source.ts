/** PEM, ready for `server.setSecureContext`. */
export interface ServingCertificate {
  cert: string;
  key: string;
  notAfter: Date;
}

/** Where the server's certificate comes from: `ManagedCertificates` or `MountedCertificates`. */
export interface CertificateSource {
  /**
   * Calls `onCertificate` with the first certificate and with each that replaces it, until `signal` aborts.
   * Never rejects: a failure is reported, the last good certificate stays in use, and the source tries again.
   */
  run(signal: AbortSignal, onCertificate: (certificate: ServingCertificate) => void): Promise<void>;
  /** Why the API server would not accept our certificate now, for `/readyz`. Undefined when it would. */
  problem(): string | undefined;
}
