import { type CallOptions, hasStatus } from './api.ts';
import { within } from './backoff.ts';
import { groupVersionPath, type KubeClient } from './client.ts';
import { apiVersionOf, type KindSpec, type Resource } from './objects.ts';

/** The plurals that one group version serves, each with whether it is namespaced. */
type Served = Map<string, boolean>;

/** `/api` or `/apis`: `items` from a server that aggregates (the default since 1.27), else `groups` or `versions`. */
interface Index {
  items?: {
    metadata?: { name?: string };
    versions?: { version: string; freshness?: string; resources?: { resource: string; scope: string }[] }[];
  }[];
  groups?: { versions: { groupVersion: string }[] }[];
  versions?: string[];
}

const ACCEPT = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .concat('application/json')
  .join(',');

/** An aggregated API that is down may never answer, and the other groups must not wait for it. */
export const GROUP_DEADLINE_MS = 3000;

export interface Discovered {
  served: Resource[];
  /** Kinds whose API group exists and would not say what it serves. Each resource is a guess. */
  failed: { resource: Resource; error: unknown }[];
}

export function joinDiscovered(parts: Discovered[]): Discovered {
  return { served: parts.flatMap(({ served }) => served), failed: parts.flatMap(({ failed }) => failed) };
}

/**
 * Those of `kinds` that the cluster serves, in the order given, each at the best of its versions.
 * Rejects if the server cannot say: an outage must not look like a mesh that was uninstalled.
 */
export async function discover(
  client: Pick<KubeClient, 'request'>,
  kinds: readonly KindSpec[],
  options?: CallOptions,
): Promise<Resource[]> {
  const { served, failed } = await discoverEach(client, kinds, options);
  if (failed[0]) throw failed[0].error;
  return served;
}

/** As `discover`, but one group's failure reaches only its own kinds. Rejects if the groups cannot be listed. */
export async function discoverEach(
  client: Pick<KubeClient, 'request'>,
  kinds: readonly KindSpec[],
  options?: CallOptions,
): Promise<Discovered> {
  const roots = new Set(kinds.map(({ group }) => (group === '' ? '/api' : '/apis')));
  const indexes = await Promise.all(
    [...roots].map((root) => client.request<Index>(root, { ...options, accept: ACCEPT })),
  );
  const listed = new Map<string, Served | Promise<Served> | undefined>(indexes.flatMap(groupVersionsIn));

  async function servedBy(resource: Resource): Promise<Served | undefined> {
    const apiVersion = apiVersionOf(resource);
    if (listed.has(apiVersion) && !listed.get(apiVersion)) {
      const served = within(GROUP_DEADLINE_MS, options?.signal, (signal) =>
        fetchServed(client, groupVersionPath(resource), { ...options, signal }),
      );
      listed.set(apiVersion, served);
    }
    return listed.get(apiVersion);
  }

  async function find({ group, kind, plural, versions }: KindSpec): Promise<Discovered> {
    for (const version of versions) {
      const resource = { group, version, kind, plural, namespaced: true };
      try {
        const namespaced = (await servedBy(resource))?.get(plural);
        if (namespaced !== undefined) return { served: [{ ...resource, namespaced }], failed: [] };
      } catch (error) {
        options?.signal?.throwIfAborted();
        return { served: [], failed: [{ resource, error }] };
      }
    }
    return { served: [], failed: [] };
  }

  return joinDiscovered(await Promise.all(kinds.map(find)));
}

/** Every group version in an index, with what it serves where the index says so reliably. */
function groupVersionsIn({ items, groups, versions = [] }: Index): [string, Served | undefined][] {
  if (!items) {
    const names = groups?.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion)) ?? versions;
    return names.map((name) => [name, undefined]);
  }
  return items.flatMap((group) =>
    (group.versions ?? []).map(({ version, freshness, resources = [] }): [string, Served | undefined] => [
      apiVersionOf({ group: group.metadata?.name ?? '', version }),
      freshness === 'Stale'
        ? undefined
        : new Map(resources.map(({ resource, scope }) => [resource, scope === 'Namespaced'])),
    ]),
  );
}

async function fetchServed(client: Pick<KubeClient, 'request'>, path: string, options?: CallOptions): Promise<Served> {
  try {
    const { resources } = await client.request<{ resources?: { name: string; namespaced: boolean }[] }>(path, options);
    return new Map(resources?.map(({ name, namespaced }) => [name, namespaced]));
  } catch (error) {
    if (hasStatus(error, 404)) return new Map();
    throw error;
  }
}
