/** A Deployment relabelled in place is an ordinary rolling update: its share stays with its pods. */
import type { Finding, Handover, VersionStatus } from '../model/split.ts';
import { combined, everythingTo, FULL, scaledTo, totalOf, type Weights, weightOf } from '../model/weights.ts';
import { type Deployment, paceOf } from '../model/workloads.ts';
import type { PodSet, Version } from './versions.ts';

export interface Relabel {
  deployment: string;
  from: string;
  to: string;
}

/**
 * Versions with weight that no template names any more, and whose Deployment lives on under another label. Only until
 * the status shows that: weight that is given to the old label afterwards is meant for the old pods.
 */
export function relabelsOf(weights: Weights, versions: Version[], previous: VersionStatus[]): Relabel[] {
  const uidsOf = (version: string): unknown[] =>
    previous.find(({ name }) => name === version)?.deployments?.map(({ uid }) => uid) ?? [];
  return weights.flatMap(({ version: from, weight }) => {
    const present = versions.find(({ name }) => name === from);
    if (weight === 0 || present?.deployments.length) return [];
    const isRelabelled = ({ metadata: { uid } }: Deployment, to: string): boolean => {
      const hasOldPods = present?.podSets.some(({ owner }) => owner?.metadata.uid === uid) ?? false;
      return uid !== undefined && (uidsOf(from).includes(uid) || (hasOldPods && !uidsOf(to).includes(uid)));
    };
    return versions
      .flatMap(({ name: to, deployments }) =>
        deployments
          .filter((one) => isRelabelled(one, to))
          .map(({ metadata }) => ({ deployment: metadata.name, from, to })),
      )
      .slice(0, 1);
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

export interface Rollout {
  deployment: Deployment;
  target: string;
  podSets: PodSet[];
  /** The Deployment's ready pods, by their label. */
  ready: Weights;
}

export function rolloutOf(name: string, versions: Version[]): Rollout | undefined {
  const isIt = (deployment?: Deployment): boolean => deployment?.metadata.name === name;
  const target = versions.find(({ deployments }) => deployments.some(isIt));
  const deployment = target?.deployments.find(isIt);
  if (!target || !deployment) return undefined;
  const podSets = versions.flatMap((version) => version.podSets).filter(({ owner }) => isIt(owner));
  const ready = combined(podSets.map(({ version, ready: weight }) => ({ version, weight })));
  return { deployment, target: target.name, podSets, ready };
}

export function hasOldPods({ podSets, target }: Rollout): boolean {
  return podSets.some(({ version }) => version !== target);
}

/**
 * The last old pods are stopped the instant their replacements are ready, and a route that still named them would fail.
 * So they are let go one step early, which leaves as long as a pod takes to start. The step is foreseen from the new
 * pods alone: waiting to see the old ReplicaSet shrink would spend that time on weights that are about to be replaced.
 * The new pods must be at least as many as the old ones that stay, so that their load no more than doubles.
 */
export function areOldPodsDone({ deployment, target, ready }: Rollout): boolean {
  const pace = paceOf(deployment);
  const newPods = weightOf(ready, target);
  const oldPods = totalOf(ready) - newPods;
  const staying = Math.min(oldPods, pace.replicas - pace.unavailable - newPods);
  return oldPods === 0 || (newPods > 0 && staying <= Math.min(pace.surge + pace.unavailable, newPods));
}

/** Gives each handover's share to its bridge, or else spreads it over its Deployment's ready pods, by their label. */
export function followPods(wanted: Weights, handovers: Handover[], versions: Version[]): Weights {
  return handovers.reduce((weights, { deployment, weight, bridge }) => {
    const rollout = rolloutOf(deployment, versions);
    if (!rollout || (!bridge && areOldPodsDone(rollout))) return weights;
    const { target, ready } = rollout;
    const share = Math.min(weightOf(weights, target), Math.ceil((weight * totalOf(weights)) / FULL));
    const takers = bridge ? everythingTo(bridge.version, share) : scaledTo(ready, share);
    return combined([...weights, { version: target, weight: -share }, ...takers]);
  }, wanted);
}

/** Weight on a label that only a rollout's old pods have lasts no longer than they do. */
export function oldPodFindings(weights: Weights, versions: Version[], namespace: string): Finding[] {
  return versions.flatMap(({ name, deployments, podSets }): Finding[] => {
    const owner = podSets.find((set) => set.owner)?.owner?.metadata.name;
    if (owner === undefined || deployments.length > 0 || weightOf(weights, name) === 0) return [];
    const message = `Version ${name} has only the old pods of Deployment ${owner}, whose rollout is replacing them. To keep them, run "kubectl rollout undo deployment/${owner} -n ${namespace}".`;
    return [{ severity: 'Warning', reason: 'OldPodsOnly', message }];
  });
}
