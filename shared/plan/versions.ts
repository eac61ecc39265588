/** Which versions a Service has, how ready they are, and which of its pods belong to none. */
import { controllerOf, isTerminating, type KubeObject, type Labels } from '../kube/objects.ts';
import { compareText, sum } from '../model/weights.ts';
import { type Deployment, labelOf, type Pod, podLabelsOf, type ReplicaSet } from '../model/workloads.ts';
import type { Snapshot } from './snapshot.ts';

/** The pods of one ReplicaSet. */
export interface PodSet {
  version: string;
  ready: number;
  replicas: number;
  owner?: Deployment;
  labels: Labels;
}

export interface Version {
  name: string;
  ready: number;
  replicas: number;
  /** Those whose template names it. None while only the pods of an earlier template are left. */
  deployments: Deployment[];
  podSets: PodSet[];
  podLabels: Labels[];
}

/** A workload that the Service selects and that no version accounts for. */
export interface Stray {
  /** `Kind/name`. */
  workload: string;
  /** Its Deployment has the label: `rolling` if the template has it too, so that these pods are on their way out. */
  optedIn?: 'rolling' | 'unpatched';
}

/** Ties go by name. An object that is not stored yet is the newest. */
export function byAge(a: KubeObject, b: KubeObject): number {
  const created = ({ metadata }: KubeObject): string => metadata.creationTimestamp ?? '9';
  return compareText(created(a), created(b)) || compareText(a.metadata.name, b.metadata.name);
}

export function liveDeployments({ deployments }: Snapshot): Deployment[] {
  return deployments.filter((deployment) => !isTerminating(deployment)).toSorted(byAge);
}

export function isOptedIn(deployment: Deployment, versionLabel: string): boolean {
  return labelOf(deployment.metadata.labels, versionLabel) !== undefined;
}

/** The template's label is the truth. A Deployment labelled while admission was down has only its own. */
export function versionOfDeployment(deployment: Deployment, versionLabel: string): string | undefined {
  return labelOf(podLabelsOf(deployment), versionLabel) ?? labelOf(deployment.metadata.labels, versionLabel);
}

/** Pods that are about to be stopped count for nothing, so that traffic leaves before they do. */
function podSetOf(replicaSet: ReplicaSet, deployments: Deployment[], versionLabel: string): PodSet | undefined {
  const version = labelOf(podLabelsOf(replicaSet), versionLabel);
  const controller = controllerOf(replicaSet);
  const owner = deployments.find(({ metadata }) => controller !== undefined && metadata.uid === controller.uid);
  const replicas = replicaSet.spec?.replicas ?? 1;
  const isDoomed =
    isTerminating(replicaSet) || (controller?.kind === 'Deployment' && !owner) || owner?.spec?.replicas === 0;
  if (version === undefined || isDoomed || replicas === 0) return undefined;
  return {
    version,
    owner,
    labels: podLabelsOf(replicaSet),
    replicas,
    ready: Math.min(replicaSet.status?.readyReplicas ?? 0, replicas),
  };
}

/** Oldest first. */
export function versionsOf(snapshot: Snapshot): Version[] {
  const { versionLabel } = snapshot.settings;
  const deployments = liveDeployments(snapshot);
  const replicaSets = snapshot.replicaSets.toSorted(byAge);
  const podSets = replicaSets.flatMap((replicaSet) => podSetOf(replicaSet, deployments, versionLabel) ?? []);
  const names = [
    ...deployments.flatMap((deployment) => versionOfDeployment(deployment, versionLabel) ?? []),
    ...podSets.map(({ version }) => version),
  ];
  return [...new Set(names)].map((name) => {
    const own = deployments.filter((deployment) => versionOfDeployment(deployment, versionLabel) === name);
    const sets = podSets.filter(({ version }) => version === name);
    const leftOver = sets.filter(({ owner }) => !owner || !own.includes(owner));
    return {
      name,
      deployments: own,
      podSets: sets,
      ready: sum(sets.map(({ ready }) => ready)),
      replicas: sum([...own.map(({ spec }) => spec?.replicas ?? 1), ...leftOver.map(({ replicas }) => replicas)]),
      podLabels: [...own, ...replicaSets].map(podLabelsOf).filter((labels) => labelOf(labels, versionLabel) === name),
    };
  });
}

/** Why a version has no ready pod, in Kubernetes' own words where it has any. */
export function unreadinessOf(version: Version | undefined): string {
  if (!version) return 'has no Deployment';
  if (version.replicas === 0) return 'is scaled to 0';
  const failure = version.deployments
    .flatMap(({ status }) => status?.conditions ?? [])
    .find(({ type, status }) => type === 'ReplicaFailure' && status === 'True');
  return failure ? `cannot create pods (${failure.message})` : 'has no ready pod';
}

/** The Deployments that the status names for a version, that still exist, and that belong to no version any more. */
export function formerDeployments(snapshot: Snapshot, version: string): Deployment[] {
  const { split, unselected = [], settings } = snapshot;
  const known = split?.status?.versions?.find(({ name }) => name === version)?.deployments ?? [];
  const unlabelled = snapshot.deployments.filter(
    (one) => versionOfDeployment(one, settings.versionLabel) === undefined,
  );
  return [...unselected, ...unlabelled].filter(
    (one) => !isTerminating(one) && known.some(({ name }) => name === one.metadata.name),
  );
}

/** Completes "Version NAME ...". */
export function whyUnready(snapshot: Snapshot, versions: Version[], name: string): string {
  const version = versions.find((candidate) => candidate.name === name);
  const [former] = version ? [] : formerDeployments(snapshot, name);
  if (!former) return unreadinessOf(version);
  return snapshot.unselected?.includes(former)
    ? `is out of reach, because the selector of Service ${snapshot.name} does not match the pods of Deployment ${former.metadata.name}`
    : `is gone, because Deployment ${former.metadata.name} has lost the label ${snapshot.settings.versionLabel}`;
}

function strayOf(pod: Pod, deployments: Deployment[], versionLabel: string): Stray {
  const controller = controllerOf(pod);
  if (!controller) return { workload: `Pod/${pod.metadata.name}` };
  // A Deployment names its ReplicaSets after itself and the template's hash.
  const owner = deployments.find(
    ({ metadata }) =>
      controller.kind === 'ReplicaSet' &&
      controller.name === `${metadata.name}-${pod.metadata.labels?.['pod-template-hash']}`,
  );
  return owner ? strayDeployment(owner, versionLabel) : { workload: `${controller.kind}/${controller.name}` };
}

function strayDeployment(deployment: Deployment, versionLabel: string): Stray {
  const workload = `Deployment/${deployment.metadata.name}`;
  if (labelOf(podLabelsOf(deployment), versionLabel) !== undefined) return { workload, optedIn: 'rolling' };
  return isOptedIn(deployment, versionLabel) ? { workload, optedIn: 'unpatched' } : { workload };
}

/** A Deployment counts before its pods exist: it may have been applied in the same breath as a labelled one. */
export function straysOf(snapshot: Snapshot, versions: Version[]): Stray[] {
  const { versionLabel } = snapshot.settings;
  const deployments = liveDeployments(snapshot);
  const strays = [
    ...deployments
      .filter((one) => one.spec?.replicas !== 0 && labelOf(podLabelsOf(one), versionLabel) === undefined)
      .map((deployment) => strayDeployment(deployment, versionLabel)),
    ...snapshot.pods
      .filter((pod) => !isTerminating(pod))
      .filter(({ metadata }) => !versions.some(({ name }) => name === labelOf(metadata.labels, versionLabel)))
      .map((pod) => strayOf(pod, deployments, versionLabel)),
  ];
  return [...new Map(strays.map((stray) => [stray.workload, stray])).values()].sort((a, b) =>
    compareText(a.workload, b.workload),
  );
}
