/**
 * Stand-ins for the providers' CRDs, so that a bare clone can run the suite. They keep every field and check
 * almost none. What they do copy is what changes a stored object: served versions, status subresources and
 * Gateway API's defaults. Lists are atomic under server-side apply, as upstream's are.
 */
import { type Json, pluralOf } from './kinds.ts';

const open = (properties: Json = {}): Json => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  properties,
});
const listOf = (items: Json, more: Json = {}): Json => ({
  type: 'array',
  'x-kubernetes-list-type': 'atomic',
  items,
  ...more,
});
const text = (fallback: string): Json => ({ type: 'string', default: fallback });

interface Shape {
  spec?: Json;
  hasStatus?: boolean;
  scope?: 'Cluster' | 'Namespaced';
}

/** The first version is the stored one. */
export function minimalCrd(group: string, kind: string, versions: string[], shape: Shape = {}): Json {
  const { spec = open(), hasStatus = false, scope = 'Namespaced' } = shape;
  const plural = pluralOf(kind);
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${plural}.${group}`,
      annotations: group.endsWith('.k8s.io') ? { 'api-approved.kubernetes.io': 'unapproved, a test stand-in' } : {},
    },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        subresources: hasStatus ? { status: {} } : {},
        schema: { openAPIV3Schema: { type: 'object', properties: { spec, status: open() } } },
      })),
    },
  };
}

const GATEWAY_API = 'gateway.networking.k8s.io';
const serviceReference = { group: text(''), kind: text('Service') };
const filters = listOf(open({ requestMirror: open({ backendRef: open(serviceReference) }) }));
const exactMatches = listOf(open({ type: text('Exact') }));
const everyPath = { type: 'PathPrefix', value: '/' };

function routeShape(rule: Json): Shape {
  const weight = { type: 'integer', default: 1, minimum: 0, maximum: 1_000_000 };
  const backendRefs = listOf(open({ ...serviceReference, weight, filters }), { maxItems: 16 });
  const spec = open({
    parentRefs: listOf(open({ group: text(GATEWAY_API), kind: text('Gateway') })),
    rules: listOf(open({ ...rule, backendRefs, filters }), { maxItems: 16 }),
  });
  return { spec, hasStatus: true };
}

const httpMatch = open({
  path: { ...open({ type: text(everyPath.type), value: text(everyPath.value) }), default: everyPath },
  headers: exactMatches,
  queryParams: exactMatches,
});
const httpRoute = routeShape({ matches: listOf(httpMatch, { maxItems: 64, default: [{ path: everyPath }] }) });
const grpcRoute = routeShape({
  matches: listOf(open({ method: open({ type: text('Exact') }), headers: exactMatches })),
});

const traefikKinds = [
  'IngressRoute',
  'IngressRouteTCP',
  'IngressRouteUDP',
  'Middleware',
  'MiddlewareTCP',
  'ServersTransport',
  'ServersTransportTCP',
  'TLSOption',
  'TLSStore',
  'TraefikService',
];

export const minimalCrds: Json[] = [
  ...['VirtualService', 'DestinationRule', 'Gateway'].map((kind) =>
    minimalCrd('networking.istio.io', kind, ['v1', 'v1beta1', 'v1alpha3'], { hasStatus: true }),
  ),
  minimalCrd(GATEWAY_API, 'GatewayClass', ['v1', 'v1beta1'], { hasStatus: true, scope: 'Cluster' }),
  minimalCrd(GATEWAY_API, 'Gateway', ['v1', 'v1beta1'], { hasStatus: true }),
  minimalCrd(GATEWAY_API, 'HTTPRoute', ['v1', 'v1beta1'], httpRoute),
  minimalCrd(GATEWAY_API, 'GRPCRoute', ['v1'], grpcRoute),
  minimalCrd(GATEWAY_API, 'TLSRoute', ['v1'], routeShape({})),
  minimalCrd(GATEWAY_API, 'TCPRoute', ['v1'], routeShape({})),
  minimalCrd(GATEWAY_API, 'BackendTLSPolicy', ['v1'], { hasStatus: true }),
  minimalCrd(GATEWAY_API, 'ReferenceGrant', ['v1beta1', 'v1']),
  minimalCrd('split.smi-spec.io', 'TrafficSplit', ['v1alpha4']),
  minimalCrd('specs.smi-spec.io', 'HTTPRouteGroup', ['v1alpha4']),
  minimalCrd('gateway.solo.io', 'RouteTable', ['v1']),
  minimalCrd('gateway.solo.io', 'VirtualService', ['v1']),
  minimalCrd('gloo.solo.io', 'Upstream', ['v1']),
  ...traefikKinds.map((kind) => minimalCrd('traefik.io', kind, ['v1alpha1'])),
];
