import { readFileSync } from 'node:fs';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import { InputError, messageOf } from '../errors.ts';
import { runExecPlugin } from './exec-plugin.ts';
import type { Impersonation, Target } from './kubeconfig.ts';

export interface Credential {
  authorization?: string;
  ca?: Buffer;
  cert?: Buffer;
  key?: Buffer;
}

/** Tokens, client certificates and CAs kept in files rotate under a running process. */
const REREAD_MS = 60_000;
/** A plugin's credential is replaced this long before it expires, so that it does not expire on the way. */
const EXPIRY_MARGIN_MS = 10_000;
const SHORTEST_USE_MS = 1000;

/** The user's present credential. Concurrent requests share one read of the files, or one run of the plugin. */
export class Credentials {
  readonly #target: Target;
  readonly #env: NodeJS.ProcessEnv;
  readonly #closed = new AbortController();
  #current?: Credential;
  #freshUntil = 0;
  #loading?: Promise<Credential>;

  constructor(target: Target, env: NodeJS.ProcessEnv) {
    this.#target = target;
    this.#env = env;
  }

  async get(): Promise<Credential> {
    if (this.#current && Date.now() < this.#freshUntil) return this.#current;
    this.#loading ??= this.#load().finally(() => {
      this.#loading = undefined;
    });
    this.#current = await this.#loading;
    return this.#current;
  }

  /** Call after a 401. True if there is now another credential to try. */
  async replace(refused: Credential): Promise<boolean> {
    if (refused === this.#current) this.#freshUntil = 0;
    const next = await this.get();
    return next.authorization !== refused.authorization || !sameTls(next, refused);
  }

  close(): void {
    this.#closed.abort();
  }

  async #load(): Promise<Credential> {
    const { cluster, user } = this.#target;
    const stored: Credential = {
      ca: material(cluster.caData, cluster.caFile, `the CA of cluster "${cluster.name}"`),
      cert: material(user.certData, user.certFile, `the client certificate of user "${user.name}"`),
      key: material(user.keyData, user.keyFile, `the client key of user "${user.name}"`),
      authorization: await storedAuthorization(user),
    };
    if (!user.exec || stored.authorization || stored.cert) {
      this.#freshUntil = Date.now() + REREAD_MS;
      return stored;
    }
    const issued = await runExecPlugin(this.#target, { env: this.#env, ca: stored.ca, signal: this.#closed.signal });
    // With no expiry, a credential is good until the server refuses it.
    const expiry = Date.parse(issued.expirationTimestamp ?? '') || Infinity;
    this.#freshUntil = Math.max(expiry - EXPIRY_MARGIN_MS, Date.now() + SHORTEST_USE_MS);
    return {
      ca: stored.ca,
      cert: issued.clientCertificateData ? Buffer.from(issued.clientCertificateData) : undefined,
      key: issued.clientKeyData ? Buffer.from(issued.clientKeyData) : undefined,
      authorization: issued.token && `Bearer ${issued.token}`,
    };
  }
}

export function sameTls(a: Credential, b: Credential): boolean {
  return a === b || (['ca', 'cert', 'key'] as const).every((part) => a[part]?.toString() === b[part]?.toString());
}

export function impersonationHeaders({ user, uid, groups, extra }: Impersonation): Record<string, string | string[]> {
  // Node sends header values as Latin-1, and the API server reads UTF-8.
  const utf8 = (value: string): string => Buffer.from(value).toString('latin1');
  const headers: Record<string, string | string[]> = {};
  if (user) headers['Impersonate-User'] = utf8(user);
  if (uid) headers['Impersonate-Uid'] = utf8(uid);
  if (groups.length > 0) headers['Impersonate-Group'] = groups.map(utf8);
  for (const [key, values] of Object.entries(extra)) {
    headers[`Impersonate-Extra-${encodeURIComponent(key)}`] = [values].flat().map(String).map(utf8);
  }
  return headers;
}

async function storedAuthorization(user: Target['user']): Promise<string | undefined> {
  if (user.tokenFile) {
    const request: { headers: Record<string, string> } = { headers: {} };
    try {
      const authProvider = { config: { tokenFile: user.tokenFile } };
      await new FileAuth().applyAuthentication({ name: user.name, authProvider }, request);
    } catch (error) {
      if (!user.token) throw new InputError(`cannot read the token of user "${user.name}": ${messageOf(error)}`);
    }
    if (request.headers.Authorization) return request.headers.Authorization.trim();
  }
  if (user.token) return `Bearer ${String(user.token).trim()}`;
  if (user.username) return `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  if (!user.authProvider) return undefined;
  // Refreshing is left to kubectl: it may use up the refresh token, and only kubectl writes the next one back.
  const idToken: unknown = user.authProvider.name === 'oidc' && user.authProvider.config?.['id-token'];
  if (typeof idToken === 'string') return `Bearer ${idToken}`;
  throw new InputError(
    `auth-provider "${user.authProvider.name}" of user "${user.name}" holds no id-token: log in with kubectl, or use an exec credential plugin`,
  );
}

function material(base64: string | undefined, file: string | undefined, what: string): Buffer | undefined {
  try {
    if (base64) return Buffer.from(base64, 'base64');
    return file ? readFileSync(file) : undefined;
  } catch (error) {
    throw new InputError(`cannot read ${what}: ${messageOf(error)}`);
  }
}
