/** What a mesh's administrator would install. */
import { type Json, typeOf } from '../kinds.ts';
import { minimalCrd } from '../minimal-crds.ts';
import { sharedGateway } from '../traefik.ts';
import { SIDECAR_ADDRESSES, SIDECAR_PORT } from './network.ts';

export const ROOT_NAMESPACE = 'istio-system';
export const GATEWAY_PORT = 15080;
export const GATEWAY_LABELS = { istio: 'ingressgateway' };

/** For when the providers' own definitions are not at hand. */
export const meshCrds: Json[] = [
  ...['Sidecar', 'ServiceEntry'].map((kind) => minimalCrd('networking.istio.io', kind, ['v1', 'v1alpha3'])),
  minimalCrd('networking.istio.io', 'EnvoyFilter', ['v1alpha3']),
  ...['PeerAuthentication', 'AuthorizationPolicy'].map((kind) =>
    minimalCrd('security.istio.io', kind, ['v1', 'v1beta1']),
  ),
];

/** With no agent beside Envoy there are no certificates, so the mesh runs without TLS. */
export function meshConfig(settings: Json): Json {
  return {
    ...typeOf('ConfigMap'),
    metadata: { name: 'istio', namespace: ROOT_NAMESPACE },
    data: { mesh: JSON.stringify({ enableAutoMtls: false, ...settings }) },
  };
}

/** The sidecars share one network, so each takes connections at its own address instead of at all. */
const sidecarAddresses = SIDECAR_ADDRESSES.map((address) => ({
  applyTo: 'LISTENER',
  match: {
    context: 'SIDECAR_OUTBOUND',
    proxy: { metadata: { SANDBOX_ADDRESS: address } },
    listener: { name: 'virtualOutbound' },
  },
  patch: { operation: 'MERGE', value: { address: { socket_address: { address, port_value: SIDECAR_PORT } } } },
}));

export const meshObjects: Json[] = [
  { ...typeOf('Namespace'), metadata: { name: ROOT_NAMESPACE } },
  {
    ...typeOf('PeerAuthentication'),
    metadata: { name: 'default', namespace: ROOT_NAMESPACE },
    spec: { mtls: { mode: 'DISABLE' } },
  },
  {
    ...typeOf('EnvoyFilter'),
    metadata: { name: 'sidecar-addresses', namespace: ROOT_NAMESPACE },
    spec: { configPatches: sidecarAddresses },
  },
];

/** One proxy, which serves the shared Gateway both in Istio's own API and in Gateway API. */
export const gatewayObjects: Json[] = [
  { ...typeOf('Namespace'), metadata: { name: sharedGateway.namespace } },
  {
    ...typeOf('Pod'),
    metadata: { ...sharedGateway, labels: GATEWAY_LABELS },
    spec: { containers: [{ name: 'istio-proxy', image: 'envoy' }] },
  },
  {
    ...typeOf('Service'),
    metadata: sharedGateway,
    spec: { selector: GATEWAY_LABELS, ports: [{ name: 'http', port: 80, targetPort: GATEWAY_PORT }] },
  },
  {
    apiVersion: 'networking.istio.io/v1',
    kind: 'Gateway',
    metadata: sharedGateway,
    spec: {
      selector: GATEWAY_LABELS,
      servers: [{ port: { name: 'http', number: 80, protocol: 'HTTP' }, hosts: ['*'] }],
    },
  },
  { ...typeOf('GatewayClass'), metadata: { name: 'istio' }, spec: { controllerName: 'istio.io/gateway-controller' } },
  {
    ...typeOf('Gateway'),
    metadata: sharedGateway,
    spec: {
      gatewayClassName: 'istio',
      addresses: [{ type: 'Hostname', value: sharedGateway.name }],
      listeners: [{ name: 'web', protocol: 'HTTP', port: 80, allowedRoutes: { namespaces: { from: 'All' } } }],
    },
  },
];
