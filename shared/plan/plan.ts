/** The one decision: from what is in the cluster, to the writes that should follow. */
import { isTerminating } from '../kube/objects.ts';
import { KEEP_ROUTES_ANNOTATION, SPLIT_COPY_ANNOTATION } from '../model/labels.ts';
import type { Split } from '../model/split.ts';
import { exclusionOf } from '../model/workloads.ts';
import { OutcomeNeeded } from '../providers/provider.ts';
import { createSplit, hasSavedCopy, isOutranked } from './restore.ts';
import { type Departure, depart, handBack, hasOnlyUnlabelledPods, isVacant, suspend, vacate } from './idle.ts';
import { manage } from './manage.ts';
import { lostLabels } from './ownership.ts';
import { type Situation, situationOf } from './situation.ts';
import { exceptFailed, type Plan, type Snapshot } from './snapshot.ts';
import { isOptedIn, liveDeployments } from './versions.ts';

function departureOf({ service, settings, leaving, name }: Snapshot): Departure | undefined {
  if (leaving) return { leave: leaving, cause: { reason: 'Released', message: `Service ${name} is released.` } };
  const exclusion = service && exclusionOf(service, settings.versionLabel);
  if (!exclusion) return undefined;
  return {
    leave: service.metadata.annotations?.[KEEP_ROUTES_ANNOTATION] === 'true' ? 'keep' : 'restore',
    cause: { reason: 'Released', message: `Service ${name} is not split: ${exclusion}.` },
  };
}

/** Another writer has put a later generation in the routes. Acting on ours would undo that, if only for a moment. */
function isBehind({ metadata }: Split, { recorded }: Situation): boolean {
  return recorded.some(
    ({ source }) => source?.uid === metadata.uid && (source?.generation ?? 0) > (metadata.generation ?? Infinity),
  );
}

function withoutSplit(situation: Situation, isWanted: boolean): Plan {
  if (hasOnlyUnlabelledPods(situation) && !isWanted) return handBack(situation, undefined);
  const isNeeded = !isVacant(situation) && (isWanted || hasSavedCopy(situation));
  return isNeeded ? { changes: [createSplit(situation)] } : vacate(situation, undefined);
}

function withSplit(situation: Situation, split: Split): Plan {
  const { snapshot, scene } = situation;
  if (!snapshot.isSplitFresh && isBehind(split, situation)) return { changes: [], isBehind: true };
  if (split.spec.suspend) return suspend(situation, split);
  if (hasOnlyUnlabelledPods(situation)) return handBack(situation, split);
  if (isVacant(situation)) return vacate(situation, split);
  // These come first and alone, since each changes what the rest of the plan would see.
  const repairs = exceptFailed(
    isOutranked(split, situation) ? [{ action: 'delete', before: split }] : lostLabels(scene, split.status?.generated),
    snapshot.failures,
  );
  return repairs.length > 0 ? { changes: repairs, isWaiting: true } : manage(situation, split);
}

function decide(given: Snapshot, now: number): Plan {
  const snapshot = given.service && isTerminating(given.service) ? { ...given, service: undefined } : given;
  const { split, service, settings } = snapshot;
  if (split && isTerminating(split)) return { changes: [] };
  const isWanted = liveDeployments(snapshot).some((deployment) => isOptedIn(deployment, settings.versionLabel));
  const hasCopy = service?.metadata.annotations?.[SPLIT_COPY_ANNOTATION] !== undefined;
  if (!split && !isWanted && !hasCopy && snapshot.objects.length === 0) return { changes: [] };

  const situation = situationOf(snapshot, now);
  const departure = departureOf(snapshot);
  if (departure) return depart(situation, split, departure);
  return split ? withSplit(situation, split) : withoutSplit(situation, isWanted);
}

export function plan(snapshot: Snapshot, now: number): Plan {
  try {
    const decided = decide(snapshot, now);
    return { ...decided, changes: exceptFailed(decided.changes, snapshot.failures) };
  } catch (error) {
    if (error instanceof OutcomeNeeded) return { changes: [], needs: error.job };
    throw error;
  }
}
