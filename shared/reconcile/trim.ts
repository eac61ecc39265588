/** Cuts objects down to what `plan` reads, so that memory follows the number of objects and not their size. */
import { controllerOf, isKind, type KubeObject, type Labels, type ObjectMeta, type Resource } from '../kube/objects.ts';
import { DEPLOYMENTS, PODS, REPLICA_SETS, SERVICES } from '../kube/resources.ts';
import { SPLITS } from '../model/split.ts';
import { type Deployment, isPodReady, labelOf, type Pod, podLabelsOf } from '../model/workloads.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const WORKLOAD_RESOURCES: readonly Resource[] = [DEPLOYMENTS, REPLICA_SETS, PODS];
/** What every snapshot is made from, besides the providers' kinds. */
export const CORE_RESOURCES: readonly Resource[] = [SPLITS, SERVICES, ...WORKLOAD_RESOURCES];

/** A finished pod serves nothing. */
export const RUNNING_PODS = 'status.phase!=Succeeded,status.phase!=Failed';

export function isWorkload(object: KubeObject): boolean {
  return WORKLOAD_RESOURCES.some((resource) => isKind(object, resource));
}

/** Without `resourceVersion`: we never write a workload, and two trimmed copies that read the same are the same. */
function bareMetadata(object: KubeObject, labels: Labels | undefined): ObjectMeta {
  const { name, namespace, uid, creationTimestamp, deletionTimestamp } = object.metadata;
  const controller = controllerOf(object);
  const ownerReferences = controller && [controller];
  return { name, namespace, uid, creationTimestamp, deletionTimestamp, labels, ownerReferences };
}

function trimWorkload(workload: Deployment, versionLabel: string): Deployment | undefined {
  const { apiVersion, kind, metadata, spec, status } = workload;
  const podLabels = podLabelsOf(workload);
  const isReplicaSet = kind === REPLICA_SETS.kind;
  const hasVersionedPods = labelOf(podLabels, versionLabel) !== undefined;
  if (isReplicaSet && (!hasVersionedPods || spec?.replicas === 0)) return undefined;
  const version = isReplicaSet ? undefined : labelOf(metadata.labels, versionLabel);
  const failure = status?.conditions?.find(({ type }) => type === 'ReplicaFailure');
  return {
    apiVersion,
    kind,
    metadata: bareMetadata(workload, version === undefined ? undefined : { [versionLabel]: version }),
    spec: {
      replicas: spec?.replicas,
      strategy: hasVersionedPods ? spec?.strategy : undefined,
      template: { metadata: { labels: podLabels } },
    },
    status: isReplicaSet ? { readyReplicas: status?.readyReplicas } : failure && { conditions: [failure] },
  };
}

/** A versioned ReplicaSet speaks for its pods. */
function trimPod(pod: Pod, versionLabel: string): Pod | undefined {
  const { apiVersion, kind, metadata, status } = pod;
  const isAccountedFor =
    labelOf(metadata.labels, versionLabel) !== undefined && controllerOf(pod)?.kind === REPLICA_SETS.kind;
  if (isAccountedFor || metadata.deletionTimestamp || ['Succeeded', 'Failed'].includes(status?.phase ?? ''))
    return undefined;
  const ready = isPodReady(pod) ? { conditions: [{ type: 'Ready', status: 'True' }] } : undefined;
  return { apiVersion, kind, metadata: bareMetadata(pod, metadata.labels), status: ready };
}

/** Undefined for an object that can play no part. What is left of the others is safe to diff for a merge patch. */
export function trim(object: KubeObject, versionLabel: string): KubeObject | undefined {
  if (isKind(object, PODS)) return trimPod(object as Pod, versionLabel);
  if (isWorkload(object)) return trimWorkload(object as Deployment, versionLabel);
  const { managedFields, annotations, ...metadata } = object.metadata;
  if (isKind(object, SERVICES)) {
    const { [LAST_APPLIED]: _copy, ...others } = annotations ?? {};
    const kept = Object.keys(others).length > 0 ? others : undefined;
    return { ...object, metadata: { ...metadata, annotations: kept }, status: undefined };
  }
  const appliers = managedFields
    ?.filter(({ operation }) => operation === 'Apply')
    .map(({ manager, operation }) => ({ manager, operation }));
  return { ...object, metadata: { ...metadata, annotations, managedFields: appliers?.length ? appliers : undefined } };
}
