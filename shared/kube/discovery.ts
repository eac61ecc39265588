import { type CallOptions, hasStatus } from './api.ts';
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

/**
 * Those of `kinds` that the cluster serves, in the order given, each at the best of its versions.
 * Rejects if the server cannot say: an outage must not look like a mesh that was uninstalled.
 */
export async function discover(
  client: Pick<KubeClient, 'request'>,
  kinds: readonly KindSpec[],
  options?: CallOptions,
): Promise<Resource[]> {
  const roots = new Set(kinds.map(({ group }) => (group === '' ? '/api' : '/apis')));
  const indexes = await Promise.all(
    [...roots].map((root) => client.request<Index>(root, { ...options, accept: ACCEPT })),
  );
  const listed = new Map<string, Served | Promise<Served> | undefined>(indexes.flatMap(groupVersionsIn));

  async function servedBy(group: string, version: string): Promise<Served | undefined> {
    const apiVersion = apiVersionOf({ group, version });
    if (listed.has(apiVersion) && !listed.get(apiVersion)) {
      listed.set(apiVersion, fetchServed(client, groupVersionPath({ group, version }), options));
    }
    return listed.get(apiVersion);
  }

  const found = await Promise.all(
    kinds.map(async ({ group, kind, plural, versions }): Promise<Resource[]> => {
      for (const version of versions) {
        const namespaced = (await servedBy(group, version))?.get(plural);
        if (namespaced !== undefined) return [{ group, version, kind, plural, namespaced }];
      }
      return [];
    }),
  );
  return found.flat();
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
