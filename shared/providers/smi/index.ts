import { type KubeObject, withMetadata } from '../../kube/objects.ts';
import { sameJson } from '../../model/json.ts';
import { routeName } from '../../model/names.ts';
import type { RouteRecord, Routing } from '../../model/record.ts';
import { protocolOf } from '../../model/services.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { aboveZero } from '../../model/weights.ts';
import { type Links, serviceKey } from '../links.ts';
import {
  objectOfKind,
  type PlainRoute,
  type Provider,
  type Rewritten,
  type RouteRequest,
  type Usage,
} from '../provider.ts';
import { versionServices } from '../version-services.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import { entriesOf, ratiosOf } from '../weighted-rules/entries.ts';
import { stripsWeights } from '../weighted-rules/guard.ts';
import { rewriteWeightedRules } from '../weighted-rules/rewrite.ts';
import { isUsed, usageOfRules } from '../weighted-rules/usage.ts';
import { smiDialect } from './dialect.ts';
import { withWholeWeights } from './quantities.ts';
import { type Backend, serviceNameOf, TRAFFIC_SPLITS, type TrafficSplit } from './shapes.ts';

/** Where SMI's adapter for Istio looks for the gateways of the VirtualService that it writes. */
const GATEWAYS_ANNOTATION = 'VirtualService.v1alpha3.networking.istio.io/spec.gateways';

function backendsOf(route: KubeObject): Backend[] {
  return listOf((route as TrafficSplit).spec?.backends);
}

function withBackends(route: KubeObject, backends: Backend[]): TrafficSplit {
  const { spec } = route as TrafficSplit;
  return backends.length > 0 ? { ...route, spec: { ...spec, backends } } : (route as TrafficSplit);
}

function inWholeNumbers(route: KubeObject): TrafficSplit {
  return withBackends(route, withWholeWeights(backendsOf(route)));
}

function rootOf(route: KubeObject): string | undefined {
  return serviceNameOf((route as TrafficSplit).spec?.service, route.metadata.namespace);
}

function links(route: KubeObject): Links {
  const { namespace = '' } = route.metadata;
  const names = [rootOf(route), ...backendsOf(route).map(({ service }) => serviceNameOf(service, namespace))];
  return { keys: names.flatMap((name) => (name === undefined ? [] : [serviceKey(namespace, name)])) };
}

function inspect(route: KubeObject, record: RouteRecord, state: ServiceState): Usage | undefined {
  const usage = usageOfRules(smiDialect, inWholeNumbers(route), record, state);
  // One with `matches` leaves all other requests to the root Service, so those still need a TrafficSplit.
  const isClaim =
    route.metadata.namespace === state.namespace &&
    rootOf(route) === state.name &&
    !(route as TrafficSplit).spec?.matches?.length;
  if (!isUsed(usage) && !isClaim) return undefined;
  return {
    ...usage,
    callers: ['mesh'],
    claims: isClaim ? 'all' : undefined,
  };
}

/**
 * A root may not be its own backend, so on release the share of a version that the user has no Service for cannot go
 * to the plain one. The user's backends divide it instead.
 */
function withinUsersBackends(routing: Routing, route: KubeObject, { edits }: RouteRecord): Routing {
  if (routing.leave !== 'restore' || rootOf(route) !== routing.service) return routing;
  const original = (edits.slots?.[0]?.original ?? []) as Backend[];
  const own = entriesOf({ dialect: smiDialect, route, routings: [routing] }, original).filter(
    ({ reach }) => reach?.to === 'version' && reach.usersOwn,
  );
  const earlier = ratiosOf(own);
  const present = routing.weights.filter(({ version }) => earlier.some((one) => one.version === version));
  return { ...routing, weights: [present, aboveZero(earlier)].find(({ length }) => length > 0) ?? routing.weights };
}

function rewrite(route: KubeObject, record: RouteRecord): Rewritten {
  const whole = inWholeNumbers(route);
  const services = record.services.map((routing) => withinUsersBackends(routing, route, record));
  const result = rewriteWeightedRules(smiDialect, whole, { ...record, services });
  const asSpelled = sameJson(whole.spec, route.spec) ? record.edits.spelled : backendsOf(route);
  if (result.record.edits.slots) {
    return { ...result, record: { ...result.record, edits: { ...result.record.edits, spelled: asSpelled } } };
  }
  if (sameJson(result.route.spec, whole.spec) && record.edits.spelled === undefined) return { ...result, route };
  // Weights that come back unchanged get the user's spelling again, where this API version allows it.
  const spelled = listOf(asSpelled as Backend[] | undefined);
  const isValid = route.apiVersion.endsWith('/v1alpha1') || spelled.every(({ weight }) => typeof weight === 'number');
  const isUnchanged = sameJson(withWholeWeights(spelled), backendsOf(result.route));
  return isValid && isUnchanged ? { ...result, route: withBackends(result.route, spelled) } : result;
}

/** A TrafficSplit has no ports, so one covers them all; and a root can have only one, so `spec.expose` alters it. */
function generate(state: ServiceState, { meshPorts, exposePort }: RouteRequest): PlainRoute[] {
  const { rootHost = state.name, gateways = [] } = (exposePort && state.spec.expose) || {};
  const isWanted = meshPorts.some((port) => protocolOf(port) !== 'udp');
  if (!isWanted && serviceNameOf(rootHost, state.namespace) === state.name) return [];
  const annotations = gateways.length > 0 ? { [GATEWAYS_ANNOTATION]: JSON.stringify(gateways) } : undefined;
  const spec = { service: rootHost, backends: [{ service: state.name, weight: 100 }] };
  const route = withMetadata(objectOfKind(state, TRAFFIC_SPLITS, routeName(state.name), spec), { annotations });
  return [{ route, coversMesh: isWanted, exposes: rootHost !== state.name || gateways.length > 0 }];
}

export const smi: Provider = {
  name: 'smi',
  capabilities: {
    isMesh: true,
    unsupported: {
      rules: 'smi cannot match requests and keep the weights for the rest',
      mirror: 'smi cannot mirror',
      sticky: 'smi cannot keep a client on a version',
    },
    admission: {
      stripsWeights: stripsWeights({
        rules: (object) => `[${object}.?spec.orValue({})]`,
        match: (spec) => `${spec}.?service`,
        destinations: (spec) => `${spec}.?backends.orValue([])`,
        name: (backend) => `${backend}.?service.orValue('').split('.')[0]`,
        details: (backend) => [`${backend}.?weight`],
      }),
    },
  },
  kinds: [TRAFFIC_SPLITS],
  routeKinds: [TRAFFIC_SPLITS],
  backends: versionServices,
  links,
  inspect,
  rewrite,
  generate,
};
