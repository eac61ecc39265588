/** For each installed provider: how versions are addressed, and what each of the user's routes does with the Service. */
import { controllerOf, isTerminating, type KubeObject } from '../kube/objects.ts';
import { uniqueBy } from '../model/json.ts';
import { ADOPT_ANNOTATION, SERVICE_LABEL, STAMPS_ANNOTATION } from '../model/labels.ts';
import { SUBSET_PREFIX } from '../model/names.ts';
import {
  type Addressing,
  type Backend,
  blankRecord,
  hasNewerRecord,
  type RouteRecord,
  type Routing,
  readRecord,
  routingIn,
  withRouting,
} from '../model/record.ts';
import type { RouteRole } from '../model/split.ts';
import type { BackendFamily, Provider, Scene, Usage } from '../providers/provider.ts';
import { isRouteOf, providersIn } from '../providers/registry.ts';
import { isOurs } from './ownership.ts';

export interface Sighting {
  route: KubeObject;
  record: RouteRecord;
  /** What its record says of this Service. */
  stored?: Routing;
  addressing: Addressing;
  usage: Usage;
  /** Undefined where it sends the Service nothing. */
  role?: RouteRole;
  /** Why we do not adopt it. */
  refusal?: string;
  /** Not even to take our own marks off. */
  isUntouchable: boolean;
}

export interface Survey {
  provider: Provider;
  addressing: Addressing;
  sightings: Sighting[];
  /** Ours, as stored. */
  generated: KubeObject[];
  relays: KubeObject[];
  /** All of the above, and any other route of the provider's in the scene. */
  routes: KubeObject[];
}

const UNUSED: Usage = { carries: false, splits: [], pins: [], callers: [] };

/** A name in the user's original must go on meaning its version after the user deletes what it named. */
function withFormerAliases(addressing: Addressing, record: RouteRecord, stored: Routing | undefined): Addressing {
  const current = [...addressing.backends, ...(addressing.aliases ?? [])];
  const former = [...(stored?.aliases ?? []), ...(stored?.backends ?? [])]
    .filter(({ name }) => !current.some((backend) => backend.name === name))
    .filter(({ name }) => JSON.stringify(record.edits.slots ?? []).includes(JSON.stringify(name)))
    .map((alias) => ({ ...alias, gone: true as const }));
  const aliases = uniqueBy([...(addressing.aliases ?? []), ...former], ({ name }) => name);
  return { ...addressing, aliases: aliases.length > 0 ? aliases : undefined };
}

function whyUntouchable(route: KubeObject): string | undefined {
  const owner = controllerOf(route);
  if (owner) return `it belongs to ${owner.kind}/${owner.name}. Let only one of the two manage this Service`;
  return hasNewerRecord(route) ? 'a later release of trafficsplit manages it. Upgrade this one' : undefined;
}

function isInReach({ metadata }: KubeObject, scene: Scene): boolean {
  return metadata.namespace === scene.namespace || metadata.annotations?.[ADOPT_ANNOTATION] === 'true';
}

function sight(provider: Provider, route: KubeObject, shared: Addressing, scene: Scene): Sighting {
  const record = readRecord(route) ?? blankRecord();
  const stored = routingIn(record, scene.namespace, scene.name);
  const addressing = withFormerAliases(shared, record, stored);
  const routing = { ...addressing, namespace: scene.namespace, service: scene.name, weights: stored?.weights ?? [] };
  const found = provider.inspect(route, withRouting(record, { ...routing, takeOver: scene.takeOver }), scene) ?? UNUSED;
  // Otherwise anyone who can write a route in any namespace could make us withdraw ours.
  const usage = isInReach(route, scene) ? found : { ...found, claims: undefined };
  const untouchable = whyUntouchable(route);
  const outOfReach = isInReach(route, scene)
    ? undefined
    : `it is in another namespace. Annotate it ${ADOPT_ANNOTATION}: "true" to let the split manage it`;
  const refusal = usage.carries ? (untouchable ?? outOfReach ?? (stored ? undefined : usage.obstacle)) : undefined;
  return {
    route,
    record,
    stored,
    addressing,
    usage,
    refusal,
    role: roleOf(usage, refusal),
    isUntouchable: !!untouchable,
  };
}

function roleOf({ carries, bypass, pins }: Usage, refusal: string | undefined): RouteRole | undefined {
  if (carries) return refusal ? 'bypass' : 'adopted';
  if (bypass) return 'bypass';
  return pins.length > 0 ? 'pinned' : undefined;
}

export function surveyOf(scene: Scene): Survey[] {
  const addressings = new Map<BackendFamily, Addressing>();
  const providers = providersIn(scene);
  const listed = new Set(providers.flatMap((provider) => provider.listed?.routes ?? []));
  const variantsOf = (family: BackendFamily): string[] =>
    providers.flatMap((provider) => (provider.backends === family && provider.variants?.(scene)) || []);
  return providers.map((provider) => {
    const addressing =
      addressings.get(provider.backends) ?? provider.backends.address(scene, variantsOf(provider.backends));
    addressings.set(provider.backends, addressing);
    const routes = provider.listed?.routes ?? scene.objects.filter((object) => isRouteOf(provider, object));
    const present = routes.filter((route) => !isTerminating(route) && (provider.listed || !listed.has(route)));
    const ours = present.filter((route) => isOurs(route, scene));
    const isRelay = ({ metadata }: KubeObject): boolean => metadata.annotations?.[STAMPS_ANNOTATION] !== undefined;
    return {
      provider,
      addressing,
      routes,
      generated: ours.filter((route) => !isRelay(route)),
      relays: ours.filter(isRelay),
      sightings: present
        .filter((route) => route.metadata.labels?.[SERVICE_LABEL] === undefined || controllerOf(route))
        .map((route) => sight(provider, route, addressing, scene)),
    };
  });
}

/** The names that routes carrying the split may reach each version by. Subsets are left out: no metric names one. */
export function backendsOf(surveys: Survey[]): Backend[] {
  const byRoute = surveys.flatMap(({ provider, sightings }) =>
    sightings.flatMap(({ route, addressing }) => provider.metricNames?.(route, addressing) ?? []),
  );
  return surveys
    .flatMap(({ addressing, sightings, generated }) => [
      ...sightings.filter(({ role }) => role === 'adopted').map((sighting) => sighting.addressing),
      ...(generated.length > 0 ? [addressing] : []),
    ])
    .flatMap(({ backends, aliases = [] }) => [...backends, ...aliases.filter(({ gone }) => !gone)])
    .filter(({ name }) => !name.startsWith(SUBSET_PREFIX))
    .concat(byRoute);
}
