/** Reads a Service's surroundings from the API server, with the caller's own rights. */
import { InputError } from '../errors.ts';
import { readSettings } from '../installation/settings.ts';
import { hasStatus, type ListOptions } from '../kube/api.ts';
import type { KubeClient } from '../kube/client.ts';
import { discover } from '../kube/discovery.ts';
import { isKind, type KubeObject, type Resource } from '../kube/objects.ts';
import { PODS } from '../kube/resources.ts';
import { SPLITS, type Split } from '../model/split.ts';
import { PROVIDER_KINDS } from '../providers/registry.ts';
import { SCRIPTS_ADDRESS, type ScriptCatalog, scriptsIn } from '../script/catalog.ts';
import type { Subject } from './gather.ts';
import { ObjectIndex } from './object-index.ts';
import { discoverScripted } from './scripted-kinds.ts';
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

const FORBIDDEN = 'your user is not allowed to';

/** Most Splits have no targets, and their commands are spared the look-ups. A lost Split may have had some. */
function mayHaveTargets(objects: KubeObject[], { name }: Subject): boolean {
  const splits = objects.filter((object): object is Split => isKind(object, SPLITS));
  const hasTargets = ({ spec, status }: Split): boolean =>
    spec.targets !== undefined || (status?.routes ?? []).some(({ provider }) => provider === 'script');
  return splits.some(hasTargets) || !splits.some(({ metadata }) => metadata.name === name);
}

async function readCatalog(client: KubeClient): Promise<Omit<ScriptCatalog, 'unlisted'>> {
  try {
    return { scripts: await scriptsIn(await client.get(SCRIPTS_ADDRESS)) };
  } catch (error) {
    if (hasStatus(error, 403)) return { scripts: [], fault: FORBIDDEN };
    throw error;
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
    const catalog = mayHaveTargets(core.flat(), subject) ? await readCatalog(client) : undefined;
    const scripted = await discoverScripted(client, catalog?.scripts ?? [], PROVIDER_KINDS);
    const lists = await Promise.all(
      [...served, ...scripted].map(async (resource) => {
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
    source.index.catalog = catalog && {
      ...catalog,
      unlisted: source.unreadable.map((resource) => ({ resource, cause: FORBIDDEN })),
    };
    for (const object of [...core.flat(), ...lists.flatMap(({ items = [] }) => items)]) source.remember(object);
    return source;
  }
}
