import type { V1APIGroup, V1APIResourceList } from '@kubernetes/client-node';
import { type CallOptions, hasStatus } from './api.ts';
import { within } from './backoff.ts';
import { groupVersionPath, type KubeClient } from './client.ts';
import type { GroupKind, KindSpec, Resource } from './objects.ts';

type Client = Pick<KubeClient, 'request'>;

/** A script's kind comes with neither its plural nor its versions. */
export type WantedKind = GroupKind & Partial<KindSpec>;

type Served = Pick<Resource, 'kind' | 'plural' | 'namespaced'>[];

interface AggregatedVersion {
  version: string;
  freshness?: string;
  resources?: { resource: string; scope: string; responseKind?: { kind: string } }[];
}

/** `/api` or `/apis`: `items` from a server that aggregates (the default since 1.27), else `groups` or `versions`. */
interface Index {
  items?: { metadata?: { name?: string }; versions?: AggregatedVersion[] }[];
  groups?: V1APIGroup[];
  versions?: string[];
}

/** `served` is absent until the group has been asked, where the index does not say reliably. */
interface GroupVersion extends Pick<Resource, 'group' | 'version'> {
  served?: Served | Promise<Served>;
}

const ACCEPT = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .concat('application/json')
  .join(',');

/** An aggregated API that is down may never answer, and the other groups must not wait for it. */
const GROUP_DEADLINE_MS = 3000;

export interface Discovered {
  served: Resource[];
  /** Kinds whose API group exists and would not say what it serves. Each resource is a guess. */
  failed: { resource: Resource; error: unknown }[];
}

/**
 * Those of `kinds` that the cluster serves, in the order given, each at the best of its versions. One group's failure
 * reaches only its own kinds. Rejects if the groups cannot be listed: an outage must not look like an uninstalled mesh.
 */
export async function discover(
  client: Client,
  kinds: readonly WantedKind[],
  options?: CallOptions,
): Promise<Discovered> {
  const roots = [...new Set(kinds.map(({ group }) => (group === '' ? '/api' : '/apis')))];
  const indexes = await Promise.all(roots.map((root) => client.request<Index>(root, { ...options, accept: ACCEPT })));
  const listed = indexes.flatMap(groupVersionsIn);

  const servedBy = async (one: GroupVersion): Promise<Served> =>
    (one.served ??= within(GROUP_DEADLINE_MS, options?.signal, (signal) => fetchServed(client, one, signal)));

  async function find({ group, kind, plural, versions }: WantedKind): Promise<Partial<Discovered>> {
    // The API server lists a group's versions best first.
    const own = listed.filter((one) => one.group === group);
    for (const candidate of versions?.flatMap((wanted) => own.filter(({ version }) => version === wanted)) ?? own) {
      const resource = { group, version: candidate.version, kind, plural: plural ?? kind, namespaced: true };
      try {
        const found = (await servedBy(candidate)).find((one) => (plural ? one.plural === plural : one.kind === kind));
        if (found)
          return { served: plural || found.namespaced ? [{ ...resource, ...found, kind: found.kind || kind }] : [] };
      } catch (error) {
        options?.signal?.throwIfAborted();
        return { failed: [{ resource, error }] };
      }
    }
    return {};
  }

  const all = await Promise.all(kinds.map(find));
  return { served: all.flatMap(({ served = [] }) => served), failed: all.flatMap(({ failed = [] }) => failed) };
}

function servedIn({ freshness, resources = [] }: AggregatedVersion): Served | undefined {
  if (freshness === 'Stale') return undefined;
  return resources.map((one) => ({
    kind: one.responseKind?.kind ?? '',
    plural: one.resource,
    namespaced: one.scope === 'Namespaced',
  }));
}

function groupVersionsIn({ items = [], groups = [], versions = [] }: Index): GroupVersion[] {
  return [
    ...items.flatMap(({ metadata, versions: own = [] }) =>
      own.map((one) => ({ group: metadata?.name ?? '', version: one.version, served: servedIn(one) })),
    ),
    ...groups.flatMap((group) => group.versions.map(({ version }) => ({ group: group.name, version }))),
    ...versions.map((version) => ({ group: '', version })),
  ];
}

async function fetchServed(client: Client, groupVersion: GroupVersion, signal: AbortSignal): Promise<Served> {
  try {
    const { resources } = await client.request<V1APIResourceList>(groupVersionPath(groupVersion), { signal });
    return (resources ?? []).flatMap(({ kind, name, namespaced }) =>
      name.includes('/') ? [] : { kind, plural: name, namespaced },
    );
  } catch (error) {
    if (hasStatus(error, 404)) return [];
    throw error;
  }
}
