/** How a Split outlives its own loss, and a restore from backup in any order: from the copies that other objects carry. */
import * as v from 'valibot';
import { apiVersionOf, type KubeObject } from '../kube/objects.ts';
import { canonicalJson, sameJson } from '../model/json.ts';
import { GUESSED_ANNOTATION, SPLIT_COPY_ANNOTATION } from '../model/labels.ts';
import { readRecord, routingIn } from '../model/record.ts';
import { object, readJson } from '../model/schema.ts';
import { type SplitCopy, splitCopySchema } from '../model/spec.ts';
import { type Decisions, gitOpsOwnerOf, SPLITS, type Split } from '../model/split.ts';
import type { Scene } from '../providers/provider.ts';
import { firstSight } from './gate.ts';
import { ourLabels, withAnnotation } from './ownership.ts';
import type { Situation } from './situation.ts';
import type { Change } from './snapshot.ts';
import { isListedAs } from './survey.ts';
import { decisionsOf } from './wanted.ts';

/** What a Service's annotation holds. It names its Service, so that a manifest copied elsewhere brings nothing along. */
const serviceCopySchema = object({
  namespace: v.string(),
  service: v.string(),
  uid: v.optional(v.string()),
  split: splitCopySchema,
});

interface Saved {
  /** That of the Split which it was made from. */
  uid?: string;
  split: SplitCopy;
}

function savedOnService({ service, namespace, name }: Scene): Saved | undefined {
  const saved = readJson(serviceCopySchema, service?.metadata.annotations?.[SPLIT_COPY_ANNOTATION]);
  return saved?.namespace === namespace && saved.service === name ? saved : undefined;
}

/** The most trusted first. */
function savedCopies({ recorded, scene }: Situation): Saved[] {
  const inRoutes = recorded.flatMap(({ split, source }) => (split ? [{ split, uid: source?.uid }] : []));
  const isGuess = ({ split }: Saved): boolean => isThisService(split.guessedFor, scene);
  const all = [...inRoutes, ...[savedOnService(scene) ?? []].flat()];
  return [...all.filter((saved) => !isGuess(saved)), ...all.filter(isGuess)];
}

function isThisService(uid: string | undefined, { service }: Scene): boolean {
  return uid !== undefined && uid === service?.metadata.uid;
}

/** We made the Split from what we found, and nobody has confirmed it. A restored one was made for another uid. */
export function isGuess(split: Split, scene: Scene): boolean {
  const { annotations, generation } = split.metadata;
  return isThisService(annotations?.[GUESSED_ANNOTATION], scene) && generation === 1 && !gitOpsOwnerOf(split);
}

export function copyOf(split: Split, decisions: Decisions, scene: Scene): SplitCopy {
  const { settled } = decisions;
  return {
    spec: split.spec,
    ...decisions,
    // The spec beside it says as much.
    settled: settled && { ...settled, untilRampRemoved: undefined },
    guessedFor: isGuess(split, scene) ? scene.service?.metadata.uid : undefined,
  };
}

export function hasSavedCopy(situation: Situation): boolean {
  return savedCopies(situation).length > 0;
}

/** A lost Split comes back from a copy. Its spec is never written again, so a guess is marked as one. */
export function createSplit(situation: Situation): Change {
  const { scene, surveys, versions, strays } = situation;
  const { namespace, name, service } = scene;
  const copy = savedCopies(situation)[0]?.split;
  const spec = copy?.spec ?? {
    weights: firstSight(scene, surveys, versions, strays).weights,
    failover: true,
    suspend: false,
  };
  const guessedFor = copy ? copy.guessedFor : service?.metadata.uid;
  const annotations = guessedFor === undefined ? undefined : { [GUESSED_ANNOTATION]: guessedFor };
  const metadata = { name, namespace, labels: ourLabels(name), annotations };
  return { action: 'create', after: { apiVersion: apiVersionOf(SPLITS), kind: SPLITS.kind, metadata, spec } };
}

/** A restored route has brought the Split that our guess took the place of. The guess goes, and that one is made. */
export function isOutranked(split: Split, situation: Situation): boolean {
  const { scene } = situation;
  const isEarlier = ({ uid, split: copy }: Saved): boolean =>
    uid !== split.metadata.uid && !isThisService(copy.guessedFor, scene);
  return isGuess(split, scene) && savedCopies(situation).some(isEarlier);
}

/** Copies that were made from an earlier Split, and that this one has not yet had the chance to learn from. */
function newlyRestored(situation: Situation, { metadata, status }: Split): Saved[] {
  const { scene } = situation;
  const onRoutes = scene.objects
    .filter(
      (route) => route.metadata.namespace === scene.namespace && !status?.routes?.some((one) => isListedAs(route, one)),
    )
    .flatMap((route) => routingIn(readRecord(route), scene.namespace, scene.name) ?? [])
    .flatMap(({ split, source }) => (split ? [{ split, uid: source?.uid }] : []));
  return [...onRoutes, ...[savedOnService(scene) ?? []].flat()].filter(({ uid }) => uid !== metadata.uid);
}

export interface Remembered {
  decisions: Decisions;
  /** For the status. */
  restored?: true;
}

/** A restored Split has no status. What had been decided comes with a copy, which may be restored long after it. */
export function remembered(situation: Situation, split: Split): Remembered {
  const { spec, status = {}, metadata } = split;
  const withSameSpec = (copies: Saved[]): SplitCopy | undefined =>
    copies.find((one) => sameJson(one.split.spec, spec))?.split;
  const isNew = status.recordedGeneration === undefined;
  const mayLearn = metadata.generation === 1 && !status.restored;
  const copy = withSameSpec(isNew ? savedCopies(situation) : mayLearn ? newlyRestored(situation, split) : []);
  return copy
    ? { decisions: decisionsOf(copy), restored: true }
    : { decisions: decisionsOf(status), restored: status.restored };
}

/**
 * A restore skips what exists already, and we generate routes as soon as the Service is back, so those cannot bring a
 * copy. The Service carries one instead. `saved` undefined removes it.
 */
export function copyOnService(scene: Scene, saved: Saved | undefined): Change[] {
  const { service, namespace, name } = scene;
  if (!service) return [];
  const { [SPLIT_COPY_ANNOTATION]: stored, ...annotations } = service.metadata.annotations ?? {};
  if (!saved) {
    const after = { ...service, metadata: { ...service.metadata, annotations } };
    return stored === undefined ? [] : [{ action: 'update', before: service, after }];
  }
  if (sameJson(savedOnService(scene)?.split, saved.split)) return [];
  const text = canonicalJson({ namespace, service: name, ...saved });
  return [{ action: 'update', before: service, after: withAnnotation(service, SPLIT_COPY_ANNOTATION, text) }];
}

/** With no Split, our marks are a backup that is still being restored, unless we are known to have written them here. */
export function isBeingRestored({ scene, surveys, snapshot }: Situation): boolean {
  const { splitDeletedAt } = snapshot;
  // A deletion says nothing of what was created after it. Creation times are in whole seconds.
  const isNewer = ({ metadata }: KubeObject): boolean =>
    splitDeletedAt === undefined || Date.parse(metadata.creationTimestamp ?? '') + 1000 > splitDeletedAt;
  const isRestored = surveys
    .flatMap(({ sightings }) => sightings)
    .filter(({ route, stored }) => stored && route.metadata.namespace === scene.namespace)
    .some(({ route, record }) => record.writtenOn?.uid !== route.metadata.uid && isNewer(route));
  return isRestored || (savedOnService(scene) !== undefined && scene.service !== undefined && isNewer(scene.service));
}
