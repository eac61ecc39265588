/** The VirtualServices that a user would otherwise write: one for in-cluster callers, one for `spec.expose`. */
import { routeName } from '../../model/names.ts';
import { pathPrefixOf } from '../../model/rules.ts';
import { type PortProtocol, protocolOf, type ServicePort } from '../../model/services.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { objectOfKind, type PlainRoute, type RouteRequest } from '../provider.ts';
import { withField } from '../weighted-rules/dialect.ts';
import { type Destination, fullHost, type Rule, SECTIONS, VIRTUAL_SERVICES, type VirtualService } from './shapes.ts';
import { subsetAudience } from './subsets.ts';

/** Istio sniffs an unknown protocol, and falls back to tcp rules for a server name that no tls rule has. */
const SECTIONS_BY_PROTOCOL: Record<PortProtocol, readonly string[]> = {
  http: ['http'],
  grpc: ['http'],
  tcp: ['tcp'],
  tls: ['tls', 'tcp'],
  unknown: ['http', 'tcp'],
  udp: [],
};

function toPort(state: ServiceState, { port }: ServicePort): Destination[] {
  return [{ destination: { host: state.name, port: { number: port } } }];
}

function meshRoute(state: ServiceState, ports: ServicePort[]): VirtualService[] {
  // A tls rule's server names must be among the hosts, and callers send the full one.
  const hasTls = ports.some((port) => protocolOf(port) === 'tls');
  const host = hasTls ? fullHost(state.name, state.namespace, state.settings) : state.name;
  const rule = (section: string, port: ServicePort): Rule => {
    const route = toPort(state, port);
    if (section === 'tls') return { match: [{ port: port.port, sniHosts: [host] }], route };
    return state.service?.spec?.ports?.length === 1 ? { route } : { match: [{ port: port.port }], route };
  };
  // A caller that sees the route and not its subsets would get 503s.
  let spec: NonNullable<VirtualService['spec']> = { hosts: [host] };
  spec = withField(spec, 'exportTo', subsetAudience(state));
  for (const section of SECTIONS) {
    const carried = ports.filter((port) => SECTIONS_BY_PROTOCOL[protocolOf(port)].includes(section));
    const rules = carried.map((port) => rule(section, port));
    spec = withField(spec, section, rules);
  }
  return SECTIONS.some((section) => spec[section])
    ? [objectOfKind(state, VIRTUAL_SERVICES, routeName(state.name), spec)]
    : [];
}

function ingressRoute(state: ServiceState, port: ServicePort): VirtualService[] {
  const { hosts = [], gateways = [], pathPrefix } = state.spec.expose ?? {};
  if (hosts.length === 0 || gateways.length === 0) return [];
  const prefix = pathPrefixOf({ pathPrefix });
  const match = prefix === undefined ? undefined : [{ uri: { exact: prefix } }, { uri: { prefix: `${prefix}/` } }];
  const rule = withField<Rule, 'match'>({ route: toPort(state, port) }, 'match', match);
  return [objectOfKind(state, VIRTUAL_SERVICES, routeName(state.name, 'ingress'), { hosts, gateways, http: [rule] })];
}

export function generateVirtualServices(state: ServiceState, { meshPorts, exposePort }: RouteRequest): PlainRoute[] {
  return [
    ...meshRoute(state, meshPorts).map((route) => ({ route, coversMesh: true })),
    ...(exposePort ? ingressRoute(state, exposePort) : []).map((route) => ({ route, exposes: true })),
  ];
}
