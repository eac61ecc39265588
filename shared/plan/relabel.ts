/** A Deployment relabelled in place is an ordinary rolling update: its share stays with its pods. */
import { controllerOf, type Labels } from '../kube/objects.ts';
import type { Handover, VersionStatus } from '../model/split.ts';
import { combined, FULL, scaledTo, totalOf, type Weights, weightOf } from '../model/weights.ts';
import { type Deployment, labelOf, labelsOfPods, paceOf, podLabelsOf, selects } from '../model/workloads.ts';
import type { Snapshot } from './snapshot.ts';
import type { Version } from './versions.ts';

export interface Relabel {
  deployment: string;
  from: string;
  to: string;
}

/** Versions with weight that no template names any more, and whose Deployment lives on under another label. */
export function relabelsOf(weights: Weights, versions: Version[], previous: VersionStatus[]): Relabel[] {
  return weights.flatMap(({ version: from, weight }) => {
    const present = versions.find(({ name }) => name === from);
    if (weight === 0 || present?.deployments.length) return [];
    const formerUids = [
      ...(present?.podSets.map(({ owner }) => owner?.metadata.uid) ?? []),
      ...(previous.find(({ name }) => name === from)?.deployments?.map(({ uid }) => uid) ?? []),
    ];
    const isFormer = ({ metadata }: Deployment): boolean =>
      metadata.uid !== undefined && formerUids.includes(metadata.uid);
    const heir = versions.find(({ deployments }) => deployments.some(isFormer));
    const deployment = heir?.deployments.find(isFormer);
    return heir && deployment ? [{ deployment: deployment.metadata.name, from, to: heir.name }] : [];
  });
}

export function inherit(weights: Weights, relabels: Relabel[]): Weights {
  return combined(
    weights.map(({ version, weight }) => ({
      version: relabels.find(({ from }) => from === version)?.to ?? version,
      weight,
    })),
  );
}

interface Rollout {
  deployment: Deployment;
  target: string;
  /** The Deployment's ready pods, by their label. */
  ready: Weights;
}

function rolloutOf(name: string, versions: Version[]): Rollout | undefined {
  const isIt = (deployment?: Deployment): boolean => deployment?.metadata.name === name;
  const target = versions.find(({ deployments }) => deployments.some(isIt));
  const deployment = target?.deployments.find(isIt);
  const sets = versions.flatMap(({ podSets }) => podSets).filter(({ owner }) => isIt(owner));
  if (!target || !deployment || sets.every(({ version }) => version === target.name)) return undefined;
  return {
    deployment,
    target: target.name,
    ready: combined(sets.map(({ version, ready }) => ({ version, weight: ready }))),
  };
}

/** The handovers still under way, with those that `relabels` begin. `weights` are those before the relabels. */
export function handoversOf(
  earlier: Handover[],
  relabels: Relabel[],
  weights: Weights,
  versions: Version[],
): Handover[] {
  const fine = scaledTo(weights, FULL);
  const begun = relabels.map(({ deployment, from }) => ({ deployment, weight: weightOf(fine, from) }));
  const continuing = earlier.filter(({ deployment }) => !begun.some((other) => other.deployment === deployment));
  return [...continuing, ...begun].filter(({ deployment }) => rolloutOf(deployment, versions));
}

/**
 * The last old pods are stopped the instant their replacements are ready, and a route that still named them would fail.
 * So they are let go one step early, which leaves as long as a pod takes to start. The step is foreseen from the new
 * pods alone: waiting to see the old ReplicaSet shrink would spend that time on weights that are about to be replaced.
 * The new pods must be at least as many as the old ones that stay, so that their load no more than doubles.
 */
function areOldPodsDone({ deployment, target, ready }: Rollout): boolean {
  const pace = paceOf(deployment);
  const newPods = weightOf(ready, target);
  const oldPods = totalOf(ready) - newPods;
  const staying = Math.min(oldPods, pace.replicas - pace.unavailable - newPods);
  return oldPods === 0 || (newPods > 0 && staying <= Math.min(pace.surge + pace.unavailable, newPods));
}

/** Spreads each handover's share over its Deployment's ready pods, by their label. */
export function followPods(wanted: Weights, handovers: Handover[], versions: Version[]): Weights {
  return handovers.reduce((weights, handover) => {
    const rollout = rolloutOf(handover.deployment, versions);
    if (!rollout || areOldPodsDone(rollout)) return weights;
    const { target, ready } = rollout;
    const share = Math.min(weightOf(weights, target), Math.ceil((handover.weight * totalOf(weights)) / FULL));
    return combined([...weights, { version: target, weight: -share }, ...scaledTo(ready, share)]);
  }, wanted);
}

/** The labels of every other workload's pods behind the Service. */
function otherPodLabels({ metadata: { uid } }: Deployment, { deployments, replicaSets, pods }: Snapshot): Labels[] {
  return [...deployments, ...replicaSets, ...pods]
    .filter((workload) => workload.metadata.uid !== uid && controllerOf(workload)?.uid !== uid)
    .map(labelsOfPods);
}

/**
 * A rollout that replaces every pod in its first step has no earlier step at which to leave the old label. So that
 * label's backend selects what its pods and their replacements have in common, and is never without a pod. This gives
 * those labels for each such version, unless they would select another workload too.
 */
export function bridgesOf(handovers: Handover[], versions: Version[], snapshot: Snapshot): Map<string, Labels> {
  const bridges = handovers.flatMap((handover) => {
    const { deployment } = rolloutOf(handover.deployment, versions) ?? {};
    if (!deployment) return [];
    const { replicas, surge, unavailable } = paceOf(deployment);
    if (replicas - unavailable > surge + unavailable) return [];
    const others = otherPodLabels(deployment, snapshot);
    return versions
      .filter(
        ({ deployments, podSets }) => deployments.length === 0 && podSets.every(({ owner }) => owner === deployment),
      )
      .map(({ name, podLabels }) => {
        const isShared = ([key, value]: [string, string]): boolean =>
          podLabels.every((old) => labelOf(old, key) === value);
        return [name, Object.fromEntries(Object.entries(podLabelsOf(deployment)).filter(isShared))] as const;
      })
      .filter(([, shared]) => !others.some((labels) => selects(shared, labels)));
  });
  return new Map(bridges);
}
