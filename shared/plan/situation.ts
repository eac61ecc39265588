/** A snapshot, read once into the terms that the rest of `plan` works in. */
import { sameJson } from '../model/json.ts';
import { type Routing, readRecord, routingIn } from '../model/record.ts';
import type { Decisions, Split } from '../model/split.ts';
import { compareVersions, type Weights } from '../model/weights.ts';
import type { Scene } from '../providers/provider.ts';
import { effectiveIn } from './history.ts';
import { isOurs } from './ownership.ts';
import type { Snapshot } from './snapshot.ts';
import { type Survey, surveyOf } from './survey.ts';
import { stampsOf } from './upkeep.ts';
import { type Stray, straysOf, type Version, versionsOf } from './versions.ts';
import { decisionsOf } from './wanted.ts';

export interface Situation {
  snapshot: Snapshot;
  scene: Scene;
  surveys: Survey[];
  versions: Version[];
  strays: Stray[];
  /** What the routes' records say of this Service, newest first. */
  recorded: Routing[];
  now: number;
}

/** Only from the Service's own namespace: a record elsewhere is someone else's word, and must not become its Split. */
function recordedRoutings({ objects, namespace, name }: Snapshot): Routing[] {
  return objects
    .filter(({ metadata }) => metadata.namespace === namespace)
    .flatMap((object) => routingIn(readRecord(object), namespace, name) ?? [])
    .sort((a, b) => (b.source?.generation ?? 0) - (a.source?.generation ?? 0));
}

export function situationOf(snapshot: Snapshot, now: number): Situation {
  const { namespace, name, service, split, objects, resources, settings, takeOver, catalog, outcomes } = snapshot;
  const versions = versionsOf(snapshot);
  const recorded = recordedRoutings(snapshot);
  const spec = split?.spec ?? {};
  // Versions that are gone keep their names for as long as a route or a backend may still mention them.
  const absent = [
    ...(spec.weights ?? []),
    ...(split?.status?.settled?.weights ?? []),
    ...(effectiveIn(split?.status) ?? []),
    ...recorded.flatMap(({ weights, split: copy }) => [...weights, ...(copy?.settled?.weights ?? [])]),
    ...objects
      .filter((object) => isOurs(object, snapshot))
      .flatMap(stampsOf)
      .filter(({ version }) => version !== ''),
  ]
    .map(({ version }) => version)
    .filter((version) => !versions.some((one) => one.name === version));
  const scene: Scene = {
    namespace,
    name,
    service,
    spec,
    objects,
    resources,
    settings,
    catalog,
    outcomes,
    seniority: versions.map((version) => version.name),
    takeOver: takeOver ? true : undefined,
    versions: [...versions, ...[...new Set(absent)].map((version) => ({ name: version, podLabels: [] }))].sort((a, b) =>
      compareVersions(a.name, b.name),
    ),
  };
  return { snapshot, scene, surveys: surveyOf(scene), versions, strays: straysOf(snapshot, versions), recorded, now };
}

/** A Split that has no status yet may be a lost one come back; the routes remember what had been decided. */
export function rememberedDecisions({ recorded }: Situation, { spec, status }: Split): Decisions {
  if (status?.recordedGeneration !== undefined) return decisionsOf(status);
  return decisionsOf(recorded.find(({ split }) => sameJson(split?.spec, spec))?.split);
}

/** What the routes say now. */
export function currentWeights({ recorded }: Situation, { status }: Split): Weights | undefined {
  return recorded[0]?.weights ?? effectiveIn(status);
}
