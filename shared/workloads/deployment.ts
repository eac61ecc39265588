/** Deployments, whose ReplicaSets count their ready pods by template. */

import { controllerOf, isKind, isTerminating, type KubeObject, type Labels } from '../kube/objects.ts';
import { DEPLOYMENTS, REPLICA_SETS } from '../kube/resources.ts';
import { type LabelSelector, labelOf } from '../model/selectors.ts';
import { type PodGroup, type RolloutLimits, trimmedMetadata, type Workload, type WorkloadKind } from './workload.ts';

interface Spec {
  replicas?: number;
  selector?: LabelSelector;
  template?: { metadata?: { labels?: Labels } };
  strategy?: { rollingUpdate?: { maxSurge?: number | string; maxUnavailable?: number | string } };
}

interface Status {
  replicas?: number;
  readyReplicas?: number;
  conditions?: { type: string; status: string; reason?: string; message?: string }[];
}

export type Deployment = KubeObject<Spec, Status>;
export type ReplicaSet = KubeObject<Spec, Status>;

export function podLabelsOf({ spec }: Deployment | ReplicaSet): Labels {
  return spec?.template?.metadata?.labels ?? {};
}

function replicasOf({ spec }: Deployment | ReplicaSet): number {
  return spec?.replicas ?? 1;
}

function replicaFailureOf({ status }: Deployment): NonNullable<Status['conditions']>[number] | undefined {
  return status?.conditions?.find(({ type }) => type === 'ReplicaFailure');
}

/** With Kubernetes' defaults and rounding. */
function rolloutLimitsOf(deployment: Deployment): RolloutLimits {
  const { maxSurge = '25%', maxUnavailable = '25%' } = deployment.spec?.strategy?.rollingUpdate ?? {};
  const pods = (limit: number | string): number =>
    typeof limit === 'number' ? limit : (Number.parseInt(limit, 10) * replicasOf(deployment)) / 100;
  const surge = Math.ceil(pods(maxSurge));
  // A rollout that could neither add a pod nor stop one is allowed to stop one.
  return { surge, unavailable: Math.max(Math.floor(pods(maxUnavailable)), surge === 0 ? 1 : 0) };
}

function workloadOf(deployment: Deployment): Workload {
  const { name, uid, labels = {} } = deployment.metadata;
  const failure = replicaFailureOf(deployment);
  const podFailure = failure?.status === 'True' ? String(failure.message) : undefined;
  return {
    kind: DEPLOYMENTS.kind,
    name,
    uid,
    labels,
    podLabels: podLabelsOf(deployment),
    replicas: replicasOf(deployment),
    podFailure,
    ...rolloutLimitsOf(deployment),
  };
}

/** Pods that are about to be stopped count for nothing, so that traffic leaves before they do. */
function podGroupOf(replicaSet: ReplicaSet, workloads: Workload[]): PodGroup[] {
  const controller = controllerOf(replicaSet);
  const owner = controller && workloads.find(({ uid }) => uid === controller.uid);
  const replicas = replicasOf(replicaSet);
  const isOrphaned = controller?.kind === DEPLOYMENTS.kind && !owner;
  if (isTerminating(replicaSet) || isOrphaned || owner?.replicas === 0 || replicas === 0) return [];
  return [
    {
      owner,
      labels: podLabelsOf(replicaSet),
      replicas,
      ready: Math.min(replicaSet.status?.readyReplicas ?? 0, replicas),
    },
  ];
}

function trim(object: Deployment | ReplicaSet, versionLabel: string): KubeObject | undefined {
  const { apiVersion, kind, metadata, spec = {}, status = {} } = object;
  const template = { metadata: { labels: podLabelsOf(object) } };
  const hasVersion = labelOf(podLabelsOf(object), versionLabel) !== undefined;
  const kept = {
    apiVersion,
    kind,
    spec: { replicas: spec.replicas, strategy: hasVersion ? spec.strategy : undefined, template },
  };
  if (kind === REPLICA_SETS.kind) {
    if (!hasVersion || spec.replicas === 0) return undefined;
    return { ...kept, metadata: trimmedMetadata(object, undefined), status: { readyReplicas: status.readyReplicas } };
  }
  const version = labelOf(metadata.labels, versionLabel);
  const failure = replicaFailureOf(object);
  const labels = version === undefined ? undefined : { [versionLabel]: version };
  return { ...kept, metadata: trimmedMetadata(object, labels), status: failure && { conditions: [failure] } };
}

/** Oldest first, without those that are being deleted. */
export function liveDeployments({ workloads }: { workloads: KubeObject[] }): Deployment[] {
  return workloads.filter((object): object is Deployment => isKind(object, DEPLOYMENTS) && !isTerminating(object));
}

export const deployments: WorkloadKind = {
  resources: [DEPLOYMENTS, REPLICA_SETS],
  podLabelsOf,
  trim,
  read(objects) {
    const workloads = liveDeployments({ workloads: objects }).map(workloadOf);
    const replicaSets = objects.filter((object): object is ReplicaSet => isKind(object, REPLICA_SETS));
    return { workloads, podGroups: replicaSets.flatMap((replicaSet) => podGroupOf(replicaSet, workloads)) };
  },
  counts: (pod) => controllerOf(pod)?.kind === REPLICA_SETS.kind,
  // A Deployment names its ReplicaSets after itself and the template's hash.
  owns: ({ kind, name }, pod) =>
    kind === DEPLOYMENTS.kind &&
    controllerOf(pod)?.kind === REPLICA_SETS.kind &&
    controllerOf(pod)?.name === `${name}-${pod.metadata.labels?.['pod-template-hash']}`,
};
