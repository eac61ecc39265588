/** Planning for a cluster as it will be, once Kubernetes has done its part. */
import { apiVersionOf, identityOf, type KubeObject } from '../../shared/kube/objects.ts';
import { REPLICA_SETS } from '../../shared/kube/resources.ts';
import { isJsonObject } from '../../shared/model/json.ts';
import { type Preview, preview } from '../../shared/reconcile/preview.ts';
import type { MemorySource } from '../../shared/reconcile/source.ts';
import { type Deployment, podLabelsOf, type ReplicaSet } from '../../shared/workloads/deployment.ts';

/** The Deployment, with this label on its pods too, and a ReplicaSet of which every pod is ready. */
export function rolledOut(deployment: Deployment, podLabels = {}): [Deployment, ReplicaSet] {
  const { apiVersion, kind, metadata } = deployment;
  const { name, namespace, uid = identityOf(deployment) } = metadata;
  const replicas = deployment.spec?.replicas ?? 1;
  const spec = { replicas, template: { metadata: { labels: { ...podLabelsOf(deployment), ...podLabels } } } };
  return [
    { apiVersion, kind, metadata: { ...metadata, uid }, spec },
    {
      apiVersion: apiVersionOf(REPLICA_SETS),
      kind: REPLICA_SETS.kind,
      metadata: { name, namespace, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] },
      spec,
      status: { readyReplicas: replicas },
    },
  ];
}

/** A preview that the source remembers, so that the next Service finds a shared route as this one left it. */
export async function playOut(source: MemorySource, now: number, untilDrained = false): Promise<Preview> {
  const result = await preview(source, now, { untilDrained });
  for (const { before, after } of result.changes) {
    if (after) source.remember(after);
    else source.forget(before as KubeObject);
  }
  return result;
}

/** The object as a merge patch would leave it. */
export function patched<T>(object: T, patch: unknown): T {
  if (!isJsonObject(patch)) return patch as T;
  const result: Record<string, unknown> = isJsonObject(object) ? { ...object } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = patched(result[key], value);
  }
  return result as T;
}
