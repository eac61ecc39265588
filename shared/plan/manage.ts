/** The plan for a Split whose Service is there, with at least one version. */
import { identityOf } from '../kube/objects.ts';
import { sameJson } from '../model/json.ts';
import { carriesSplit, type Finding, LIMITS, type Split, type SplitStatus } from '../model/split.ts';
import { formatWeights, type Weights } from '../model/weights.ts';
import { coverageFindings, routeFindings } from './coverage.ts';
import { type Effective, isReady } from './effective.ts';
import { firstSight, strayFindings, unreadyFindings } from './gate.ts';
import { bridgesOf } from './handover.ts';
import { failoverNotes, historyOf, wantedIn } from './history.ts';
import { type Needs, needsOf, withOutgoing } from './needs.ts';
import { generatedAfter } from './ownership.ts';
import { conditionsAhead, type Ramped, ramped } from './ramp.ts';
import { oldPodFindings } from './relabel.ts';
import { copyOnService, isGuess, remembered } from './restore.ts';
import { currentWeights, type Situation } from './situation.ts';
import { type Change, earliest, exceptFailed, hasFailed, type Plan, statusChange } from './snapshot.ts';
import { trafficText, verdictOf, versionStatuses, versionsAhead } from './status.ts';
import { type Steering, steer } from './steer.ts';
import { backendsOf } from './survey.ts';
import { aimOf } from './target.ts';
import type { Target } from './timing.ts';
import { unreadinessOf, type Version, whyUnready } from './versions.ts';
import { decisionsOf, wantedOf } from './wanted.ts';
import { statusWeights } from '../model/status-weights.ts';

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

/** A write that no traffic of this Service depends on is only worth a warning. */
export function failureFindings({ snapshot, scene, surveys }: Situation, isAnyFollowing: boolean): Finding[] {
  const foreign = surveys
    .flatMap(({ sightings }) => sightings)
    .filter(({ route, role }) => role !== 'adopted' && route.metadata.namespace !== scene.namespace)
    .map(({ route }) => route);
  const harmless = [...foreign, ...(scene.service ? [scene.service] : [])].map(identityOf);
  const severity = isAnyFollowing ? 'Degraded' : 'Failed';
  return (snapshot.failures ?? []).map(({ object, provider, message }) => ({
    severity: harmless.includes(object) ? 'Warning' : severity,
    reason: 'WriteFailed',
    message: provider ? `${provider}: ${message}` : message,
    provider,
  }));
}

function steeringFindings(situation: Situation, steering: Steering, isOpen: boolean, uncovered?: string): Finding[] {
  const { scene, surveys } = situation;
  const { routes, weights, isAnyStuck } = steering;
  const isBlocked = isOpen && !weights && isAnyStuck;
  const found = steering.findings.map((finding) =>
    isBlocked && finding.reason === 'NameTaken' ? { ...finding, severity: 'Failed' as const } : finding,
  );
  const lagging = routes.flatMap(({ kind, name, provider, weights: said }): Finding[] =>
    said
      ? [
          {
            severity: 'Degraded',
            reason: 'RouteDiffers',
            message: `${kind}/${name} says ${formatWeights(said)}.`,
            provider,
          },
        ]
      : [],
  );
  return [
    ...failureFindings(situation, weights !== undefined),
    ...found,
    ...lagging,
    ...routeFindings(routes, scene),
    ...(isOpen && !isAnyStuck ? coverageFindings(scene, surveys, routes, uncovered) : []),
  ];
}

/** What stands between a Split and its first adoption. Afterwards the same things are only worth a word. */
function gateFindings(
  { strays, versions, scene, snapshot }: Situation,
  effective: Effective | undefined,
  isAdopted: boolean,
): Finding[] {
  const why = (name: string): string => whyUnready(snapshot, versions, name);
  // A Split that was kept through a release does not wait for versions which may never come back.
  const hasServed = snapshot.split?.status?.versions?.some(({ drainedAt }) => drainedAt !== undefined) ?? false;
  const canResume = hasServed && effective?.weights.every(({ version }) => isReady(version, versions));
  return [
    ...strayFindings(strays, scene.settings.versionLabel, isAdopted),
    ...(isAdopted || canResume ? (effective?.findings ?? []) : unreadyFindings(effective?.unable ?? [], why)),
  ];
}

interface Intent {
  wanted: Ramped;
  restored?: true;
  /** Undefined while no weights have been chosen. */
  effective: Effective | undefined;
  isAdopted: boolean;
  /** Undefined until first adoption is safe. */
  target: Target | undefined;
  findings: Finding[];
}

function intentOf(situation: Situation, split: Split): Intent {
  const { scene, surveys, versions, strays, recorded } = situation;
  const { spec, status: stored = {} } = split;
  const isAdopted = stored.adopted === true || recorded.length > 0;
  const first = spec.weights ? {} : firstSight(scene, surveys, versions, strays);
  const fallback = (isAdopted ? (wantedIn(stored) ?? currentWeights(situation, split)) : undefined) ?? first.weights;
  const { decisions, restored } = remembered(situation, split);
  const wanted = ramped(situation, split, wantedOf(situation, split, decisions, fallback));
  const aim = wanted.weights && aimOf(situation, split, wanted.weights, wanted.decisions);

  const gate = [
    ...(!aim && first.finding ? [first.finding] : []),
    ...gateFindings(situation, aim?.effective, isAdopted),
  ];
  const open = gate.some(({ severity }) => severity === 'Pending') ? undefined : aim;
  const oldPods = oldPodFindings(wanted.weights ?? [], versions, scene.namespace);
  const findings = [...gate, ...(open?.findings ?? []), ...oldPods, ...wanted.findings];
  return { wanted, restored, effective: aim?.effective, isAdopted, target: open?.target, findings };
}

/** What the routes say where none follows: what the first of them says. */
function heldWeights(situation: Situation, split: Split, { isAdopted }: Intent, { isAnyStuck }: Steering): Weights {
  return (isAdopted && isAnyStuck ? currentWeights(situation, split) : undefined) ?? [];
}

function statusOf(situation: Situation, split: Split, intent: Intent, needs: Needs, steering: Steering): SplitStatus {
  const { scene, versions, now } = situation;
  const { wanted, effective, isAdopted, target } = intent;
  const isFollowed = steering.weights !== undefined;
  const inRoutes = steering.weights ?? heldWeights(situation, split, intent, steering);
  const unable = effective?.unable ?? [];
  const findings = [
    ...intent.findings,
    ...needs.findings,
    ...steeringFindings(situation, steering, target !== undefined, needs.uncovered),
    ...versionFindings(versions, unable),
  ];
  const traffic = {
    backends: backendsOf(situation.surveys),
    wanted: wanted.weights ?? [],
    effective: inRoutes,
    unable: isAdopted || isFollowed ? unable : [],
    stillNamed: steering.routes.flatMap(({ weights = [] }) => weights.map(({ version }) => version)),
  };
  const status: SplitStatus = {
    ...split.status,
    ...wanted.decisions,
    ...wanted.live,
    ...verdictOf(split, findings, isFollowed && !steering.isAnyStuck, now),
    versions: versionStatuses(situation, split, traffic),
    weights: statusWeights(traffic.wanted, inRoutes),
    traffic: trafficText(inRoutes),
    routes: steering.routes.length > 0 ? steering.routes : undefined,
    adopted: isAdopted || isFollowed ? true : undefined,
    restored: intent.restored,
    generated: generatedAfter(scene, steering.changes, split.status?.generated),
    vacantSince: undefined,
    drainTimeMs: scene.settings.drainTimeMs,
  };
  return {
    ...status,
    ...historyOf(split, wanted.asked, [...wanted.notes, ...failoverNotes(split.status, status)], now),
  };
}

/** What must be remembered while the routes are yet to be written. It claims nothing about them. */
function statusAhead(
  situation: Situation,
  split: Split,
  { wanted, restored }: Intent,
  isDecisionNew: boolean,
): SplitStatus {
  const { scene, now } = situation;
  const observed = {
    ...split.status,
    versions: versionsAhead(situation, split),
    generated: generatedAfter(scene, [], split.status?.generated),
  };
  if (!isDecisionNew) return observed;
  return {
    ...observed,
    ...wanted.decisions,
    ...wanted.live,
    ...historyOf(split, wanted.asked, wanted.notes, now),
    restored,
    conditions: conditionsAhead(split.status ?? {}, wanted, now),
  };
}

/** See `copyOnService`. A ramp could run again on a generated route before the user's is restored, so it needs one too. */
function backupOf(
  { scene, snapshot, versions }: Situation,
  split: Split,
  { target, wanted }: Intent,
  { routes }: Steering,
): Change[] {
  const copy = target?.course.split;
  if (!copy) return [];
  const local = routes.filter((route) => carriesSplit(route) && route.namespace === scene.namespace);
  const isNeeded =
    (versions.length > 1 || !isGuess(split, scene)) &&
    local.some(({ role }) => role === 'generated') &&
    (wanted.decisions.ramp !== undefined || !local.some(({ role }) => role === 'adopted'));
  return exceptFailed(
    copyOnService(scene, isNeeded ? { uid: split.metadata.uid, split: copy } : undefined),
    snapshot.failures,
  );
}

export function manage(situation: Situation, split: Split): Plan {
  const { snapshot, scene, surveys, versions, now } = situation;
  const { failures = [] } = snapshot;
  const intent = intentOf(situation, split);
  const { wanted, target } = intent;
  const needs = needsOf(scene, surveys);
  const bridges = bridgesOf(situation, wanted.decisions.handovers ?? []);
  const helm = { scene, surveys, needs, versions, bridges, target, known: split.status?.routes, failures, now };
  const first = steer(helm);
  const steering = first.isReplacementStuck ? steer({ ...helm, needs: withOutgoing(needs, scene, surveys) }) : first;
  const { changes, backends, isSettling } = steering;
  const wakeAt = earliest([steering.wakeAt, wanted.wakeAt]);

  // A decision is stored before any route shows it, so that a crash between the two neither loses nor repeats it.
  // A status that cannot be written must not stop a rollback, though.
  const isDecisionNew = !sameJson(wanted.decisions, decisionsOf(split.status)) && !hasFailed(split, failures);
  const ahead = (): Change[] => statusChange(split, statusAhead(situation, split, intent, isDecisionNew));
  // The status lists what we generated by uid, which the next plan knows.
  const isCreating = changes.some(({ action }) => action === 'create');
  if (isDecisionNew && (changes.length > 0 || isSettling))
    return { changes: [...backends, ...ahead()], wakeAt, isWaiting: true };
  if (isCreating) return { changes, wakeAt, isWaiting: true };
  if (isSettling) return { changes: [...changes, ...ahead()], wakeAt, isWaiting: true };
  const status = statusChange(split, statusOf(situation, split, intent, needs, steering));
  return { changes: [...changes, ...status, ...backupOf(situation, split, intent, steering)], wakeAt };
}
