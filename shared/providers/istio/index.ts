import { withRivals } from '../weighted-rules/neighbours.ts';
import { delegateKey, delegateKeyIn, rootsOf, unsupportedByRoots } from './delegates.ts';
import { rivalsOf, gatewayLinks } from './rivals.ts';
import { isKind, type KubeObject } from '../../kube/objects.ts';
import { type RouteRecord, routingIn } from '../../model/record.ts';
import type { Settings } from '../../model/settings.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Callers } from '../../model/split.ts';
import { type Links, serviceKey } from '../links.ts';
import type { Provider, Usage } from '../provider.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import { stripsWeights } from '../weighted-rules/guard.ts';
import { rewriteWeightedRules } from '../weighted-rules/rewrite.ts';
import { isUsed, usageOfRules } from '../weighted-rules/usage.ts';
import { istioDialect } from './dialect.ts';
import { generateVirtualServices, serverNameFindings } from './generate.ts';
import {
  addressesOf,
  DESTINATION_RULES,
  type DestinationRule,
  EVERYWHERE,
  fullHost,
  gatewaysOf,
  resolveHost,
  rulesOf,
  SECTIONS,
  VIRTUAL_SERVICES,
  type VirtualService,
} from './shapes.ts';
import { subsets } from './subsets.ts';
import { audienceOfRoute, visibilityOf } from './visibility.ts';

const WILDCARD_RULES_KEY = 'istio-wildcard-rules';

function keysOfHost(host: string | undefined, object: KubeObject, settings: Settings): string[] {
  const resolved = resolveHost(host ?? '', object, settings);
  const [name = '', namespace = ''] = resolved.split('.');
  return resolved === fullHost(name, namespace, settings) ? [serviceKey(namespace, name)] : [];
}

function links(object: KubeObject, settings: Settings): Links {
  if (isKind(object, DESTINATION_RULES)) {
    const host = (object as DestinationRule).spec?.host;
    return { keys: host?.startsWith('*') ? [WILDCARD_RULES_KEY] : keysOfHost(host, object, settings) };
  }
  const route = object as VirtualService;
  const hosts = [...(route.spec?.hosts ?? []), ...addressesOf(route).map(({ host }) => host)];
  const delegates = rulesOf(route).flatMap((rule) => delegateKeyIn(rule, route));
  const { keys, neighbours } = gatewayLinks(route);
  return {
    keys: [...hosts.flatMap((host) => keysOfHost(host, route, settings)), ...delegates, ...keys],
    neighbours,
    leadsTo: route.spec?.hosts?.length ? [] : [delegateKey(route.metadata.namespace, route.metadata.name)],
  };
}

/** A delegate has no gateways of its own: it serves the callers of the routes that delegate to it. */
function callersOf(route: VirtualService, state: ServiceState): Callers[] {
  const gateways = rootsOf(route, state).flatMap(({ root }) => gatewaysOf(root));
  return (['ingress', 'mesh'] as const).filter((callers) =>
    gateways.some((gateway) => (gateway === 'mesh') === (callers === 'mesh')),
  );
}

/** A route in another namespace replaces ours only if every caller can see it, and it has a rule for every request. */
function standsInForAll(route: VirtualService, state: ServiceState): boolean {
  const { metadata, spec = {} } = route;
  const isPublic = audienceOfRoute(route, state).includes(EVERYWHERE);
  return (
    metadata.namespace === state.namespace ||
    (isPublic && listOf(spec.http ?? spec.tcp).some(({ match }) => !match?.length))
  );
}

/** Sidecars use one VirtualService for a host and drop the rest, so any such route rules ours out. */
function claimsHost(route: VirtualService, state: ServiceState): boolean {
  const host = fullHost(state.name, state.namespace, state.settings);
  const hosts = (route.spec?.hosts ?? []).map((name) => resolveHost(name, route, state.settings));
  return standsInForAll(route, state) && hosts.includes(host);
}

/** Their weights are part of Envoy's filter chain, which is drained when it changes. */
function hasConnectionRules(route: VirtualService, state: ServiceState): boolean {
  const hosts = addressesOf({ ...route, spec: { ...route.spec, http: [] } }).map(({ host }) => host);
  return hosts.some((host) =>
    keysOfHost(host, route, state.settings).includes(serviceKey(state.namespace, state.name)),
  );
}

function inspect(object: KubeObject, record: RouteRecord, state: ServiceState): Usage | undefined {
  const route = object as VirtualService;
  const usage = usageOfRules(istioDialect, route, record, state);
  const callers = callersOf(route, state);
  const isClaim = callers.includes('mesh') && claimsHost(route, state);
  if (!isUsed(usage) && !isClaim) return undefined;
  const needed = routingIn(record, state.namespace, state.name)?.backends.map(({ name }) => name) ?? [];
  const { obstacle, findings = [] } = visibilityOf(route, needed, state);
  const seesRequests = listOf(route.spec?.http).length > 0;
  const connectionsOnly = 'istio cannot do this on a route that has only tcp and tls rules';
  const found: Usage = {
    ...usage,
    callers,
    claims: isClaim ? 'all' : undefined,
    obstacle,
    findings: [...findings, ...serverNameFindings(route, state)],
    drainsConnections: usage.carries && hasConnectionRules(route, state) ? true : undefined,
    unsupported: seesRequests
      ? unsupportedByRoots(route, state)
      : { rules: connectionsOnly, mirror: connectionsOnly, sticky: connectionsOnly },
  };
  return withRivals(found, state, () => rivalsOf(route, state));
}

export const istio: Provider = {
  name: 'istio',
  capabilities: {
    isMesh: true,
    meshProtocols: 'http, grpc or tcp',
    admission: {
      stripsWeights: stripsWeights({
        rules: (object) => `(${SECTIONS.map((section) => `${object}.?spec.?${section}.orValue([])`).join(' + ')})`,
        match: (rule) => `${rule}.?match`,
        destinations: (rule) => `${rule}.?route.orValue([])`,
        name: (entry) => `${entry}.?destination.?host.orValue('')`,
        details: (entry) => [`${entry}.?destination.?subset`, `${entry}.?weight`],
      }),
    },
  },
  kinds: [VIRTUAL_SERVICES, DESTINATION_RULES],
  routeKinds: [VIRTUAL_SERVICES],
  backends: subsets,
  sharedKeys: [WILDCARD_RULES_KEY],
  links,
  inspect,
  rewrite: (route, record) => rewriteWeightedRules(istioDialect, route, record),
  generate: generateVirtualServices,
};
