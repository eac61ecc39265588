/** Brings one provider's relays and routes to a routing. Each route depends only on the objects that it names. */
import type { KubeObject } from '../kube/objects.ts';
import { type Routing, readRecord, routingIn } from '../model/record.ts';
import type { Finding, RouteStatus } from '../model/split.ts';
import { stampsOf } from '../model/stamps.ts';
import type { Weights } from '../model/weights.ts';
import type { Scene, Usage } from '../providers/provider.ts';
import { isUsersOwn, keepRelays } from './backends.ts';
import { generatedStatus, sightingStatus } from './coverage.ts';
import { isOurs } from './ownership.ts';
import { type RouteOutcome, releaseAdopted, rewriteAdopted, rewriteGenerated } from './route-changes.ts';
import { type Change, type Failure, hasFailed, objectOf } from './snapshot.ts';
import type { Sighting, Survey } from './survey.ts';
import { type Choice, chooseCourse, type Target } from './timing.ts';
import type { Upkeep } from './upkeep.ts';
import { areBackendsUnlisted } from './unlisted.ts';

/** A route that we generate. */
export interface Generation {
  plain: KubeObject;
  live: KubeObject | undefined;
  usage: Usage | undefined;
}

export interface ProviderInput {
  scene: Scene;
  survey: Survey;
  generations: Generation[];
  backends: Upkeep | undefined;
  target: Target | undefined;
  failures: Failure[];
  now: number;
}

/** One route, once the changes are made. */
export interface RouteState {
  /** Undefined for one that sends the Service nothing, or is yet to be written. */
  status?: RouteStatus;
  /** It should carry the split. */
  isCarrier: boolean;
  /** It says `Lane.weights`. */
  isFollowing: boolean;
  /** Callers of ours that it takes over depend on it. */
  replacesOurs: boolean;
  weights?: Weights;
}

export interface Lane {
  relays: Change[];
  changes: Change[];
  breaks: Change[];
  findings: Finding[];
  routes: RouteState[];
  isPartial?: boolean;
  waitUntil?: number;
  wakeAt?: number;
}

function storedIn(route: KubeObject | undefined, { namespace, name }: Scene): Routing | undefined {
  return routingIn(readRecord(route), namespace, name);
}

function choiceOf({ scene, survey, generations, backends, target, now }: ProviderInput): Choice {
  if (!target || areBackendsUnlisted(survey)) return { isUrgent: false };
  const adopted = survey.sightings.filter(({ role }) => role === 'adopted');
  if (adopted.length + generations.length === 0) return { course: target.course, isUrgent: false };
  const made = scene.objects.filter((object) => isOurs(object, scene));
  const names = made.flatMap((object) => [object.metadata.name, ...stampsOf(object).map(({ name }) => name)]);
  const stored = [...adopted.map((one) => one.stored), ...survey.generated.map((route) => storedIn(route, scene))];
  const exists = (name: string): boolean => isUsersOwn(survey, name) || names.includes(name);
  return chooseCourse(
    target,
    { survey, kept: backends, stored: stored.filter((one) => one !== undefined), exists },
    now,
  );
}

/** Outcomes are in the order of the sightings, then of the generations. None: the routes stay as they are. */
function statesOf(input: ProviderInput, outcomes: RouteOutcome[], weights?: Weights): RouteState[] {
  const { scene, survey, generations, failures } = input;
  const { name } = survey.provider;
  const isWritten = (outcome: RouteOutcome | undefined): boolean =>
    outcome !== undefined && !outcome.isStuck && !outcome.changes.some((one) => hasFailed(objectOf(one), failures));
  const ofUser = (sighting: Sighting, index: number): RouteState => {
    const isCarrier = sighting.role === 'adopted';
    const isFollowing = isCarrier && isWritten(outcomes[index]);
    return {
      status: sightingStatus(name, sighting, scene, isFollowing ? outcomes[index]?.edits : undefined),
      isCarrier,
      isFollowing,
      replacesOurs: isCarrier && (sighting.usage.claims !== undefined || !survey.provider.isMesh),
      weights: isFollowing ? weights : sighting.stored?.weights,
    };
  };
  const ofOurs = ({ plain, live, usage }: Generation, index: number): RouteState => {
    const isFollowing = isWritten(outcomes[survey.sightings.length + index]);
    return {
      status: live || isFollowing ? generatedStatus(name, plain, usage) : undefined,
      isCarrier: true,
      isFollowing,
      replacesOurs: true,
      weights: isFollowing ? weights : storedIn(live, scene)?.weights,
    };
  };
  return [...survey.sightings.map(ofUser), ...generations.map(ofOurs)];
}

function rewriteAll({ scene, survey, generations }: ProviderInput, routing: Routing): RouteOutcome[] {
  const { provider, sightings } = survey;
  const outcomes = [
    ...sightings.map((sighting) =>
      sighting.role === 'adopted'
        ? rewriteAdopted(provider, scene, sighting, { ...routing, ...sighting.addressing, takeOver: sighting.takeOver })
        : releaseAdopted(provider, scene, sighting, 'restore'),
    ),
    ...generations.map((generation) =>
      rewriteGenerated({ provider, scene, ...generation }, { ...routing, aliases: undefined }),
    ),
  ];
  const isAllStuck = provider.listed !== undefined && outcomes.some(({ isStuck }) => isStuck);
  return isAllStuck ? outcomes.map((outcome) => ({ ...outcome, changes: [], isStuck: true })) : outcomes;
}

export function planProvider(input: ProviderInput): Lane {
  const { scene, survey, generations, failures, now } = input;
  const { course, waitUntil, isPartial, isUrgent } = choiceOf(input);
  const held = (): Lane => ({
    relays: [],
    changes: [],
    breaks: [],
    findings: [],
    routes: statesOf(input, []),
    waitUntil,
  });
  if (!course) return held();

  const base: Routing = { ...course, ...survey.addressing, namespace: scene.namespace, service: scene.name };
  const carriers = [
    ...survey.sightings.filter(({ role }) => role === 'adopted').map(({ route }) => route),
    ...generations.map(({ plain }) => plain),
  ];
  const wanted = survey.provider.relays?.(scene, { ...base, takeOver: scene.takeOver }, carriers) ?? [];
  const kept = keepRelays(scene, survey, wanted, failures, now);
  // A route does without a relay that cannot be written, and holds the weights itself.
  const relays = wanted.map(({ metadata }) => metadata.name).filter((name) => kept.usableAt.has(name));
  const relaysAt = Math.max(0, ...relays.map((name) => kept.usableAt.get(name) ?? 0));
  if (relaysAt > now && !isUrgent)
    return { ...held(), relays: kept.makes, findings: kept.findings, waitUntil: relaysAt };

  const outcomes = rewriteAll(input, { ...base, relays: relays.length > 0 ? relays : undefined });
  return {
    relays: kept.makes,
    changes: outcomes.flatMap(({ changes }) => changes),
    breaks: kept.breaks,
    findings: [...kept.findings, ...outcomes.flatMap(({ findings }) => findings)],
    routes: statesOf(input, outcomes, course.weights),
    isPartial,
    waitUntil,
    wakeAt: kept.wakeAt,
  };
}
