/** The third stage: which backends and companions should exist. */

import { isKind, type KubeObject, type Labels } from '../../kube/objects.ts';
import { uniqueBy } from '../../model/json.ts';
import { isOurs } from '../../model/ownership.ts';
import type { BackendFamily } from '../../providers/backends.ts';
import { stringsIn } from '../../providers/version-services.ts';
import type { PlanContext } from '../observe/context.ts';
import { areBackendsUnlisted, isUsersOwn, needsOurs, type ProviderRoutes, storedRoutings } from '../observe/routes.ts';
import { type BackendPlan, planBackendSet } from './lifecycle.ts';

export interface WantedBackends {
  /** The providers that have a route for the Service. */
  active: ProviderRoutes[];
  versions: string[];
  /** By version; see `widenedBackends`. */
  widened?: ReadonlyMap<string, Labels>;
}

function planFamily(context: PlanContext, first: ProviderRoutes, wanted: WantedBackends): BackendPlan {
  const { state } = context;
  const family = first.provider.backends;
  const sharing = context.providers.filter(({ provider }) => provider.backends === family);
  const active = sharing.find((one) => wanted.active.includes(one));
  const backends = active && !areBackendsUnlisted(first) ? first.addressing.backends : [];
  const known = [first.addressing, ...sharing.flatMap((found) => storedRoutings(state, found))].flatMap(
    (one) => one.backends,
  );
  return planBackendSet(context, {
    provider: (active ?? first).provider.name,
    live: state.objects.filter((object) => isOurs(object, state) && isKind(object, family.kind)),
    wanted: backends
      .filter(({ version, name }) => wanted.versions.includes(version) && needsOurs(first, name, state))
      .map((backend) => ({ ...backend, bridge: wanted.widened?.get(backend.version) })),
    known: uniqueBy(known, ({ name }) => name).filter(({ name }) => !isUsersOwn(first, name)),
    build: (list) => family.build(state, list),
    serverFields: family.serverFields,
    routes: sharing.flatMap(({ routes }) => routes),
    routeKinds: sharing.flatMap(({ provider }) => provider.routeKinds),
    isPartial: sharing.some(({ isPartial }) => isPartial),
    // Once the user defines a name too, a route that names it no longer needs ours.
    namedBy: (route) => family.namedBy(route, state).filter((name) => !isUsersOwn(first, name)),
  });
}

/** The wanted versions get a backend in the families of the active providers. Every other backend drains. */
export function planBackends(context: PlanContext, wanted: WantedBackends): Map<BackendFamily, BackendPlan> {
  const firsts = uniqueBy(context.providers, ({ provider }) => provider.backends);
  return new Map(firsts.map((first) => [first.provider.backends, planFamily(context, first, wanted)]));
}

export function planCompanions(
  context: PlanContext,
  { provider, companions, routes, isPartial }: ProviderRoutes,
  wanted: KubeObject[],
): BackendPlan {
  return planBackendSet(context, {
    provider: provider.name,
    live: companions,
    holdsWeights: true,
    known: [],
    wanted: wanted.map(({ metadata }) => ({ name: metadata.name, version: '' })),
    build: (list) =>
      list.flatMap(({ name }) =>
        wanted.filter(({ metadata }) => metadata.name === name).map((object) => ({ object, holds: [name] })),
      ),
    routes,
    routeKinds: provider.routeKinds,
    isPartial,
    namedBy: (route) => stringsIn(route.spec),
  });
}
