/** Keeps each family's backends, and each provider's relays. */
import type { KubeObject, Labels } from '../kube/objects.ts';
import type { Backend } from '../model/record.ts';
import type { BackendFamily, OwnBackend, Scene } from '../providers/provider.ts';
import { stringsIn } from '../providers/version-services.ts';
import type { Survey } from './survey.ts';
import { ourObjects, type Upkeep, upkeep } from './upkeep.ts';
import { areBackendsUnlisted, mayHideRoutes } from './unlisted.ts';
import type { Failure } from './snapshot.ts';

export function isUsersOwn({ addressing }: Survey, name: string): boolean {
  return addressing.aliases?.some((alias) => alias.name === name && !alias.gone) ?? false;
}

/** `versions` get a backend in the families of the `active` providers. Every other backend drains. */
export function keepBackends(
  scene: Scene,
  surveys: Survey[],
  wanted: { failures: Failure[]; active: Survey[]; versions: string[]; bridges?: ReadonlyMap<string, Labels> },
  now: number,
): Map<BackendFamily, Upkeep> {
  const families = new Map<BackendFamily, Upkeep>();
  for (const survey of surveys) {
    const family = survey.provider.backends;
    if (families.has(family)) continue;
    const users = surveys.filter(({ provider }) => provider.backends === family);
    const active = users.filter((user) => wanted.active.includes(user));
    const isWanted = ({ version, name }: Backend): boolean =>
      active.length > 0 &&
      !areBackendsUnlisted(survey) &&
      wanted.versions.includes(version) &&
      !isUsersOwn(survey, name);
    const duty = {
      provider: (active[0] ?? survey).provider.name,
      failures: wanted.failures,
      live: ourObjects(scene, [family.kind]),
      wanted: survey.addressing.backends
        .filter(isWanted)
        .map((backend) => ({ ...backend, bridge: wanted.bridges?.get(backend.version) })),
      build: (backends: OwnBackend[]) => family.build(scene, backends),
      serverFields: family.serverFields,
      routes: users.flatMap(({ routes }) => routes),
      routeKinds: users.flatMap(({ provider }) => provider.routeKinds),
      isPartial: users.some((user) => user.provider.listed?.isPartial || mayHideRoutes(user)),
      // Once the user defines a name too, a route that names it no longer needs ours.
      namedBy: (route: KubeObject) => family.namedBy(route, scene).filter((name) => !isUsersOwn(survey, name)),
    };
    families.set(family, upkeep(scene, duty, now));
  }
  return families;
}

export function keepRelays(
  scene: Scene,
  { provider, relays, routes, unlisted }: Survey,
  wanted: KubeObject[],
  failures: Failure[],
  now: number,
): Upkeep {
  return upkeep(
    scene,
    {
      provider: provider.name,
      failures,
      live: relays,
      holdsWeights: true,
      wanted: wanted.map(({ metadata }) => ({ name: metadata.name, version: '' })),
      build: (names) =>
        wanted
          .filter(({ metadata }) => names.some(({ name }) => name === metadata.name))
          .map((object) => ({ object, holds: [object.metadata.name] })),
      routes,
      routeKinds: provider.routeKinds,
      isPartial: unlisted.length > 0,
      namedBy: (route) => stringsIn(route.spec),
    },
    now,
  );
}
