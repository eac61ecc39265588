/** A Deployment relabelled in place is an ordinary rolling update: its share stays with its pods. */
import type { Handover, VersionStatus } from '../model/split.ts';
import { combined, FULL, scaledTo, sum, totalOf, type Weights, weightOf } from '../model/weights.ts';
import type { Deployment } from '../model/workloads.ts';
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

function rolloutOf(
  name: string,
  versions: Version[],
): { target: string; replicas: number; ready: Weights } | undefined {
  const isIt = (deployment?: Deployment): boolean => deployment?.metadata.name === name;
  const target = versions.find(({ deployments }) => deployments.some(isIt));
  const sets = versions.flatMap(({ podSets }) => podSets).filter(({ owner }) => isIt(owner));
  if (!target || sets.every(({ version }) => version === target.name)) return undefined;
  return {
    target: target.name,
    replicas: target.deployments.find(isIt)?.spec?.replicas ?? 1,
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
 * Spreads each handover's share over its Deployment's ready pods, by their label. The old label is let go one step
 * early: its last pods are stopped the instant their replacements are ready, and a route that still named it would fail.
 */
export function followPods(wanted: Weights, handovers: Handover[], versions: Version[]): Weights {
  return handovers.reduce((weights, handover) => {
    const rollout = rolloutOf(handover.deployment, versions);
    if (!rollout) return weights;
    const { target, replicas, ready } = rollout;
    const oldPods = sum(ready.filter(({ version }) => version !== target).map(({ weight }) => weight));
    const isLastStep = weightOf(ready, target) > 0 && oldPods <= Math.ceil(replicas / 4);
    if (oldPods === 0 || isLastStep) return weights;
    const share = Math.min(weightOf(weights, target), Math.ceil((handover.weight * totalOf(weights)) / FULL));
    return combined([...weights, { version: target, weight: -share }, ...scaledTo(ready, share)]);
  }, wanted);
}
