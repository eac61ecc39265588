/** The plan for a Split whose Service is there, with at least one version. */
import { sameJson } from '../model/json.ts';
import { inMatchOrder, ruleFault } from '../model/rules.ts';
import type { Decisions, Finding, Split, SplitStatus } from '../model/split.ts';
import { LIMITS } from '../model/split.ts';
import type { Weights } from '../model/weights.ts';
import { coverageFindings, routeFindings } from './coverage.ts';
import { type Effective, effectiveOf, isReady } from './effective.ts';
import { firstSight, strayFindings, unreadyFindings } from './gate.ts';
import { failoverNotes, historyOf, wantedIn } from './history.ts';
import { type Needs, needsOf } from './needs.ts';
import { conditionsAhead, type Ramped, ramped } from './ramp.ts';
import { bridgesOf, followPods } from './relabel.ts';
import { currentWeights, rememberedDecisions, type Situation } from './situation.ts';
import { earliest, type Failure, type Plan, statusChange } from './snapshot.ts';
import { trafficText, verdictOf, versionStatuses, versionsAhead } from './status.ts';
import { type Course, type Steering, steer } from './steer.ts';
import { backendsOf } from './survey.ts';
import { unreadinessOf, type Version } from './versions.ts';
import { decisionsOf, wantedOf } from './wanted.ts';

/** Rules and a mirror take part only while they are sound and their version can serve. */
function courseOf(situation: Situation, split: Split, weights: Weights, decisions: Decisions): [Course, Finding[]] {
  const { versions, scene } = situation;
  const { spec, metadata } = split;
  const findings: Finding[] = [];
  const canServe = (what: string, name: string): boolean => {
    if (isReady(name, versions)) return true;
    const why = unreadinessOf(versions.find((version) => version.name === name));
    findings.push({
      severity: 'Degraded',
      reason: 'TargetUnready',
      message: `${what} is left out while version ${name} ${why}.`,
    });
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
  const course = {
    weights,
    rules: rules.length > 0 ? rules : undefined,
    mirror: spec.mirror && canServe('The mirror', spec.mirror.version) ? spec.mirror : undefined,
    sticky: spec.sticky,
    split: { spec, ...decisions },
    source: { uid: metadata.uid, generation: metadata.generation },
    takeOver: scene.takeOver,
  };
  return [course, findings];
}

function versionFindings(versions: Version[], unable: string[]): Finding[] {
  const refused = versions
    .filter((version) => !unable.includes(version.name) && unreadinessOf(version).startsWith('cannot create'))
    .map(
      (version): Finding => ({
        severity: 'Warning',
        reason: 'ReplicaFailure',
        message: `Version ${version.name} ${unreadinessOf(version)}.`,
      }),
    );
  if (versions.length <= LIMITS.versions) return refused;
  const message = `The Service has ${versions.length} versions, and at most ${LIMITS.versions} can have weight at once. Delete old Deployments.`;
  return [...refused, { severity: 'Warning', reason: 'TooManyVersions', message }];
}

export function failureFindings(failures: Failure[], isAnyFollowing: boolean): Finding[] {
  return failures.map(({ providers, message }) => ({
    severity: isAnyFollowing ? 'Degraded' : 'Failed',
    reason: 'WriteFailed',
    message: providers.length > 0 ? `${providers.join(', ')}: ${message}` : message,
    provider: providers[0],
  }));
}

function steeringFindings(
  { scene, surveys, snapshot }: Situation,
  steering: Steering,
  isOpen: boolean,
  uncovered?: string,
): Finding[] {
  const { routes, following, stuck } = steering;
  const isBlocked = isOpen && following.length === 0 && stuck.length > 0;
  const found = steering.findings.map((finding) =>
    isBlocked && finding.reason === 'NameTaken' ? { ...finding, severity: 'Failed' as const } : finding,
  );
  return [
    ...failureFindings(snapshot.failures ?? [], following.length > 0),
    ...found,
    ...routeFindings(routes, scene),
    ...(isOpen && stuck.length === 0 ? coverageFindings(scene, surveys, routes, uncovered) : []),
  ];
}

/** What stands between a Split and its first adoption. Afterwards the same things are only worth a word. */
function gateFindings(
  { strays, versions, scene }: Situation,
  effective: Effective | undefined,
  isAdopted: boolean,
): Finding[] {
  return [
    ...strayFindings(strays, scene.settings.versionLabel, isAdopted),
    ...(isAdopted ? (effective?.findings ?? []) : unreadyFindings(effective?.unable ?? [], versions)),
  ];
}

interface Intent {
  wanted: Ramped;
  /** Undefined while no weights have been chosen. */
  effective: Effective | undefined;
  isAdopted: boolean;
  /** Undefined while the gate is shut. */
  course: Course | undefined;
  findings: Finding[];
}

function intentOf(situation: Situation, split: Split): Intent {
  const { scene, surveys, versions, strays, recorded } = situation;
  const { spec, status: stored = {} } = split;
  const { versions: previous = [] } = stored;
  const current = currentWeights(situation, split);
  const isAdopted = stored.adopted === true || recorded.length > 0;

  const first = spec.weights ? {} : firstSight(scene.name, surveys, versions, strays);
  const fallback = (isAdopted ? (wantedIn(stored) ?? current) : undefined) ?? first.weights;
  const remembered = rememberedDecisions(situation, split);
  const wanted = ramped(situation, split, wantedOf({ spec, decisions: remembered, versions, previous, fallback }));
  const following = wanted.weights && followPods(wanted.weights, wanted.decisions.handovers ?? [], versions);
  const effective = following && effectiveOf({ wanted: following, spec, versions, current, previous });

  const gate = [
    ...(!effective && first.finding ? [first.finding] : []),
    ...gateFindings(situation, effective, isAdopted),
  ];
  const isOpen = effective !== undefined && !gate.some(({ severity }) => severity === 'Pending');
  const [course, findings] = isOpen ? courseOf(situation, split, effective.weights, wanted.decisions) : [undefined, []];
  return { wanted, effective, isAdopted, course, findings: [...gate, ...findings, ...wanted.findings] };
}

function statusOf(situation: Situation, split: Split, intent: Intent, needs: Needs, steering: Steering): SplitStatus {
  const { versions, now } = situation;
  const { wanted, effective, isAdopted, course } = intent;
  const isFollowed = steering.following.length > 0;
  const isHeld = isAdopted && steering.stuck.length > 0;
  const inRoutes = (isFollowed ? course?.weights : isHeld && currentWeights(situation, split)) || [];
  const unable = effective?.unable ?? [];
  const findings = [
    ...intent.findings,
    ...needs.findings,
    ...steeringFindings(situation, steering, course !== undefined, needs.uncovered),
    ...versionFindings(versions, unable),
  ];
  const backends = backendsOf(situation.surveys);
  const traffic = {
    versions,
    backends,
    wanted: wanted.weights ?? [],
    effective: inRoutes,
    unable: isAdopted ? unable : [],
  };
  const status: SplitStatus = {
    ...split.status,
    ...wanted.decisions,
    ...wanted.live,
    ...verdictOf(split, findings, isFollowed && steering.stuck.length === 0, now),
    versions: versionStatuses(split, traffic, now),
    traffic: trafficText(inRoutes),
    routes: steering.routes.length > 0 ? steering.routes : undefined,
    adopted: isAdopted || isFollowed ? true : undefined,
    vacantSince: undefined,
    drainTimeMs: situation.scene.settings.drainTimeMs,
  };
  return {
    ...status,
    ...historyOf(split, wanted.asked, [...wanted.notes, ...failoverNotes(split.status, status)], now),
  };
}

export function manage(situation: Situation, split: Split): Plan {
  const { snapshot, scene, surveys, versions, now } = situation;
  const intent = intentOf(situation, split);
  const { wanted, course } = intent;
  const needs = needsOf(scene, surveys);
  const failed = (snapshot.failures ?? []).flatMap(({ providers }) => providers);
  const bridges = bridgesOf(wanted.decisions.handovers ?? [], versions, snapshot);
  const steering = steer({ scene, surveys, needs, versions, bridges, course, failed, now });
  const wakeAt = earliest([steering.wakeAt, wanted.wakeAt]);

  // A decision is stored before any route shows it, so that a crash between the two neither loses nor repeats it.
  const isDecisionNew = !sameJson(wanted.decisions, decisionsOf(split.status));
  if (isDecisionNew && (steering.changes.length > 0 || steering.isSettling)) {
    const ahead = {
      ...split.status,
      ...wanted.decisions,
      ...wanted.live,
      ...historyOf(split, wanted.asked, wanted.notes, now),
      versions: versionsAhead(split, versions, now),
      conditions: conditionsAhead(split.status ?? {}, wanted, now),
    };
    return { changes: statusChange(split, ahead), wakeAt, isWaiting: true };
  }
  if (steering.isSettling) return { changes: steering.changes, wakeAt, isWaiting: true };
  return {
    changes: [...steering.changes, ...statusChange(split, statusOf(situation, split, intent, needs, steering))],
    wakeAt,
  };
}
