/**
 * Make before break, for the objects that routes name. A new one settles before it is used; an unwanted one goes only
 * after no route has named it for the drain time. Both times are stamped on the object, so they survive a restart.
 */
import { isKind, isTerminating, type KindSpec, type KubeObject } from '../kube/objects.ts';
import { canonicalJson } from '../model/json.ts';
import { STAMPS_ANNOTATION } from '../model/labels.ts';
import type { Backend } from '../model/record.ts';
import { settleTimeMs } from '../model/settings.ts';
import type { Finding, ProviderName } from '../model/split.ts';
import type { BackendObject, OwnBackend, Scene } from '../providers/provider.ts';
import { changeTo, isOurs, marked, nameTaken, storedAs, withAnnotation } from './ownership.ts';
import { type Change, earliest, type Failure, hasFailed, type RemovalGuard } from './snapshot.ts';
import { type Stamp, stampsOf } from '../model/stamps.ts';
import { isoTime, notAfter } from '../model/time.ts';

export { stampsOf };

export interface Duty {
  provider: ProviderName;
  failures: Failure[];
  /** Our stored objects of this sort. */
  live: KubeObject[];
  wanted: OwnBackend[];
  build(backends: OwnBackend[]): BackendObject[];
  serverFields?: readonly string[];
  /** The objects carry the split themselves, so a route must not name one that could not be written. */
  holdsWeights?: boolean;
  /** The routes that may name a backend, and how to tell. */
  routes: KubeObject[];
  routeKinds: readonly KindSpec[];
  /** Others may exist unseen, so no backend can be known to be unused. */
  isPartial: boolean;
  namedBy(route: KubeObject): string[];
}

export interface Upkeep {
  /** To come before, and after, the routes' changes. */
  makes: Change[];
  breaks: Change[];
  /** From when each backend may be named. One that cannot be made is absent. */
  usableAt: Map<string, number>;
  /** Unwanted, but a route still names them. */
  held: string[];
  findings: Finding[];
  wakeAt?: number;
}

export function ourObjects(scene: Scene, kinds: readonly Pick<KindSpec, 'group' | 'kind'>[]): KubeObject[] {
  return scene.objects.filter((object) => isOurs(object, scene) && kinds.some((kind) => isKind(object, kind)));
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
function nextStamps(duty: Duty, stored: Stamp[], drainTimeMs: number, now: number): Stamp[] {
  const unwanted = stored.filter(({ name }) => !duty.wanted.some((backend) => backend.name === name));
  const named = new Set(unwanted.length > 0 ? duty.routes.flatMap((route) => duty.namedBy(route)) : []);
  return [
    ...duty.wanted.map((backend) => ({
      ...backend,
      madeAt: stored.find(({ name }) => name === backend.name)?.madeAt ?? isoTime(now),
    })),
    ...unwanted
      .map((stamp) => unwantedStamp(stamp, duty.isPartial || named.has(stamp.name), drainTimeMs, now))
      .filter(({ unusedSince }) => unusedSince === undefined || now < Date.parse(unusedSince) + drainTimeMs),
  ].sort((a, b) => (a.name < b.name ? -1 : 1));
}

function guardFor(duty: Duty, scene: Scene, names: string[]): RemovalGuard {
  return {
    kinds: duty.routeKinds,
    namespaces: [...new Set([scene.namespace, ...duty.routes.map(({ metadata }) => metadata.namespace ?? '')])],
    isNamedBy: (route) => duty.namedBy(route).some((name) => names.includes(name)),
  };
}

/** An object whose stamps were wiped is taken to hold one backend of its own name, so that it still drains. */
function heldBy(object: KubeObject, now: number): Stamp[] {
  const stamps = stampsOf(object).map((stamp) => ({
    ...stamp,
    madeAt: notAfter(stamp.madeAt, now),
    unusedSince: notAfter(stamp.unusedSince, now),
    bridgedSince: notAfter(stamp.bridgedSince, now),
  }));
  return stamps.length > 0 ? stamps : [{ name: object.metadata.name, version: '', madeAt: isoTime(now) }];
}

function isIn(list: Backend[], name: string): boolean {
  return list.some((other) => other.name === name);
}

/**
 * From when the backends in an object that could not be written may be named: those that it holds as it is stored.
 * A stamp that is lost or in the future cannot be mended then, so it is not waited for.
 */
function usableAsStored(existing: KubeObject | undefined, scene: Scene, now: number): [string, number][] {
  return (existing ? heldBy(existing, now) : []).map(({ name, madeAt }) => [
    name,
    Date.parse(madeAt) < now ? Date.parse(madeAt) + settleTimeMs(scene.settings) : now,
  ]);
}

export function upkeep(scene: Scene, duty: Duty, now: number): Upkeep {
  const { provider, serverFields } = duty;
  const { drainTimeMs } = scene.settings;
  const live = duty.live.filter((object) => !isTerminating(object));
  const stored = live.flatMap((object) => heldBy(object, now));
  let stamps = nextStamps(duty, stored, drainTimeMs, now);
  // A removal may be held up by its guard, and must not hold up an addition to the same object. It comes in the next plan.
  const added = duty.build(duty.wanted.filter(({ name }) => !isIn(stored, name)));
  if (added.some(({ object }) => live.includes(storedAs(object, scene) as KubeObject))) {
    stamps = nextStamps(duty, stored, Infinity, now);
  }

  const result: Upkeep = { makes: [], breaks: [], usableAt: new Map(), held: [], findings: [] };
  const file = (changes: Change[], existing: KubeObject | undefined): void => {
    const dropped = (existing ? heldBy(existing, now) : [])
      .map(({ name }) => name)
      .filter((name) => !isIn(stamps, name));
    if (dropped.length === 0) result.makes.push(...changes);
    else result.breaks.push(...changes.map((change) => ({ ...change, guard: guardFor(duty, scene, dropped) })));
  };

  const unbuilt = new Set(live);
  const buildable = stamps.filter(
    ({ name }) => isIn(duty.wanted, name) || live.some((one) => isIn(stampsOf(one), name)),
  );
  for (const { object, holds } of duty.build(buildable)) {
    const existing = storedAs(object, scene);
    if (existing && !unbuilt.delete(existing)) {
      if (!isOurs(existing, scene)) result.findings.push(nameTaken(existing, scene, provider));
      continue;
    }
    if (hasFailed(object, duty.failures)) {
      if (!duty.holdsWeights)
        for (const [name, at] of usableAsStored(existing, scene, now)) result.usableAt.set(name, at);
      continue;
    }
    const own = stamps.filter(({ name }) => holds.includes(name));
    for (const { name, madeAt } of own) result.usableAt.set(name, Date.parse(madeAt) + settleTimeMs(scene.settings));
    file(changeTo(stamped(marked(object, scene), own), existing, provider, serverFields), existing);
  }
  for (const object of unbuilt) {
    const own = stamps.filter(({ name }) => isIn(heldBy(object, now), name));
    const isStamped = canonicalJson(own) === object.metadata.annotations?.[STAMPS_ANNOTATION];
    if (own.length === 0) file([{ action: 'delete', before: object, provider }], object);
    else if (!isStamped) file([{ action: 'update', before: object, after: stamped(object, own), provider }], object);
  }

  result.held = (duty.isPartial ? [] : stamps)
    .filter(({ name, unusedSince }) => !unusedSince && !isIn(duty.wanted, name))
    .map(({ name }) => name);
  result.wakeAt = earliest(
    stamps
      .flatMap(({ unusedSince, bridgedSince }) => unusedSince ?? bridgedSince ?? [])
      .map((since) => Date.parse(since) + drainTimeMs)
      .filter((time) => time > now),
  );
  return result;
}
