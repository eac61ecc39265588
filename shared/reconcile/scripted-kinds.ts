/** Finds the resources behind the kinds that have a script. A script's key gives neither plural nor version. */
import { type CallOptions, hasStatus } from '../kube/api.ts';
import { within } from '../kube/backoff.ts';
import { groupVersionPath, type KubeClient } from '../kube/client.ts';
import { type Discovered, GROUP_DEADLINE_MS, joinDiscovered } from '../kube/discovery.ts';
import { type GroupKind, type Resource, sameKind } from '../kube/objects.ts';
import { CORE_RESOURCES } from './trim.ts';

type Client = Pick<KubeClient, 'request'>;

async function served<T>(client: Client, path: string, options?: CallOptions): Promise<T | undefined> {
  try {
    return await client.request<T>(path, options);
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

async function resourceOf(client: Client, { group, kind }: GroupKind, options?: CallOptions): Promise<Resource[]> {
  // The API server lists a group's versions best first.
  const index =
    group === ''
      ? { versions: [{ version: 'v1' }] }
      : await served<{ versions?: { version: string }[] }>(client, `/apis/${group}`, options);
  for (const { version } of index?.versions ?? []) {
    const list = await served<{ resources?: { name: string; kind: string; namespaced: boolean }[] }>(
      client,
      groupVersionPath({ group, version }),
      options,
    );
    const found = list?.resources?.find((resource) => resource.kind === kind && !resource.name.includes('/'));
    if (found) return found.namespaced ? [{ group, version, kind, plural: found.name, namespaced: true }] : [];
  }
  return [];
}

async function discoverOne(client: Client, { group, kind }: GroupKind, options?: CallOptions): Promise<Discovered> {
  try {
    const found = await within(GROUP_DEADLINE_MS, options?.signal, (signal) =>
      resourceOf(client, { group, kind }, { ...options, signal }),
    );
    return { served: found, failed: [] };
  } catch (error) {
    options?.signal?.throwIfAborted();
    return { served: [], failed: [{ resource: { group, version: '', kind, plural: kind, namespaced: true }, error }] };
  }
}

/** Leaves out the kinds in `known`, those that we read for other reasons, and any that has no namespace. */
export async function discoverScripted(
  client: Client,
  kinds: readonly GroupKind[],
  known: readonly GroupKind[],
  options?: CallOptions,
): Promise<Discovered> {
  const wanted = kinds.filter((kind) => ![...CORE_RESOURCES, ...known].some((other) => sameKind(other, kind)));
  return joinDiscovered(await Promise.all(wanted.map((kind) => discoverOne(client, kind, options))));
}
