/**
 * The library reads each entry. Finding and merging the files is done here, because the library takes the last file's
 * context where kubectl takes the first's, and so could pick another cluster; with no file, it would call port 8080.
 */
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { legacyHookDecode as decodeText } from '@exodus/bytes/encoding-lite.js';
import { type Cluster, type Context, KubeConfig, type User } from '@kubernetes/client-node';
import { parseAllDocuments } from 'yaml';
import { InputError, messageOf } from '../errors.ts';
import { isJsonObject } from '../model/json.ts';

export interface KubeconfigOptions {
  /** One file, which must exist. Otherwise the list in KUBECONFIG, then ~/.kube/config, then the pod's own account. */
  kubeconfig?: string;
  context?: string;
  as?: string;
  asGroups?: readonly string[];
  /** Defaults to the process's environment. */
  env?: NodeJS.ProcessEnv;
  /** Where the kubelet mounts the pod's token, CA and namespace. */
  serviceAccountDirectory?: string;
}

export interface Impersonation {
  user?: string;
  uid?: string;
  groups: readonly string[];
  extra: Record<string, string[]>;
}

/** One context, resolved. Every path in it is absolute. The fields added to the library's are those that it drops. */
export interface Target {
  cluster: Cluster & { execExtension?: unknown };
  user: User & { tokenFile?: string };
  impersonation: Impersonation;
  namespace: string;
  /** Absent in a pod. */
  context?: string;
}

type Section = 'cluster' | 'context' | 'user';

interface Entry {
  name: string;
  fields: Record<string, unknown>;
  file: string;
}

type Merged = Record<Section, Map<string, Entry>> & { current?: string };

const SECTIONS: readonly Section[] = ['cluster', 'context', 'user'];
const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Picks the cluster, user and namespace that kubectl would pick. */
export function loadTarget(options: KubeconfigOptions): Target {
  const env = options.env ?? process.env;
  const candidates = candidateFiles(options.kubeconfig, env);
  const merged = merge(options.kubeconfig ? candidates : candidates.filter((file) => existsSync(file)));
  const context = options.context || merged.current;
  const target = context ? fromContext(merged, context) : fromPod(options, env);
  if (!target) {
    throw new InputError(
      merged.context.size > 0
        ? `the kubeconfig has no current context: pass --context with one of ${namesIn(merged.context)}`
        : `no cluster is configured in ${candidates.join(', ')}: set KUBECONFIG to a kubeconfig file`,
    );
  }
  return { ...target, impersonation: impersonated(target.impersonation, options) };
}

function impersonated(stored: Impersonation, { as, asGroups = [] }: KubeconfigOptions): Impersonation {
  const [user, groups] = [as || stored.user, asGroups.length > 0 ? asGroups : stored.groups];
  if (!user && (stored.uid || groups.length > 0))
    throw new InputError('impersonating a group or UID needs a user: add --as');
  return { ...stored, user, groups };
}

function candidateFiles(explicit: string | undefined, env: NodeJS.ProcessEnv): string[] {
  if (explicit) return [explicit];
  if (env.KUBECONFIG) return env.KUBECONFIG.split(delimiter).filter(Boolean);
  return [join(env.HOME || homedir(), '.kube', 'config')];
}

/** The first file to define a name, or a current context, wins. Entries of one name are never blended. */
function merge(files: string[]): Merged {
  const merged: Merged = { cluster: new Map(), context: new Map(), user: new Map() };
  for (const file of files) {
    const document = readDocument(file);
    merged.current ||= text(document['current-context']);
    for (const section of SECTIONS) {
      for (const entry of entriesOf(document, section, file)) {
        if (!merged[section].has(entry.name)) merged[section].set(entry.name, entry);
      }
    }
  }
  return merged;
}

function readDocument(file: string): Record<string, unknown> {
  let document: unknown;
  try {
    // kubectl reads the first document only, and lets a repeated key win.
    const documents = parseAllDocuments(decodeText(readFileSync(file)), { uniqueKeys: false, merge: true });
    for (const { errors } of documents) if (errors[0]) throw errors[0];
    document = documents.map((each): unknown => each.toJS()).find((each) => each != null) ?? {};
  } catch (error) {
    // Past its first line, the parser's message quotes the file, which may hold a token.
    const cause = messageOf(error).replace(/:\n.*/s, '');
    throw new InputError(`cannot read kubeconfig ${file}: ${cause}`);
  }
  if (!isJsonObject(document) || (document.kind ?? 'Config') !== 'Config') {
    throw new InputError(`${file} is not a kubeconfig: expected kind Config, with clusters, contexts and users`);
  }
  return document;
}

function entriesOf(document: Record<string, unknown>, section: Section, file: string): Entry[] {
  const list = document[`${section}s`] ?? [];
  if (!Array.isArray(list) || !list.every(isJsonObject)) {
    throw new InputError(`cannot read kubeconfig ${file}: ${section}s must be a list of named entries`);
  }
  const names = new Set<string>();
  return list.map((item) => {
    const name = text(item.name) ?? '';
    if (names.has(name)) throw new InputError(`kubeconfig ${file} defines ${section} "${name}" twice: remove one`);
    names.add(name);
    const fields = item[section];
    return { name, fields: isJsonObject(fields) ? fields : {}, file };
  });
}

function fromContext(merged: Merged, name: string): Target {
  const entry = merged.context.get(name);
  if (!entry) throw new InputError(`context "${name}" is not in the kubeconfig, which has ${namesIn(merged.context)}`);
  const context = parse('context', entry).contexts[0] as Context;
  const cluster = merged.cluster.get(String(context.cluster));
  if (!cluster) {
    throw new InputError(`context "${name}" in ${entry.file} names cluster "${context.cluster}", which is not defined`);
  }
  const user = merged.user.get(text(context.user) ?? '');
  const { as, 'as-uid': uid, 'as-groups': groups, 'as-user-extra': extra } = user?.fields ?? {};
  return {
    context: name,
    namespace: text(context.namespace) ?? 'default',
    cluster: clusterOf(cluster),
    user: user ? userOf(user) : { name: '' },
    impersonation: {
      user: text(as),
      uid: text(uid),
      groups: Array.isArray(groups) ? groups.map(String) : [],
      extra: isJsonObject(extra) ? (extra as Impersonation['extra']) : {},
    },
  };
}

function clusterOf(entry: Entry): Target['cluster'] {
  const extensions = Array.isArray(entry.fields.extensions) ? entry.fields.extensions.filter(isJsonObject) : [];
  const execExtension = extensions.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension;
  return { ...(parse('cluster', entry).clusters[0] as Cluster), execExtension };
}

function userOf(entry: Entry): Target['user'] {
  const user = parse('user', entry).users[0] as User;
  const command = text(user.exec?.command) ?? '';
  // A bare command is looked up on PATH.
  const exec = user.exec && { ...user.exec, command: /[/\\]/.test(command) ? besideFile(entry, command) : command };
  return { ...user, exec, tokenFile: besideFile(entry, entry.fields.tokenFile) };
}

/** Only the entries in use are parsed, so a broken one that belongs to another context does no harm. */
function parse(section: Section, { name, fields, file }: Entry): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromString(JSON.stringify({ [`${section}s`]: [{ name, [section]: fields }] }));
    config.makePathsAbsolute(resolve(dirname(file)));
    return config;
  } catch (error) {
    throw new InputError(`${section} "${name}" in ${file} is invalid: ${messageOf(error).replace(/^\w+\[0]\./, '')}`);
  }
}

/** The library's `loadFromCluster` cannot be given another directory, which --service-account-dir needs. */
function fromPod(options: KubeconfigOptions, env: NodeJS.ProcessEnv): Target | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const directory = options.serviceAccountDirectory ?? SERVICE_ACCOUNT_DIRECTORY;
  const tokenFile = join(directory, 'token');
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const namespaceFile = join(directory, 'namespace');
  const mounted = existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : '';
  return {
    namespace: env.POD_NAMESPACE || mounted || 'default',
    cluster: {
      name: 'in-cluster',
      server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
      caFile: join(directory, 'ca.crt'),
      skipTLSVerify: false,
    },
    user: { name: 'service account', tokenFile },
    impersonation: { groups: [], extra: {} },
  };
}

function besideFile({ file }: Entry, path: unknown): string | undefined {
  const given = text(path);
  return given && resolve(dirname(file), given);
}

function namesIn(entries: Map<string, Entry>): string {
  return [...entries.keys()].join(', ') || 'none';
}

function text(value: unknown): string | undefined {
  return (typeof value === 'string' && value !== '') || typeof value === 'number' ? String(value) : undefined;
}
