/**
 * Carries a Deployment's share across a relabel. Its old pods may all be gone before any proxy has heard of the new
 * label, so the old label's backend is first widened into a bridge, which selects old and new pods alike:
 *
 *   before      v1 selects {serviceVersion: v1}    the route says v1=100
 *   bridged     v1 selects {track: web}            the route says v1=100, and reaches every ready pod
 *   afterwards  v3 selects {serviceVersion: v3}    the route follows the ready pods by their label, up to v3=100
 */
import { controllerOf, identityOf, type Labels } from '../kube/objects.ts';
import { uniqueBy } from '../model/json.ts';
import type { Handover } from '../model/split.ts';
import { stampsOf } from '../model/stamps.ts';
import { FULL, scaledTo, totalOf, type Weights, weightOf } from '../model/weights.ts';
import { labelOf, labelsOfPods, paceOf, podLabelsOf, selects } from '../model/workloads.ts';
import { areOldPodsDone, hasOldPods, type Relabel, type Rollout, rolloutOf } from './relabel.ts';
import type { Situation } from './situation.ts';
import type { Version } from './versions.ts';

type Bridge = NonNullable<Handover['bridge']>;

/** What all the Deployment's pods have in common. Undefined if that would select another workload too. */
function sharedLabels({ snapshot }: Situation, { deployment, podSets }: Rollout, earlier?: Labels): Labels | undefined {
  const all = [...podSets.map(({ labels }) => labels), ...(earlier ? [earlier] : [])];
  const pairs = Object.entries(podLabelsOf(deployment)).filter(([key, value]) =>
    all.every((labels) => labelOf(labels, key) === value),
  );
  const shared = Object.fromEntries(pairs);
  const { uid } = deployment.metadata;
  const others = [...snapshot.deployments, ...snapshot.replicaSets, ...snapshot.pods].filter(
    (workload) => workload.metadata.uid !== uid && controllerOf(workload)?.uid !== uid,
  );
  return others.some((other) => selects(shared, labelsOfPods(other))) ? undefined : shared;
}

/** No other workload has the label, so its backend may be widened. */
function isOnlyOf({ deployment }: Rollout, version: Version | undefined): boolean {
  return [...(version?.deployments ?? []), ...(version?.podSets.map(({ owner }) => owner) ?? [])].every(
    (one) => one === deployment,
  );
}

/** A backend of the user's is never written, and one of ours may have been refused. */
function isWritable({ scene, surveys, snapshot }: Situation, version: string): boolean {
  const isUsers = surveys.some(
    ({ addressing, sightings, generated }) =>
      (generated.length > 0 || sightings.some(({ role }) => role === 'adopted')) &&
      addressing.aliases?.some((alias) => alias.version === version && !alias.gone),
  );
  const isRefused = scene.objects
    .filter((object) => snapshot.failures?.some((failure) => failure.object === identityOf(object)))
    .some((object) => stampsOf(object).some((stamp) => stamp.version === version));
  return !isUsers && !isRefused;
}

/** When a bridge has done its job: `waitMs` after the new label's first ready pod. Undefined while it has none. */
function bridgeEnd({ versions, readySince }: Situation, { target }: Rollout, waitMs: number): number | undefined {
  if (!versions.some(({ name, ready }) => name === target && ready > 0)) return undefined;
  const since = readySince.get(target);
  return since === undefined ? 0 : Date.parse(since) + waitMs;
}

function keptBridge(situation: Situation, rollout: Rollout, version: string, earlier?: Labels): Bridge | undefined {
  const isPossible =
    (earlier !== undefined || hasOldPods(rollout)) &&
    isOnlyOf(
      rollout,
      situation.versions.find(({ name }) => name === version),
    ) &&
    isWritable(situation, version);
  const labels = isPossible ? sharedLabels(situation, rollout, earlier) : undefined;
  return labels && { version, labels };
}

export interface HandoverInput {
  earlier: Handover[];
  /** The relabels just noticed, each with the weights that name its old label. */
  begun: { relabel: Relabel; weights: Weights }[];
  /** The wanted weights, once the new labels have inherited. */
  weights: Weights;
  /** What the routes say. */
  current: Weights;
  waitMs: number;
}

/** The handovers that are under way, and when time alone will end a bridge. */
export function handoversOf(situation: Situation, input: HandoverInput): { handovers: Handover[]; ends: number[] } {
  const { earlier, begun, weights, current, waitMs } = input;
  const started = begun.map(({ relabel: { deployment, from }, weights: before }) => ({
    deployment,
    weight: weightOf(scaledTo(before, FULL), from),
    bridge: earlier.find((one) => one.deployment === deployment)?.bridge,
    from: weightOf(current, from) > 0 ? from : undefined,
  }));
  const ends: number[] = [];
  const all = uniqueBy<Handover & { from?: string }>([...started, ...earlier], ({ deployment }) => deployment);
  const handovers = all.flatMap(({ deployment, weight, bridge: before, from }): Handover[] => {
    const rollout = rolloutOf(deployment, situation.versions);
    if (!rollout) return [];
    const oldLabels = [...rollout.ready, ...(before ? [before] : [])].filter(
      ({ version }) => version !== rollout.target,
    );
    // Someone has since given an old label weight of its own, and that must reach its own pods alone.
    const isOverruled = oldLabels.some(
      ({ version }) =>
        weightOf(weights, version) > 0 &&
        isOnlyOf(
          rollout,
          situation.versions.find(({ name }) => name === version),
        ),
    );
    if (isOverruled) return [];
    const carrier = before?.version ?? from;
    // After an undo the bridge is the new label's own backend, whose endpoints have spread already.
    const end = bridgeEnd(situation, rollout, carrier === rollout.target ? 0 : waitMs);
    const isNeeded =
      carrier !== undefined && weightOf(weights, rollout.target) > 0 && (end ?? Infinity) > situation.now;
    const bridge = isNeeded ? keptBridge(situation, rollout, carrier, before?.labels) : undefined;
    if (bridge && end !== undefined) ends.push(end);
    return bridge || hasOldPods(rollout) ? [{ deployment, weight, bridge }] : [];
  });
  return { handovers, ends };
}

/**
 * The labels that each widened backend selects, by its version. Besides the bridges that carry a share, an old label is
 * widened when its last pods are next to go, for a proxy that has not caught up with the route.
 */
export function bridgesOf(situation: Situation, handovers: Handover[]): Map<string, Labels> {
  const bridges = handovers.flatMap(({ deployment, bridge }): Bridge[] => {
    const rollout = rolloutOf(deployment, situation.versions);
    if (bridge || !rollout) return bridge ? [bridge] : [];
    const { replicas, surge, unavailable } = paceOf(rollout.deployment);
    const isLastStep = replicas - unavailable <= surge + unavailable || areOldPodsDone(rollout);
    const labels = isLastStep ? sharedLabels(situation, rollout) : undefined;
    const old = situation.versions.filter((version) => version.name !== rollout.target && isOnlyOf(rollout, version));
    return labels ? old.map(({ name }) => ({ version: name, labels })) : [];
  });
  return new Map(bridges.map(({ version, labels }) => [version, labels]));
}

/** The versions as routes reach them: through a bridge, a label has all of its Deployment's ready pods. */
export function throughBridges(versions: Version[], handovers: Handover[]): Version[] {
  return handovers.reduce((reached, { deployment, bridge }) => {
    const rollout = bridge && rolloutOf(deployment, versions);
    if (!rollout) return reached;
    const { podSets, ready } = rollout;
    const bridged = {
      name: bridge.version,
      deployments: [rollout.deployment],
      podSets,
      podLabels: [],
      ready: totalOf(ready),
      replicas: paceOf(rollout.deployment).replicas,
    };
    return [...reached.filter(({ name }) => name !== bridge.version), bridged];
  }, versions);
}
