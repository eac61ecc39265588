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
import { currentWeights, rememberedDecisions, type Situation } from './situation.ts';
import { exceptFailed, isoTime, type Plan, statusChange } from './snapshot.ts';
import { trafficText, verdictOf, versionStatuses } from './status.ts';

function idleStatus(situation: Situation, split: Split, found: Finding[], effective: Weights): SplitStatus {
  const { versions, snapshot, now } = situation;
  const remembered = rememberedDecisions(situation, split);
  const asked = settledWeights(split.spec, remembered);
  const ramp = ramped(situation, split, { weights: asked, asked, decisions: remembered, notes: [] });
  const { decisions, weights: wanted, live, notes } = ramp;
  const findings = [...found, ...failureFindings(snapshot.failures ?? [], false)];
  // A relabel that happens meanwhile is recognised later by the Deployments that each version had.
  const statuses = versionStatuses(split, { versions, wanted: wanted ?? [], effective, unable: [] }, now).map(
    (one) => ({
      ...one,
      deployments: one.deployments ?? split.status?.versions?.find(({ name }) => name === one.name)?.deployments,
    }),
  );
  return {
    ...split.status,
    ...decisions,
    ...live,
    ...verdictOf(split, findings, false, now),
    ...historyOf(split, asked, notes, now),
    versions: statuses,
    traffic: trafficText(effective),
  };
}

export function suspend(situation: Situation, split: Split): Plan {
  const { scene, surveys } = situation;
  const copy = { spec: split.spec, ...rememberedDecisions(situation, split) };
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
}

export function depart(situation: Situation, split: Split | undefined, { leave, cause }: Departure): Plan {
  const { scene, surveys, now } = situation;
  const { findings, isDone, wakeAt, ...planned } = release(scene, surveys, leave, now);
  const changes = exceptFailed(planned.changes, situation.snapshot.failures);
  if (!split || changes.length > 0) return { changes, wakeAt };
  if (isDone && isDisposable(split)) return { changes: [{ action: 'delete', before: split, providers: [] }] };
  const draining = wakeAt === undefined ? '' : ' The routes are released; what we generated goes after the drain time.';
  const finding: Finding = { severity: 'Pending', reason: cause.reason, message: `${cause.message}${draining}` };
  const status = { ...idleStatus(situation, split, [finding, ...findings], []), routes: undefined, adopted: undefined };
  return { changes: statusChange(split, status), wakeAt };
}

/** The Service or its last version is gone. It may be in the middle of being replaced, so nothing changes at first. */
export function vacate(situation: Situation, split: Split | undefined): Plan {
  const { scene, surveys, snapshot, now } = situation;
  const { name, service, settings } = scene;
  const cause = service
    ? { reason: 'NoVersions', message: `Service ${name} selects no Deployment labelled ${settings.versionLabel}.` }
    : { reason: 'ServiceMissing', message: `Service ${name} does not exist.` };
  // With no status to note the time in, a Split that went along with the Service is waited for from its own deletion.
  const since = split ? Date.parse(split.status?.vacantSince ?? isoTime(now)) : (snapshot.splitDeletedAt ?? -Infinity);
  const releaseAt = since + settings.drainTimeMs;
  const isWorthHolding = hasOurMarks(scene, surveys) || (split !== undefined && isDisposable(split));
  if (!isWorthHolding || now >= releaseAt) return depart(situation, split, { leave: 'restore', cause });
  if (!split) return { changes: [], wakeAt: releaseAt };
  const message = `${cause.message} The routes are released if that lasts ${formatDuration(settings.drainTimeMs)}.`;
  const finding: Finding = { severity: split.status?.adopted ? 'Degraded' : 'Pending', reason: cause.reason, message };
  const status = idleStatus(situation, split, [finding], currentWeights(situation, split) ?? []);
  return { changes: statusChange(split, { ...status, vacantSince: isoTime(since) }), wakeAt: releaseAt };
}
