/** The plans for a Split whose Service, or whose last version, is gone. */

import { formatDuration } from '../model/duration.ts';
import { labelOf } from '../model/selectors.ts';
import type { ServiceState } from '../model/snapshot.ts';
import type { Finding, Split, SplitStatus } from '../model/split.ts';
import { isoTime, notAfter } from '../model/time.ts';
import type { Stray } from '../workloads/versions.ts';
import { isPodReady } from '../workloads/workload.ts';
import { type Plan, statusChange } from './change.ts';
import { currentWeights, type PlanContext } from './observe/context.ts';
import { formerWorkloads } from './observe/readiness.ts';
import { hasAnythingOfOurs, isDisposable, planRelease, type Release } from './release.ts';
import { isBeingRestored } from './restore.ts';
import { idleStatus } from './status/status.ts';

function causeOf({ name, service, settings, unselected }: ServiceState): Release['cause'] {
  if (!service) return { reason: 'ServiceMissing', message: `Service ${name} does not exist.` };
  const names = unselected.map(({ metadata }) => metadata.name).join(', ');
  const message = unselected[0]
    ? `The selector of Service ${name} no longer matches the pods of ${unselected[0].kind} ${names}. Mend the selector, or their labels.`
    : `Service ${name} selects no Deployment labelled ${settings.versionLabel}.`;
  return { reason: 'NoVersions', message };
}

function isMoreThanAGuess({ metadata, spec, status }: Split): boolean {
  const { weights: _guessed, failover, suspend: _off, ...others } = spec;
  const hasSettings = failover === false || Object.keys(others).length > 0;
  return hasSettings || (metadata.generation ?? 1) > 1 || (status?.versions ?? []).length > 1;
}

/** The Split is kept if something is left that its weights could return to, and they are more than a new guess would give. */
function releaseFor({ split, service, unselected }: ServiceState, cause: Release['cause']): Release {
  const isChosen = split !== undefined && isMoreThanAGuess(split);
  return { leave: 'restore', cause, mayReturn: isChosen && (service !== undefined || unselected.length > 0) };
}

/** The versions have lost their label, or are gone, and only pods that no backend of ours selects can answer. */
export function hasOnlyUnlabelledPods(state: ServiceState): boolean {
  const { pods, versions, strays, settings, split } = state;
  if (!pods.some((pod) => isPodReady(pod) && labelOf(pod.metadata.labels, settings.versionLabel) === undefined))
    return false;
  if (versions.every(({ workloads }) => workloads.length === 0))
    return versions.every(({ podGroups }) => podGroups.every(({ owner }) => owner));
  const former = (split?.status?.versions ?? []).flatMap(({ name }) => formerWorkloads(state, name));
  const isFormer = (stray: Stray): boolean =>
    former.some(({ kind, name }) => kind === stray.kind && name === stray.name);
  return versions.every(({ ready }) => ready === 0) && strays.some(isFormer);
}

/** Holding the routes would fail every request, while the plain Service has pods that answer. */
export function planHandBack(context: PlanContext): Plan {
  const { state } = context;
  const message = `The only ready pods of Service ${state.name} lack the label ${state.settings.versionLabel}.`;
  return planRelease(context, releaseFor(state, { reason: 'NoVersions', message }));
}

/** With no status to note the time in, a Split that went along with the Service is waited for from its own deletion. */
function planMissingSplit(context: PlanContext, release: Release): Plan {
  if (isBeingRestored(context)) return { changes: [] };
  const releaseAt = (context.feedback.splitDeletedAt ?? -Infinity) + context.state.settings.drainTimeMs;
  return hasAnythingOfOurs(context) && context.now < releaseAt
    ? { changes: [], wakeAt: releaseAt }
    : planRelease(context, release);
}

/** It may be in the middle of being replaced, so nothing changes for the drain time. */
export function planMissingService(context: PlanContext): Plan {
  const { state, now } = context;
  const { split, settings } = state;
  const release = releaseFor(state, causeOf(state));
  if (!split) return planMissingSplit(context, release);

  const { adopted, versions = [], vacantSince = isoTime(now) } = split.status ?? {};
  const hold = (outlook: string): SplitStatus => {
    const { reason, message } = release.cause;
    const finding: Finding = { severity: adopted ? 'Degraded' : 'Pending', reason, message: `${message}${outlook}` };
    return idleStatus(context, split, [finding], currentWeights(state) ?? []);
  };
  // A Split that has never had a version came before them, as in a restore, and they may take any time to follow.
  if (!versions.some(({ deployments }) => deployments)) return { changes: statusChange(split, hold('')) };

  const since = notAfter(vacantSince, now);
  const releaseAt = Date.parse(since) + settings.drainTimeMs;
  if (now >= releaseAt || !(hasAnythingOfOurs(context) || isDisposable(split))) return planRelease(context, release);
  const status = hold(` The routes are released if that lasts ${formatDuration(settings.drainTimeMs)}.`);
  return { changes: statusChange(split, { ...status, vacantSince: since }), wakeAt: releaseAt };
}
