/** Since when a version has been ready, or why it is not. */

import type { ServiceState } from '../../model/snapshot.ts';
import { readWorkloads } from '../../workloads/registry.ts';
import { isReady, type Version, versionOfWorkload } from '../../workloads/versions.ts';
import type { Workload } from '../../workloads/workload.ts';
import { type PlanContext, storedVersion } from './context.ts';

/** When a ready version was first seen to be. Undefined: long ago, or it is not ready. */
export function readySince({ state, feedback, now }: PlanContext, name: string): number | undefined {
  if (!isReady(name, state.versions)) return undefined;
  const unsaved = feedback.failures?.find((failure) => failure.readySince)?.readySince?.get(name);
  if (unsaved !== undefined) return Math.min(unsaved, now);
  const stored = storedVersion(state, name);
  if (stored?.state !== 'Ready') return now;
  return stored.readySince === undefined ? undefined : Math.min(Date.parse(stored.readySince), now);
}

/** The workloads that the status names for a version, that still exist, and that belong to no version any more. */
export function formerWorkloads(state: ServiceState, version: string): (Workload & { isUnselected: boolean })[] {
  const known = storedVersion(state, version)?.deployments ?? [];
  if (known.length === 0) return [];
  const unlabelled = readWorkloads(state.workloads).workloads.filter(
    (one) => versionOfWorkload(one, state.settings.versionLabel) === undefined,
  );
  return [
    ...readWorkloads(state.unselected).workloads.map((one) => ({ ...one, isUnselected: true })),
    ...unlabelled.map((one) => ({ ...one, isUnselected: false })),
  ].filter((one) => known.some(({ name, uid = one.uid }) => name === one.name && uid === one.uid));
}

/** Why Kubernetes cannot create the pods of a version that should have some. */
export function podFailureOf({ replicas, workloads }: Version): string | undefined {
  const failure = workloads.find(({ podFailure }) => podFailure !== undefined)?.podFailure;
  return replicas === 0 || failure === undefined ? undefined : `cannot create pods (${failure})`;
}

/** Completes "Version NAME ...". */
export function whyUnready(state: ServiceState, name: string, versions = state.versions): string {
  const version = versions.find((candidate) => candidate.name === name);
  if (version) return version.replicas === 0 ? 'is scaled to 0' : (podFailureOf(version) ?? 'has no ready pod');
  const [former] = formerWorkloads(state, name);
  if (!former) return 'has no Deployment';
  return former.isUnselected
    ? `is out of reach, because the selector of Service ${state.name} does not match the pods of ${former.kind} ${former.name}`
    : `is gone, because ${former.kind} ${former.name} has lost the label ${state.settings.versionLabel}`;
}
