/** Reads a Service's surroundings from the API server, with the caller's own rights. */
import { InputError } from '../errors.ts';
import { readSettings } from '../installation/settings.ts';
import { hasStatus, type ListOptions } from '../kube/api.ts';
import type { KubeClient } from '../kube/client.ts';
import { discover } from '../kube/discovery.ts';
import type { KubeObject, Resource } from '../kube/objects.ts';
import { PODS } from '../kube/resources.ts';
import { SPLITS } from '../model/split.ts';
import { PROVIDER_KINDS } from '../providers/registry.ts';
import type { Subject } from './gather.ts';
import { ObjectIndex } from './object-index.ts';
import { MemorySource } from './source.ts';
import { CORE_RESOURCES, RUNNING_PODS } from './trim.ts';

/** Undefined where the caller may not look. */
async function listIfAllowed(
  client: KubeClient,
  resource: Resource,
  options: ListOptions,
): Promise<KubeObject[] | undefined> {
  try {
    return (await client.list(resource, options)).items;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

async function listCore(client: KubeClient, resource: Resource, namespace?: string): Promise<KubeObject[]> {
  try {
    return (await client.list(resource, { namespace, fieldSelector: resource === PODS ? RUNNING_PODS : undefined }))
      .items;
  } catch (error) {
    if (resource !== SPLITS || !hasStatus(error, 404)) throw error;
    // What we marked may outlive the CRD.
    if (namespace === undefined) return [];
    throw new InputError('The cluster has no Split resource. Run "kubectl trafficsplit install" first.');
  }
}

export class LiveSource extends MemorySource {
  /** Provider kinds that the cluster serves and the caller may not list. Their routes are unseen, and left alone. */
  readonly unreadable: Resource[] = [];
  /** Those that the caller may list only in the Service's namespace. */
  readonly confined: Resource[] = [];

  static open(client: KubeClient, subject: Subject): Promise<LiveSource> {
    return LiveSource.read(client, subject, subject.namespace);
  }

  /** Every namespace, and no Service in particular: `about` chooses one. */
  static everywhere(client: KubeClient): Promise<LiveSource> {
    return LiveSource.read(client, { namespace: '', name: '' });
  }

  private static async read(client: KubeClient, subject: Subject, namespace?: string): Promise<LiveSource> {
    const [settings, served, core] = await Promise.all([
      readSettings(client),
      discover(client, PROVIDER_KINDS),
      Promise.all(CORE_RESOURCES.map((resource) => listCore(client, resource, namespace))),
    ]);
    const source = new LiveSource(subject, [], new ObjectIndex(settings));
    const lists = await Promise.all(
      served.map(async (resource) => {
        const everywhere = await listIfAllowed(client, resource, {});
        return {
          resource,
          isConfined: !everywhere,
          items: everywhere ?? (await listIfAllowed(client, resource, { namespace })),
        };
      }),
    );
    for (const { resource, items, isConfined } of lists) {
      (items ? source.resources : source.unreadable).push(resource);
      if (items && isConfined) source.confined.push(resource);
    }
    for (const object of [...core.flat(), ...lists.flatMap(({ items = [] }) => items)]) source.remember(object);
    return source;
  }
}
