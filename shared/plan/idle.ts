/** The plans for a Split that steers nothing: suspended, without a Service or versions, or being released. */
import { formatDuration } from '../model/duration.ts';
import { SERVICE_LABEL } from '../model/labels.ts';
import { settledWeights } from '../model/settled.ts';
import { type Finding, gitOpsOwnerOf, type Split, type SplitStatus } from '../model/split.ts';
import type { Weights } from '../model/weights.ts';
import { historyOf } from './history.ts';
import { failureFindings } from './manage.ts';
import { ramped } from './ramp.ts';
import { hasOurMarks, release } from './release.ts';
import { markSuspended } from './route-changes.ts';
import { currentWeights, type Situation } from './situation.ts';
import { exceptFailed, isoTime, type Plan, statusChange } from './snapshot.ts';
import { trafficText, verdictOf, versionStatuses } from './status.ts';
import { notAfter } from '../model/time.ts';
import { isPodReady, labelOf } from '../model/workloads.ts';
import { copyOf, isBeingRestored, remembered } from './restore.ts';
import { hiddenRoutes, unlistedFindings } from './unlisted.ts';
import { formerDeployments, type Stray } from './versions.ts';
import { statusWeights } from '../model/status-weights.ts';

export function isVacant({ scene, versions }: Situation): boolean {
  return !scene.service || versions.length === 0;
}

function idleStatus(situation: Situation, split: Split, found: Finding[], effective: Weights): SplitStatus {
  const { now } = situation;
  const { decisions: earlier, restored } = remembered(situation, split);
  const asked = settledWeights(split.spec, earlier);
  const ramp = ramped(situation, split, { weights: asked, asked, decisions: earlier, notes: [] });
  const { decisions, weights: wanted, live, notes } = ramp;
  const findings = [...found, ...failureFindings(situation, false)];
  // A relabel that happens meanwhile is recognised later by the Deployments that each version had.
  const stored = split.status?.versions ?? [];
  const traffic = {
    wanted: wanted ?? [],
    effective,
    unable: [],
    alsoListed: isVacant(situation) ? stored.map(({ name }) => name) : [],
  };
  const statuses = versionStatuses(situation, split, traffic).map((one) => ({
    ...one,
    deployments: one.deployments ?? stored.find(({ name }) => name === one.name)?.deployments,
  }));
  return {
    ...split.status,
    ...decisions,
    ...live,
    ...verdictOf(split, findings, false, now),
    ...historyOf(split, asked, notes, now),
    restored,
    versions: statuses,
    weights: statusWeights(traffic.wanted, effective),
    traffic: trafficText(effective),
  };
}

export function suspend(situation: Situation, split: Split): Plan {
  const { scene, surveys } = situation;
  const copy = copyOf(split, remembered(situation, split).decisions, scene);
  const marks = surveys.flatMap(({ provider, sightings, generated }) =>
    [...sightings.filter(({ isUntouchable }) => !isUntouchable).map(({ route }) => route), ...generated].flatMap(
      (route) => markSuspended(route, scene, provider.name, copy),
    ),
  );
  const message = `Suspended: the routes stay as they are, even if a version fails. Run "kubectl trafficsplit resume ${scene.name}".`;
  const finding: Finding = { severity: 'Warning', reason: 'Suspended', message };
  const status = idleStatus(situation, split, [finding], currentWeights(situation, split) ?? []);
  return { changes: [...marks, ...statusChange(split, status)] };
}

/** We made it, and nothing will put it back. Any other Split is the user's to delete. */
function isDisposable(split: Split): boolean {
  return split.metadata.labels?.[SERVICE_LABEL] !== undefined && gitOpsOwnerOf(split) === undefined;
}

export interface Departure {
  leave: 'restore' | 'keep';
  /** Why, as a sentence. */
  cause: Pick<Finding, 'reason' | 'message'>;
  /** The Split stays, so that its weights return with the Service and its versions. */
  mayReturn?: boolean;
}

export function depart(situation: Situation, split: Split | undefined, { leave, cause, mayReturn }: Departure): Plan {
  const { findings, isDone, wakeAt, ...planned } = release(situation, leave);
  const changes = exceptFailed(planned.changes, situation.snapshot.failures);
  if (!split || changes.length > 0) return { changes, wakeAt };
  const hidden = hiddenRoutes(situation.surveys, split.status?.routes);
  if (isDone && !mayReturn && hidden.length === 0 && isDisposable(split))
    return { changes: [{ action: 'delete', before: split }] };
  const draining = wakeAt === undefined ? '' : ' The routes are released; what we generated goes after the drain time.';
  const finding: Finding = { severity: 'Pending', reason: cause.reason, message: `${cause.message}${draining}` };
  const unlisted = situation.surveys.flatMap((survey) =>
    unlistedFindings(survey, { hidden, isUsed: false, isWaiting: false }),
  );
  const status = {
    ...idleStatus(situation, split, [finding, ...findings, ...unlisted], []),
    routes: hidden.length > 0 ? hidden : undefined,
    adopted: undefined,
    generated: mayReturn ? split.status?.generated : undefined,
  };
  return { changes: statusChange(split, status), wakeAt };
}

function causeOfVacancy({ scene, snapshot }: Situation): Departure['cause'] {
  const { name, service, settings } = scene;
  if (!service) return { reason: 'ServiceMissing', message: `Service ${name} does not exist.` };
  const unselected = (snapshot.unselected ?? []).map(({ metadata }) => metadata.name).join(', ');
  const message = unselected
    ? `The selector of Service ${name} no longer matches the pods of Deployment ${unselected}. Mend the selector, or their labels.`
    : `Service ${name} selects no Deployment labelled ${settings.versionLabel}.`;
  return { reason: 'NoVersions', message };
}

/** Something is left that the weights could return to, and they are more than a new guess would give. */
function mayReturn({ scene, snapshot }: Situation, split: Split | undefined): boolean {
  const isChosen = (split?.metadata.generation ?? 1) > 1 || (split?.status?.versions ?? []).length > 1;
  return isChosen && (scene.service !== undefined || (snapshot.unselected ?? []).length > 0);
}

/** The versions have lost their label, or are gone, and only pods that no backend of ours selects can answer. */
export function hasOnlyUnlabelledPods({ snapshot, versions, strays, scene }: Situation): boolean {
  const { versionLabel } = scene.settings;
  if (!snapshot.pods.some((pod) => isPodReady(pod) && labelOf(pod.metadata.labels, versionLabel) === undefined))
    return false;
  if (versions.every(({ deployments }) => deployments.length === 0))
    return versions.every(({ podSets }) => podSets.every(({ owner }) => owner));
  const former = (snapshot.split?.status?.versions ?? []).flatMap(({ name }) => formerDeployments(snapshot, name));
  const isFormer = ({ workload }: Stray): boolean =>
    former.some(({ metadata }) => workload === `Deployment/${metadata.name}`);
  return versions.every(({ ready }) => ready === 0) && strays.some(isFormer);
}

export function handBack(situation: Situation, split: Split | undefined): Plan {
  const { name, settings } = situation.scene;
  const cause = {
    reason: 'NoVersions',
    message: `The only ready pods of Service ${name} lack the label ${settings.versionLabel}.`,
  };
  return depart(situation, split, { leave: 'restore', cause, mayReturn: mayReturn(situation, split) });
}

/** The Service or its last version is gone. It may be in the middle of being replaced, so nothing changes at first. */
export function vacate(situation: Situation, split: Split | undefined): Plan {
  const { scene, surveys, snapshot, now } = situation;
  const { drainTimeMs } = scene.settings;
  const cause = causeOfVacancy(situation);
  const departure = { leave: 'restore', cause, mayReturn: mayReturn(situation, split) } as const;
  if (!split) {
    // With no status to note the time in, a Split that went along with the Service is waited for from its own deletion.
    const releaseAt = (snapshot.splitDeletedAt ?? -Infinity) + drainTimeMs;
    if (isBeingRestored(situation)) return { changes: [] };
    return hasOurMarks(scene, surveys) && now < releaseAt
      ? { changes: [], wakeAt: releaseAt }
      : depart(situation, split, departure);
  }

  const hold = (message: string): SplitStatus => {
    const finding: Finding = {
      severity: split.status?.adopted ? 'Degraded' : 'Pending',
      reason: cause.reason,
      message,
    };
    return idleStatus(situation, split, [finding], currentWeights(situation, split) ?? []);
  };
  // A Split that has never had a version came before them, as in a restore, and they may take any time to follow.
  if (!split.status?.versions?.some(({ deployments }) => deployments))
    return { changes: statusChange(split, hold(cause.message)) };

  const since = notAfter(split.status.vacantSince ?? isoTime(now), now);
  const releaseAt = Date.parse(since) + drainTimeMs;
  if (now >= releaseAt || !(hasOurMarks(scene, surveys) || isDisposable(split)))
    return depart(situation, split, departure);
  const status = hold(`${cause.message} The routes are released if that lasts ${formatDuration(drainTimeMs)}.`);
  return { changes: statusChange(split, { ...status, vacantSince: since }), wakeAt: releaseAt };
}
