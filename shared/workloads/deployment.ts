/** Deployments, whose ReplicaSets count their ready pods by template. */

import type { V1DeploymentCondition, V1DeploymentSpec, V1DeploymentStatus } from '@kubernetes/client-node';
import { controllerOf, isKind, isTerminating, type KubeObject, type Labels, type Raw } from '../kube/objects.ts';
import { DEPLOYMENTS, REPLICA_SETS } from '../kube/resources.ts';
import { labelOf } from '../model/selectors.ts';
import { type PodGroup, type RolloutLimits, trimmedMetadata, type Workload, type WorkloadKind } from './workload.ts';

/** The cache keeps only some fields, and a ReplicaSet has those under the same names. */
export type Deployment = KubeObject<Partial<Raw<V1DeploymentSpec>>, Raw<V1DeploymentStatus>>;
export type ReplicaSet = Deployment;

export function podLabelsOf({ spec }: Deployment): Labels {
  return spec?.template?.metadata?.labels ?? {};
}

function replicasOf({ spec }: Deployment): number {
  return spec?.replicas ?? 1;
}

function replicaFailureOf({ status }: Deployment): Raw<V1DeploymentCondition> | undefined {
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
  const pods = { podLabels: podLabelsOf(deployment), replicas: replicasOf(deployment), podFailure };
  return { kind: DEPLOYMENTS.kind, name, uid, labels, ...pods, ...rolloutLimitsOf(deployment) };
}

/** Pods that are about to be stopped count for nothing, so that traffic leaves before they do. */
function podGroupOf(replicaSet: ReplicaSet, workloads: Workload[]): PodGroup[] {
  const controller = controllerOf(replicaSet);
  const owner = controller && workloads.find(({ uid }) => uid === controller.uid);
  const replicas = replicasOf(replicaSet);
  const isOrphaned = controller?.kind === DEPLOYMENTS.kind && !owner;
  if (isTerminating(replicaSet) || isOrphaned || owner?.replicas === 0 || replicas === 0) return [];
  const ready = Math.min(replicaSet.status?.readyReplicas ?? 0, replicas);
  return [{ owner, labels: podLabelsOf(replicaSet), replicas, ready }];
}

function trim(object: Deployment, versionLabel: string): KubeObject | undefined {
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
