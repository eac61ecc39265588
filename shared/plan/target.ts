/** From the wanted weights, rules and mirror to what the routes should say, given which versions can serve. */
import { inMatchOrder, ruleFault } from '../model/rules.ts';
import { settleTimeMs } from '../model/settings.ts';
import type { Decisions, Finding, Split } from '../model/split.ts';
import { stampsOf } from '../model/stamps.ts';
import type { Weights } from '../model/weights.ts';
import { selects } from '../model/workloads.ts';
import { type Effective, effectiveOf, isReady } from './effective.ts';
import { throughBridges } from './handover.ts';
import { isOurs } from './ownership.ts';
import { followPods } from './relabel.ts';
import { copyOf } from './restore.ts';
import { currentWeights, type Situation } from './situation.ts';
import type { Course, Target } from './timing.ts';
import { type Version, whyUnready } from './versions.ts';

export interface Aim {
  target: Target;
  effective: Effective;
  /** About the rules and the mirror. */
  findings: Finding[];
}

/** Rules and a mirror take part only while they are sound and their version can serve. */
function featuresOf(
  { snapshot }: Situation,
  { spec }: Split,
  versions: Version[],
): [Omit<Course, 'weights'>, Finding[]] {
  const findings: Finding[] = [];
  const canServe = (what: string, name: string): boolean => {
    if (isReady(name, versions)) return true;
    const message = `${what} is left out while version ${name} ${whyUnready(snapshot, versions, name)}.`;
    findings.push({ severity: 'Degraded', reason: 'TargetUnready', message });
    return false;
  };
  const rules = inMatchOrder(spec.rules ?? []).filter((rule) => {
    const fault = ruleFault(rule);
    if (fault)
      findings.push({
        severity: 'Degraded',
        reason: 'InvalidRule',
        message: `Rule ${rule.name} is left out: ${fault}.`,
      });
    return !fault && canServe(`Rule ${rule.name}`, rule.version);
  });
  const mirror = spec.mirror && canServe('The mirror', spec.mirror.version) ? spec.mirror : undefined;
  return [{ rules: rules.length > 0 ? rules : undefined, mirror, sticky: spec.sticky }, findings];
}

/** A backend stays widened for a while after its handover, and answers as long as it selects pods that stay. */
function isStillBridged({ scene, versions }: Situation, version: string): boolean {
  const staying = versions
    .filter(({ deployments }) => deployments.length > 0)
    .flatMap(({ podSets }) => podSets.filter(({ ready }) => ready > 0));
  return scene.objects
    .filter((object) => isOurs(object, scene))
    .flatMap(stampsOf)
    .some((stamp) => stamp.version === version && staying.some(({ labels }) => selects(stamp.bridge, labels)));
}

export function aimOf(situation: Situation, split: Split, weights: Weights, decisions: Decisions): Aim {
  const { snapshot, scene, readySince } = situation;
  const { spec, status, metadata } = split;
  const { handovers = [] } = decisions;
  const reached = throughBridges(situation.versions, handovers);
  const given = {
    wanted: followPods(weights, handovers, situation.versions),
    spec,
    current: currentWeights(situation, split),
    previous: status?.versions ?? [],
    whyUnready: (name: string) => whyUnready(snapshot, reached, name),
  };
  const copy = {
    split: copyOf(split, decisions, scene),
    source: { uid: metadata.uid, generation: metadata.generation },
  };
  const courseWithout = (absent: string[]): { course: Course; effective: Effective; findings: Finding[] } => {
    const unready = (versions: Version[]): Version[] =>
      versions.map((one) => (absent.includes(one.name) ? { ...one, ready: 0 } : one));
    const effective = effectiveOf({ ...given, versions: unready(reached) });
    const [features, findings] = featuresOf(situation, split, unready(situation.versions));
    return { course: { weights: effective.weights, ...features, ...copy }, effective, findings };
  };
  const { course, effective, findings } = courseWithout([]);
  const hasOnlyOldPods = ({ deployments, podSets }: Version): boolean =>
    deployments.length === 0 && podSets.some(({ owner }) => owner);
  const target: Target = {
    course,
    isAdopted: status?.adopted === true,
    without: (absent) => courseWithout(absent).course,
    spreadAt(version) {
      const since = readySince.get(version);
      return since === undefined ? 0 : Date.parse(since) + settleTimeMs(scene.settings);
    },
    isFailing: (version) =>
      !reached.some((one) => one.name === version && one.ready > 0 && !hasOnlyOldPods(one)) &&
      !isStillBridged(situation, version),
  };
  return { target, effective, findings };
}
