import { existsSync } from 'node:fs';
import { KubeConfig, type User } from '@kubernetes/client-node';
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
    const stored = await storedCredential(this.#target);
    if (!this.#target.user.exec || stored.authorization || stored.cert) {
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

/** The library knows `as`, but not groups, a UID or extras. */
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

/**
 * The user without what the library must not act on. It would run an exec plugin without a terminal, and refresh an
 * OIDC token, using up a refresh token that only kubectl writes back. It reads a token file only as an auth provider.
 */
function staticUser({ tokenFile, authProvider, exec: _exec, ...user }: Target['user']): User {
  if (tokenFile && (!user.token || existsSync(tokenFile))) {
    return { ...user, token: undefined, authProvider: { config: { tokenFile } } };
  }
  if (user.token || user.username || !authProvider) return user;
  const token: unknown = authProvider.name === 'oidc' && authProvider.config?.['id-token'];
  if (typeof token === 'string') return { ...user, token };
  throw new Error(
    `auth-provider "${authProvider.name}" holds no id-token: log in with kubectl, or use an exec credential plugin`,
  );
}

async function storedCredential({ cluster: { name, caData, caFile }, user }: Target): Promise<Credential> {
  const config = new KubeConfig();
  const options: Credential & { auth?: string; headers: { Authorization?: string } } = { headers: {} };
  try {
    // The server and its proxy are left out: the library makes an agent for each call, and we keep our own alive.
    config.loadFromClusterAndUser({ name, caData, caFile, server: '', skipTLSVerify: false }, staticUser(user));
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    throw new InputError(
      `cannot read the credentials of user "${user.name}" for cluster "${name}": ${messageOf(error)}`,
    );
  }
  const { ca, cert, key, auth, headers } = options;
  const basic = auth && `Basic ${Buffer.from(auth).toString('base64')}`;
  return { ca, cert, key, authorization: headers.Authorization?.trim() ?? basic };
}
