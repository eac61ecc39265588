/** The VirtualServices that a user would otherwise write: one for in-cluster callers, one for `spec.expose`. */
import { isKind } from '../../kube/objects.ts';
import { warning } from '../../model/findings.ts';
import type { Finding } from '../../model/split.ts';
import { isOurs } from '../../model/ownership.ts';
import { routeName } from '../../model/names.ts';
import { pathPrefixOf } from '../../model/rules.ts';
import { type PortProtocol, protocolOf, type ServicePort } from '../../model/services.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { objectOfKind, type PlainRoute, type RouteRequest } from '../provider.ts';
import { listOf, withField } from '../weighted-rules/dialect.ts';
import { type Destination, fullHost, type Rule, SECTIONS, VIRTUAL_SERVICES, type VirtualService } from './shapes.ts';
import { isRestricted, soleAudience } from './our-rules.ts';

/** Istio sniffs an unknown protocol. */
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

function storedMeshRoute(state: ServiceState): VirtualService | undefined {
  return (state.objects as VirtualService[]).find(
    (one) => isKind(one, VIRTUAL_SERVICES) && isOurs(one, state) && one.metadata.name === routeName(state.name),
  );
}

/**
 * A caller that sees the route and not its subsets would get 503s. A stored route keeps its narrower audience, since a
 * wider one would move the traffic of callers that nobody has asked about.
 */
function exportOfMeshRoute(state: ServiceState): string[] | undefined {
  return soleAudience(state) ?? (isRestricted(state) ? storedMeshRoute(state)?.spec?.exportTo : undefined);
}

/**
 * A tls rule takes only the server names that it lists, and callers that send any other then leave the mesh. So a TLS
 * port gets none, unless the stored route has one: without it, the versions at 0% would get their pods' share.
 */
function routablePorts(state: ServiceState, ports: ServicePort[]): ServicePort[] {
  const kept = listOf(storedMeshRoute(state)?.spec?.tls).flatMap(({ match }) => listOf(match).map(({ port }) => port));
  return ports.filter((port) => (protocolOf(port) === 'tls' ? kept.includes(port.port) : protocolOf(port) !== 'udp'));
}

export function serverNameFindings(route: VirtualService, state: ServiceState): Finding[] {
  if (!route.spec?.tls || !isOurs(route, state)) return [];
  const message = `VirtualService ${route.metadata.name} splits TLS connections only for the Service's full name. Callers of any other name reach every version, without mesh TLS. Set the port's appProtocol to tcp.`;
  return [warning('InClusterNotSplit', message)];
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
  let spec: NonNullable<VirtualService['spec']> = { hosts: [host] };
  spec = withField(spec, 'exportTo', exportOfMeshRoute(state));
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
  const ports = routablePorts(state, meshPorts);
  return [
    ...meshRoute(state, ports).map((route) => ({ route, coversMesh: true, ports: ports.map(({ port }) => port) })),
    ...(exposePort ? ingressRoute(state, exposePort) : []).map((route) => ({ route, exposes: true })),
  ];
}
