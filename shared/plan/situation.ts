/** A snapshot, read once into the terms that the rest of `plan` works in. */
import { type Routing, readRecord, routingIn } from '../model/record.ts';
import type { Split } from '../model/split.ts';
import { compareVersions, type Weights } from '../model/weights.ts';
import type { Scene } from '../providers/provider.ts';
import { effectiveIn } from './history.ts';
import { isOurs } from './ownership.ts';
import { hasFailed, type Snapshot } from './snapshot.ts';
import { type Survey, surveyOf } from './survey.ts';
import { stampsOf } from './upkeep.ts';
import { type Stray, straysOf, type Version, versionsOf } from './versions.ts';
import { isoTime, notAfter } from '../model/time.ts';

export interface Situation {
  snapshot: Snapshot;
  scene: Scene;
  surveys: Survey[];
  versions: Version[];
  strays: Stray[];
  /** What the routes' records say of this Service, newest first. */
  recorded: Routing[];
  /** When each ready version was first seen to be. Absent: long ago. */
  readySince: Map<string, string>;
  now: number;
}

/** Only from the Service's own namespace: a record elsewhere is someone else's word, and must not become its Split. */
function recordedRoutings({ objects, namespace, name, service, split }: Snapshot): Routing[] {
  const ranks = [
    // A guess of ours that nobody has confirmed gives way to what a backup brings.
    (routing: Routing): number =>
      Number(!service || routing.split?.guessedFor === undefined || routing.split.guessedFor !== service.metadata.uid),
    ({ source }: Routing): number => Number(source?.uid === split?.metadata.uid),
    ({ source }: Routing): number => source?.generation ?? 0,
  ];
  return objects
    .filter(({ metadata }) => metadata.namespace === namespace)
    .flatMap((object) => routingIn(readRecord(object), namespace, name) ?? [])
    .sort((a, b) => ranks.map((rank) => rank(b) - rank(a)).find((gap) => gap !== 0) ?? 0);
}

/** The time is kept in the status. Where that cannot be written, a wait from now would never end, so there is none. */
function readySinceOf({ split, failures }: Snapshot, versions: Version[], now: number): Map<string, string> {
  const canBeKept = !split || !hasFailed(split, failures);
  const times = versions
    .filter(({ ready }) => ready > 0)
    .flatMap(({ name }) => {
      const previous = split?.status?.versions?.find((one) => one.name === name);
      const since = previous?.state === 'Ready' ? notAfter(previous.readySince, now) : isoTime(now);
      return since === undefined || (since === isoTime(now) && !canBeKept) ? [] : [[name, since] as const];
    });
  return new Map(times);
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
    ...(split?.status?.handovers ?? []).flatMap(({ bridge }) => bridge ?? []),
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
    unlisted: snapshot.unlisted,
    settings,
    catalog,
    outcomes,
    seniority: versions.map((version) => version.name),
    takeOver: takeOver ? true : undefined,
    versions: [...versions, ...[...new Set(absent)].map((version) => ({ name: version, podLabels: [] }))].sort((a, b) =>
      compareVersions(a.name, b.name),
    ),
  };
  const surveys = surveyOf(scene, split?.status?.routes);
  const readySince = readySinceOf(snapshot, versions, now);
  return { snapshot, scene, surveys, versions, strays: straysOf(snapshot, versions), recorded, readySince, now };
}

/** What the routes say now. */
export function currentWeights({ recorded }: Situation, { status }: Split): Weights | undefined {
  return recorded[0]?.weights ?? effectiveIn(status);
}
