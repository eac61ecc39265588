/**
 * Make before break, for the objects that routes name. Both waits are stamped on the object, so they survive a restart:
 *
 *   wanted    {madeAt: 12:00:00}                         a route may name it after the propagation delay
 *   unwanted  {madeAt: 12:00:00, unusedSince: 12:05:00}  it goes after the drain time, unless a route names it again
 */

import { identityOf, isTerminating, type KindSpec, type KubeObject, withAnnotation } from '../../kube/objects.ts';
import { canonicalJson, orNothing, uniqueBy } from '../../model/json.ts';
import { STAMPS_ANNOTATION } from '../../model/labels.ts';
import { isOurs } from '../../model/ownership.ts';
import type { Backend } from '../../model/record.ts';
import { propagationDelayMs } from '../../model/settings.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Finding, ProviderName } from '../../model/split.ts';
import { type Stamp, stampsOf } from '../../model/stamps.ts';
import { earliest, isoTime, notAfter } from '../../model/time.ts';
import type { BackendObject, OwnBackend } from '../../providers/backends.ts';
import { type Change, hasFailed, type RemovalGuard } from '../change.ts';
import type { PlanContext } from '../observe/context.ts';
import { changeTo, markedAsOurs, nameTaken, storedAs } from '../our-objects.ts';

/** One sort of object that routes name: a family's backends, or a provider's companions. */
export interface BackendSet {
  provider: ProviderName;
  /** Our stored objects of this sort. */
  live: KubeObject[];
  wanted: OwnBackend[];
  /** Every backend that a route could name, wanted or not. */
  known: OwnBackend[];
  build(backends: OwnBackend[]): BackendObject[];
  serverFields?: readonly string[];
  /** The objects hold weights themselves, so a route must not name one that could not be written. */
  holdsWeights?: boolean;
  /** The routes that may name a backend, and how to tell. */
  routes: KubeObject[];
  routeKinds: readonly KindSpec[];
  namedBy(route: KubeObject): string[];
  /** Other routes may exist unseen, so no backend can be known to be unused. */
  isPartial: boolean;
}

export interface BackendPlan {
  /** To come before the routes' changes. */
  writes: Change[];
  /** To come after them. */
  removals: Change[];
  /** From when each backend may be named. One that cannot be made is absent. */
  usableAt: Map<string, number>;
  /** Unwanted, but a route still names them. */
  held: string[];
  findings: Finding[];
  wakeAt?: number;
}

function stamped(object: KubeObject, stamps: Stamp[]): KubeObject {
  return withAnnotation(object, STAMPS_ANNOTATION, canonicalJson(stamps));
}

/**
 * An unwanted backend keeps its bridge while it drains, for a gateway that has not caught up. One that a route goes on
 * naming is someone's pin, which must not reach another version for longer than the drain time.
 */
function unwantedStamp(stamp: Stamp, isNamed: boolean, drainTimeMs: number, now: number): Stamp {
  const { bridge, bridgedSince = isoTime(now), unusedSince = isoTime(now), ...rest } = stamp;
  const isBridged = bridge !== undefined && !(isNamed && now >= Date.parse(bridgedSince) + drainTimeMs);
  return { ...rest, ...(isBridged && { bridge, bridgedSince }), ...(!isNamed && { unusedSince }) };
}

/** The stamps as they should be now. Those that have drained are gone. */
function nextStamps(set: BackendSet, stored: Stamp[], drainTimeMs: number, now: number): Stamp[] {
  const unwanted = stored.filter(({ name }) => !set.wanted.some((backend) => backend.name === name));
  const named = new Set(unwanted.length > 0 ? set.routes.flatMap((route) => set.namedBy(route)) : []);
  return [
    ...set.wanted.map((backend) => ({
      ...backend,
      madeAt: stored.find(({ name }) => name === backend.name)?.madeAt ?? isoTime(now),
    })),
    ...unwanted
      .map((stamp) => unwantedStamp(stamp, set.isPartial || named.has(stamp.name), drainTimeMs, now))
      .filter(({ unusedSince }) => unusedSince === undefined || now < Date.parse(unusedSince) + drainTimeMs),
  ].sort((a, b) => (a.name < b.name ? -1 : 1));
}

function guardFor(set: BackendSet, state: ServiceState, names: string[]): RemovalGuard {
  return {
    kinds: set.routeKinds,
    namespaces: [...new Set([state.namespace, ...set.routes.map(({ metadata }) => metadata.namespace ?? '')])],
    isNamedBy: (route) => set.namedBy(route).some((name) => names.includes(name)),
  };
}

/**
 * An object whose stamps were wiped is taken to hold every known backend that would be put in it, or else one of its own
 * name, so that all of them still drain.
 */
function heldBy(object: KubeObject, set: BackendSet, now: number): Stamp[] {
  const stamps = stampsOf(object).map((stamp) => ({
    ...stamp,
    madeAt: notAfter(stamp.madeAt, now),
    unusedSince: notAfter(stamp.unusedSince, now),
    bridgedSince: notAfter(stamp.bridgedSince, now),
  }));
  if (stamps.length > 0) return stamps;
  const { holds = [] } = set.build(set.known).find((one) => identityOf(one.object) === identityOf(object)) ?? {};
  const backends = orNothing(set.known.filter(({ name }) => holds.includes(name)));
  const madeAt = isoTime(now);
  return (backends ?? [{ name: object.metadata.name, version: '' }]).map((backend) => ({ ...backend, madeAt }));
}

function isIn(list: Backend[], name: string): boolean {
  return list.some((other) => other.name === name);
}

/**
 * From when the backends in an object that could not be written may be named: those that it holds as it is stored.
 * A stamp that is lost or in the future cannot be mended then, so it is not waited for.
 */
function usableAsStored(
  existing: KubeObject | undefined,
  set: BackendSet,
  state: ServiceState,
  now: number,
): [string, number][] {
  return (existing ? heldBy(existing, set, now) : []).map(({ name, madeAt }) => [
    name,
    Date.parse(madeAt) < now ? Date.parse(madeAt) + propagationDelayMs(state.settings) : now,
  ]);
}

/** A removal may be held up by its guard, and must not hold up an addition to the same object. It comes in the next plan. */
function stampsFor(state: ServiceState, set: BackendSet, live: KubeObject[], now: number): Stamp[] {
  const stored = uniqueBy(
    live.flatMap((object) => heldBy(object, set, now)),
    ({ name }) => name,
  );
  const added = set.build(set.wanted.filter(({ name }) => !isIn(stored, name)));
  const isAddingToStored = added.some(({ object }) => live.some((one) => identityOf(one) === identityOf(object)));
  return nextStamps(set, stored, isAddingToStored ? Infinity : state.settings.drainTimeMs, now);
}

/** For an object that can no longer be built, and so only drains. */
function restamp(object: KubeObject, stamps: Stamp[], set: BackendSet, now: number): Change[] {
  const { provider } = set;
  const own = stamps.filter(({ name }) => isIn(heldBy(object, set, now), name));
  if (own.length === 0) return [{ action: 'delete', before: object, provider }];
  const isStamped = canonicalJson(own) === object.metadata.annotations?.[STAMPS_ANNOTATION];
  return isStamped ? [] : [{ action: 'update', before: object, after: stamped(object, own), provider }];
}

interface ObjectPlan {
  changes?: Change[];
  usableAt?: [string, number][];
  findings?: Finding[];
}

function planObject(
  { state, feedback, now }: PlanContext,
  set: BackendSet,
  object: KubeObject,
  own: Stamp[],
): ObjectPlan {
  const existing = storedAs(object, state);
  if (existing && !isOurs(existing, state)) return { findings: [nameTaken(existing, state, set.provider)] };
  if (existing && isTerminating(existing)) return {};
  if (hasFailed(object, feedback.failures))
    return { usableAt: set.holdsWeights ? [] : usableAsStored(existing, set, state, now) };
  return {
    changes: changeTo(stamped(markedAsOurs(object, state), own), existing, set.provider, set.serverFields),
    usableAt: own.map(({ name, madeAt }) => [name, Date.parse(madeAt) + propagationDelayMs(state.settings)]),
  };
}

/** A backend that several objects hold may be named only once each of them has it. */
function usableInAll(built: BackendObject[], plans: ObjectPlan[]): Map<string, number> {
  const lacking = built.flatMap(({ holds }, index) =>
    holds.filter((name) => !plans[index]?.usableAt?.some(([usable]) => usable === name)),
  );
  return new Map(plans.flatMap(({ usableAt = [] }) => usableAt).filter(([name]) => !lacking.includes(name)));
}

export function planBackendSet(context: PlanContext, set: BackendSet): BackendPlan {
  const { state, now } = context;
  const live = set.live.filter((object) => !isTerminating(object));
  const stamps = stampsFor(state, set, live, now);
  // An object of which nothing says what version it holds cannot be built anew.
  const built = set.build(stamps.filter(({ name, version }) => isIn(set.wanted, name) || version !== ''));
  const stampsOfAll = (names: string[]): Stamp[] => stamps.filter(({ name }) => names.includes(name));
  const plans = built.map(({ object, holds }) => planObject(context, set, object, stampsOfAll(holds)));
  const isBuilt = (name: string): boolean => built.some(({ holds }) => holds.includes(name));
  const unbuilt = live.filter((one) => !built.some(({ object }) => identityOf(object) === identityOf(one)));

  const changes = [
    ...plans.flatMap((one) => one.changes ?? []),
    ...unbuilt.flatMap((one) =>
      restamp(
        one,
        stamps.filter(({ name }) => !isBuilt(name)),
        set,
        now,
      ),
    ),
  ];
  const droppedBy = ({ before }: Change): string[] =>
    (before ? heldBy(before, set, now) : []).map(({ name }) => name).filter((name) => !isIn(stamps, name));
  const waits = stamps.flatMap(({ unusedSince, bridgedSince }) => unusedSince ?? bridgedSince ?? []);
  return {
    writes: changes.filter((change) => droppedBy(change).length === 0),
    removals: changes
      .filter((change) => droppedBy(change).length > 0)
      .map((change) => ({ ...change, guard: guardFor(set, state, droppedBy(change)) })),
    usableAt: usableInAll(built, plans),
    held: stamps
      .filter(({ name, unusedSince }) => !set.isPartial && !unusedSince && !isIn(set.wanted, name))
      .map(({ name }) => name),
    findings: plans.flatMap(({ findings = [] }) => findings),
    wakeAt: earliest(waits.map((since) => Date.parse(since) + state.settings.drainTimeMs).filter((time) => time > now)),
  };
}
