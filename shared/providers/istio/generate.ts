/** The VirtualServices that a user would otherwise write: one for in-cluster callers, one for `spec.expose`. */
import { routeName } from '../../model/names.ts';
import { pathPrefixOf } from '../../model/rules.ts';
import { type PortProtocol, protocolOf, type ServicePort } from '../../model/workloads.ts';
import { withField } from '../lists/dialect.ts';
import { type Need, type Scene, servedVersionOf } from '../provider.ts';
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

function virtualService(scene: Scene, qualifier: string | undefined, spec: VirtualService['spec']): VirtualService {
  return {
    apiVersion: servedVersionOf(scene, VIRTUAL_SERVICES),
    kind: VIRTUAL_SERVICES.kind,
    metadata: { name: routeName(scene.name, qualifier), namespace: scene.namespace },
    spec,
  };
}

function toPort(scene: Scene, { port }: ServicePort): Destination[] {
  return [{ destination: { host: scene.name, port: { number: port } } }];
}

function meshRoute(scene: Scene, ports: ServicePort[]): VirtualService[] {
  // A tls rule's server names must be among the hosts, and callers send the full one.
  const hasTls = ports.some((port) => protocolOf(port) === 'tls');
  const host = hasTls ? fullHost(scene.name, scene.namespace, scene.settings) : scene.name;
  const rule = (section: string, port: ServicePort): Rule => {
    const route = toPort(scene, port);
    if (section === 'tls') return { match: [{ port: port.port, sniHosts: [host] }], route };
    return scene.service?.spec?.ports?.length === 1 ? { route } : { match: [{ port: port.port }], route };
  };
  // A caller that sees the route and not its subsets would get 503s.
  let spec = withField<NonNullable<VirtualService['spec']>, 'exportTo'>(
    { hosts: [host] },
    'exportTo',
    subsetAudience(scene),
  );
  for (const section of SECTIONS) {
    const carried = ports.filter((port) => SECTIONS_BY_PROTOCOL[protocolOf(port)].includes(section));
    const rules = carried.map((port) => rule(section, port));
    spec = withField(spec, section, rules);
  }
  return SECTIONS.some((section) => spec[section]) ? [virtualService(scene, undefined, spec)] : [];
}

function ingressRoute(scene: Scene, port: ServicePort): VirtualService[] {
  const { hosts = [], gateways = [], pathPrefix } = scene.spec.expose ?? {};
  if (hosts.length === 0 || gateways.length === 0) return [];
  const prefix = pathPrefixOf({ pathPrefix });
  const match = prefix === undefined ? undefined : [{ uri: { exact: prefix } }, { uri: { prefix: `${prefix}/` } }];
  const rule = withField<Rule, 'match'>({ route: toPort(scene, port) }, 'match', match);
  return [virtualService(scene, 'ingress', { hosts, gateways, http: [rule] })];
}

export function generateVirtualServices(scene: Scene, { meshPorts, exposePort }: Need): VirtualService[] {
  return [...meshRoute(scene, meshPorts), ...(exposePort ? ingressRoute(scene, exposePort) : [])];
}
