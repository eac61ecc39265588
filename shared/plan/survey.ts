/** For each installed provider: how versions are addressed, and what each of the user's routes does with the Service. */
import { controllerOf, isTerminating, type KubeObject } from '../kube/objects.ts';
import { uniqueBy } from '../model/json.ts';
import { ADOPT_ANNOTATION, RECORD_ANNOTATION, SERVICE_LABEL } from '../model/labels.ts';
import { SUBSET_PREFIX } from '../model/names.ts';
import {
  type Addressing,
  type Backend,
  blankRecord,
  type Edits,
  hasNewerRecord,
  type RouteRecord,
  type Routing,
  readRecord,
  routingIn,
  withRouting,
} from '../model/record.ts';
import type { RouteRole, RouteStatus } from '../model/split.ts';
import type { BackendFamily, Provider, Scene, Usage } from '../providers/provider.ts';
import { isRouteOf, providersIn } from '../providers/registry.ts';
import { isOurs } from './ownership.ts';
import { messageOf } from '../errors.ts';
import { sameKind } from '../script/catalog.ts';
import type { Unlisted } from './snapshot.ts';

export interface Sighting {
  route: KubeObject;
  record: RouteRecord;
  /** What its record says of this Service. */
  stored?: Routing;
  addressing: Addressing;
  usage: Usage;
  /** It has no record of this Service, and the status says that it carried the split. */
  isRecordLost: boolean;
  /** Its lone versions are to become part of the split. */
  takeOver?: true;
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
  /** Its kinds whose objects cannot be seen. */
  unlisted: Unlisted[];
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

/** A record may hold anything in the places whose shape is the route's own. That must not stop the other routes. */
function usageOf(provider: Provider, route: KubeObject, record: RouteRecord, scene: Scene): Usage {
  try {
    return provider.inspect(route, record, scene) ?? UNUSED;
  } catch (error) {
    const bypass = `it cannot be read (${messageOf(error)}). Remove its annotation ${RECORD_ANNOTATION}, and apply it again`;
    return route.metadata.namespace === scene.namespace ? { ...UNUSED, bypass } : UNUSED;
  }
}

function whyUntouchable(route: KubeObject): string | undefined {
  const owner = controllerOf(route);
  if (owner) return `it belongs to ${owner.kind}/${owner.name}. Let only one of the two manage this Service`;
  return hasNewerRecord(route) ? 'a later release of trafficsplit manages it. Upgrade this one' : undefined;
}

function isInReach({ metadata }: KubeObject, scene: Scene): boolean {
  return metadata.namespace === scene.namespace || metadata.annotations?.[ADOPT_ANNOTATION] === 'true';
}

/** The record with what the status remembers of our edits for one Service, which the route itself has lost. */
function withRememberedEdits(record: RouteRecord, remembered: Edits): RouteRecord {
  const { slots = [], pins = [], added = [] } = record.edits;
  const allSlots = uniqueBy([...slots, ...(remembered.slots ?? [])], ({ rule }) => rule);
  const edits = {
    ...remembered,
    slots: allSlots,
    pins: [...pins, ...(remembered.pins ?? [])].filter((key) => !allSlots.some(({ rule }) => rule === key)),
    added: [...added, ...(remembered.added ?? [])],
  };
  return { ...record, edits: remembered.original ? remembered : edits };
}

/** `known` is the route as the status lists it. Where its edits were too long for that, its lone versions are taken back. */
function recordOf(
  route: KubeObject,
  scene: Scene,
  known?: RouteStatus,
): Pick<Sighting, 'record' | 'stored' | 'takeOver' | 'isRecordLost'> {
  const record = readRecord(route) ?? blankRecord();
  const stored = routingIn(record, scene.namespace, scene.name);
  const { takeOver } = scene;
  if (stored || known?.role !== 'adopted') return { record, stored, takeOver, isRecordLost: false };
  if (known.edits) return { record: withRememberedEdits(record, known.edits), takeOver, isRecordLost: true };
  return { record, takeOver: known.pins ? takeOver : true, isRecordLost: true };
}

function sight(provider: Provider, route: KubeObject, shared: Addressing, scene: Scene, known?: RouteStatus): Sighting {
  const { record, stored, takeOver, isRecordLost } = recordOf(route, scene, known);
  const addressing = withFormerAliases(shared, record, stored);
  const routing = { ...addressing, namespace: scene.namespace, service: scene.name, weights: stored?.weights ?? [] };
  const found = usageOf(provider, route, withRouting(record, { ...routing, takeOver }), scene);
  // Otherwise anyone who can write a route in any namespace could make us withdraw ours.
  const mayClaim = route.metadata.namespace === scene.namespace || (isInReach(route, scene) && found.carries);
  const usage = mayClaim ? found : { ...found, claims: undefined };
  const untouchable = whyUntouchable(route);
  const outOfReach = isInReach(route, scene)
    ? undefined
    : `it is in another namespace. Annotate it ${ADOPT_ANNOTATION}: "true" to let the split manage it`;
  const refusal = usage.carries
    ? (untouchable ?? outOfReach ?? (stored || isRecordLost ? undefined : usage.obstacle))
    : undefined;
  return {
    route,
    record,
    stored,
    addressing,
    usage,
    takeOver,
    isRecordLost,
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

export function isListedAs(route: KubeObject, { kind, namespace, name }: RouteStatus): boolean {
  return route.kind === kind && route.metadata.namespace === namespace && route.metadata.name === name;
}

/** `known` are the routes in the stored status. */
export function surveyOf(scene: Scene, known: RouteStatus[] = []): Survey[] {
  const addressings = new Map<BackendFamily, Addressing>();
  const providers = providersIn(scene);
  const listed = new Set(providers.flatMap((provider) => provider.listed?.routes ?? []));
  const variantsOf = (family: BackendFamily): string[] =>
    providers.flatMap((provider) => (provider.backends === family && provider.variants?.(scene)) || []);
  return providers.map((provider) => {
    const addressing =
      addressings.get(provider.backends) ?? provider.backends.address(scene, variantsOf(provider.backends));
    addressings.set(provider.backends, addressing);
    const routes =
      provider.listed?.routes ??
      scene.objects.filter((object) => isRouteOf(provider, object) && (provider.isPermitted?.(object, scene) ?? true));
    const present = routes.filter((route) => !isTerminating(route) && (provider.listed || !listed.has(route)));
    const ours = present.filter((route) => isOurs(route, scene));
    const isRelay = (object: KubeObject): boolean => provider.isRelay?.(object) ?? false;
    return {
      provider,
      addressing,
      routes,
      unlisted: (scene.unlisted ?? []).filter(({ resource }) =>
        provider.kinds.some((kind) => sameKind(kind, resource)),
      ),
      generated: ours.filter((route) => !isRelay(route)),
      relays: ours.filter(isRelay),
      sightings: present
        .filter((route) => route.metadata.labels?.[SERVICE_LABEL] === undefined || controllerOf(route))
        .map((route) =>
          sight(
            provider,
            route,
            addressing,
            scene,
            known.find((one) => one.provider === provider.name && isListedAs(route, one)),
          ),
        ),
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
