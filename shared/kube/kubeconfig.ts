import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's root and its KubeConfig class load every generated API, which the plugin has no time for.
import {
  type Cluster,
  newClusters,
  newContexts,
  newUsers,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import { loadAll, YAMLException } from 'js-yaml';
import { decodeText } from '../encoding.ts';
import { InputError, messageOf } from '../errors.ts';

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

/** One context, resolved. Every path in it is absolute. */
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
  if (options.as) target.impersonation.user = options.as;
  if (options.asGroups?.length) target.impersonation.groups = options.asGroups;
  const { user, uid, groups } = target.impersonation;
  if (!user && (uid || groups.length > 0)) throw new InputError('impersonating a group or UID needs a user: add --as');
  return target;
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
    document = loadAll(decodeText(readFileSync(file)), null, { json: true }).find((each) => each != null) ?? {};
  } catch (error) {
    // The parser's full message quotes nearby lines, which may hold a token.
    const cause = error instanceof YAMLException ? `${error.reason} at line ${error.mark.line + 1}` : messageOf(error);
    throw new InputError(`cannot read kubeconfig ${file}: ${cause}`);
  }
  if (!isMapping(document) || (document.kind ?? 'Config') !== 'Config') {
    throw new InputError(`${file} is not a kubeconfig: expected kind Config, with clusters, contexts and users`);
  }
  return document;
}

function entriesOf(document: Record<string, unknown>, section: Section, file: string): Entry[] {
  const list = document[`${section}s`] ?? [];
  if (!Array.isArray(list) || !list.every(isMapping)) {
    throw new InputError(`cannot read kubeconfig ${file}: ${section}s must be a list of named entries`);
  }
  const names = new Set<string>();
  return list.map((item) => {
    const name = text(item.name) ?? '';
    if (names.has(name)) throw new InputError(`kubeconfig ${file} defines ${section} "${name}" twice: remove one`);
    names.add(name);
    const fields = item[section];
    return { name, fields: isMapping(fields) ? fields : {}, file };
  });
}

function fromContext(merged: Merged, name: string): Target {
  const entry = merged.context.get(name);
  if (!entry) throw new InputError(`context "${name}" is not in the kubeconfig, which has ${namesIn(merged.context)}`);
  const context = parse(newContexts, 'context', entry);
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
      extra: isMapping(extra) ? (extra as Impersonation['extra']) : {},
    },
  };
}

function clusterOf(entry: Entry): Target['cluster'] {
  const cluster = parse(newClusters, 'cluster', entry);
  const extensions = Array.isArray(entry.fields.extensions) ? entry.fields.extensions.filter(isMapping) : [];
  return {
    ...cluster,
    caFile: besideFile(entry, cluster.caFile),
    execExtension: extensions.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}

function userOf(entry: Entry): Target['user'] {
  const user = parse(newUsers, 'user', entry);
  const command = text(user.exec?.command) ?? '';
  return {
    ...user,
    certFile: besideFile(entry, user.certFile),
    keyFile: besideFile(entry, user.keyFile),
    tokenFile: besideFile(entry, entry.fields.tokenFile),
    // A bare command is looked up on PATH.
    exec: user.exec && { ...user.exec, command: /[/\\]/.test(command) ? besideFile(entry, command) : command },
  };
}

/** Only the entries in use are parsed, so a broken one that belongs to another context does no harm. */
function parse<T>(parser: (list: unknown) => T[], section: Section, { name, fields, file }: Entry): T {
  try {
    return parser([{ name, [section]: fields }])[0] as T;
  } catch (error) {
    throw new InputError(`${section} "${name}" in ${file} is invalid: ${messageOf(error).replace(/^\w+\[0]\./, '')}`);
  }
}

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

function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
