/** The one decision: from what is in the cluster, to the writes that should follow. */
import { apiVersionOf, isTerminating } from '../kube/objects.ts';
import { KEEP_ROUTES_ANNOTATION } from '../model/labels.ts';
import { SPLITS, type Split } from '../model/split.ts';
import { exclusionOf } from '../model/workloads.ts';
import { OutcomeNeeded } from '../providers/provider.ts';
import { firstSight } from './gate.ts';
import { type Departure, depart, suspend, vacate } from './idle.ts';
import { manage } from './manage.ts';
import { ourLabels } from './ownership.ts';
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

/** A lost Split comes back from the routes' record. Its spec is never written again, so a guess is left out of it. */
function createSplit({ scene, surveys, versions, strays, recorded }: Situation): Plan {
  const { namespace, name } = scene;
  const spec = recorded.find(({ split }) => split)?.split?.spec ?? {
    weights: firstSight(name, surveys, versions, strays).weights,
    failover: true,
    suspend: false,
  };
  const metadata = { name, namespace, labels: ourLabels(name) };
  const after: Split = { apiVersion: apiVersionOf(SPLITS), kind: SPLITS.kind, metadata, spec };
  return { changes: [{ action: 'create', after, providers: [] }] };
}

/** Another writer has put a later generation in the routes. Acting on ours would undo that, if only for a moment. */
function isBehind({ metadata }: Split, { recorded }: Situation): boolean {
  return recorded.some(
    ({ source }) => source?.uid === metadata.uid && (source?.generation ?? 0) > (metadata.generation ?? Infinity),
  );
}

function decide(given: Snapshot, now: number): Plan {
  const snapshot = given.service && isTerminating(given.service) ? { ...given, service: undefined } : given;
  const { split, service, settings } = snapshot;
  if (split && isTerminating(split)) return { changes: [] };
  const isWanted = liveDeployments(snapshot).some((deployment) => isOptedIn(deployment, settings.versionLabel));
  if (!split && !isWanted && snapshot.objects.length === 0) return { changes: [] };

  const situation = situationOf(snapshot, now);
  const departure = departureOf(snapshot);
  if (departure) return depart(situation, split, departure);
  const isVacant = !service || situation.versions.length === 0;
  if (!split)
    return isVacant || !(isWanted || situation.recorded.length > 0) ? vacate(situation, split) : createSplit(situation);
  if (!snapshot.isSplitFresh && isBehind(split, situation)) return { changes: [], isBehind: true };
  if (split.spec.suspend) return suspend(situation, split);
  return isVacant ? vacate(situation, split) : manage(situation, split);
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
