/** The Services that an installation will start to split, because their Deployments have its label already. */
import { EXCLUDED_NAMESPACES } from '../../shared/installation/names.ts';
import { hasStatus } from '../../shared/kube/api.ts';
import type { KubeClient } from '../../shared/kube/client.ts';
import { discover } from '../../shared/kube/discovery.ts';
import { isKind, type KubeObject, type Resource } from '../../shared/kube/objects.ts';
import { DEPLOYMENTS, PODS, SERVICES } from '../../shared/kube/resources.ts';
import { exclusionOf } from '../../shared/model/services.ts';
import type { Settings } from '../../shared/model/settings.ts';
import type { Split } from '../../shared/model/split.ts';
import { compareText } from '../../shared/model/weights.ts';
import { PROVIDER_KINDS } from '../../shared/providers/registry.ts';
import { preview } from '../../shared/reconcile/preview.ts';
import { MemorySource } from '../../shared/reconcile/source.ts';
import { CORE_RESOURCES, RUNNING_PODS } from '../../shared/reconcile/trim.ts';
import { liveDeployments } from '../../shared/workloads/deployment.ts';
import { isOptedIn } from '../../shared/workloads/versions.ts';
import { describeShares } from '../split/state.ts';

type Scope = Pick<Settings, 'versionLabel' | 'watchNamespaces'>;

function watches({ watchNamespaces }: Scope, namespace: string): boolean {
  return (
    !EXCLUDED_NAMESPACES.includes(namespace) && (watchNamespaces.length === 0 || watchNamespaces.includes(namespace))
  );
}

/** Before a first installation there is no Split resource. */
async function listAll(client: KubeClient, resource: Resource): Promise<KubeObject[]> {
  try {
    return (await client.list(resource, { fieldSelector: resource === PODS ? RUNNING_PODS : undefined })).items;
  } catch (error) {
    if (hasStatus(error, 404)) return [];
    throw error;
  }
}

function outcomeOf(split: Split): string {
  const { phase, message = '' } = split.status ?? {};
  return describeShares(split) ?? `${phase}, and no traffic moves yet. ${message}`.trim();
}

/** A line for each. `before` is what a server covers now, if one is installed. Writes nothing. */
export async function newcomers(
  client: KubeClient,
  before: Scope | undefined,
  after: Settings,
  now: number,
): Promise<string[]> {
  const { versionLabel } = after;
  const isNew = (namespace = ''): boolean =>
    watches(after, namespace) && !(before?.versionLabel === versionLabel && watches(before, namespace));
  const { items: labelled } = await client.list(DEPLOYMENTS, { labelSelector: versionLabel });
  if (!labelled.some(({ metadata }) => isNew(metadata.namespace))) return [];

  const { served } = await discover(client, PROVIDER_KINDS);
  const objects = (await Promise.all([...CORE_RESOURCES, ...served].map((kind) => listAll(client, kind)))).flat();
  const cluster = MemorySource.of({ namespace: '', name: '' }, objects, served, after);
  const lines: string[] = [];
  for (const { metadata } of objects.filter((one) => isKind(one, SERVICES) && isNew(one.metadata.namespace))) {
    const { namespace = '', name } = metadata;
    const source = cluster.about({ namespace, name });
    const snapshot = source.snapshot();
    if (!snapshot.service || exclusionOf(snapshot.service, versionLabel)) continue;
    if (!liveDeployments(snapshot).some((deployment) => isOptedIn(deployment, versionLabel))) continue;
    const { split } = await preview(source, now);
    if (split) lines.push(`${namespace}/${name}: ${outcomeOf(split)}`);
  }
  return lines.sort(compareText);
}
