/** The routes that a user would otherwise write, with the API server's defaults spelled out so that they compare equal. */
import { routeName } from '../../model/names.ts';
import { pathPrefixOf } from '../../model/rules.ts';
import { protocolOf, type ServicePort } from '../../model/services.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { objectOfKind, type PlainRoute, type RouteRequest } from '../provider.ts';
import { withField } from '../weighted-rules/dialect.ts';
import { EVERY_PATH } from './matches.ts';
import { GROUP, GRPC_ROUTES, HTTP_ROUTES, type Reference, type Route } from './shapes.ts';

interface Outline {
  qualifier?: string | number;
  parentRefs: Reference[];
  hostnames?: string[];
  prefix?: string;
}

function routeTo(state: ServiceState, port: ServicePort, { qualifier, parentRefs, hostnames, prefix }: Outline): Route {
  const servesGrpc = state.resources.some(({ group, kind }) => group === GROUP && kind === GRPC_ROUTES.kind);
  const kind = protocolOf(port) === 'grpc' && servesGrpc && prefix === undefined ? GRPC_ROUTES : HTTP_ROUTES;
  const backendRefs = [{ group: '', kind: 'Service', name: state.name, port: port.port, weight: 1 }];
  const matches = [{ path: { ...EVERY_PATH, value: prefix ?? EVERY_PATH.value } }];
  const rules = [kind === GRPC_ROUTES ? { backendRefs } : { matches, backendRefs }];
  const spec = withField({ parentRefs, hostnames, rules }, 'hostnames', hostnames);
  return objectOfKind(state, kind, routeName(state.name, qualifier), spec);
}

/** SMTP, MySQL, Galera, PostgreSQL, Redis, Elasticsearch's transport, Memcached and MongoDB. */
const NOT_HTTP = [25, 587, 3306, 4444, 5432, 6379, 9300, 11_211, 27_017];

function mayBeHttp(port: ServicePort): boolean {
  const protocol = protocolOf(port);
  return protocol === 'http' || protocol === 'grpc' || (protocol === 'unknown' && !NOT_HTTP.includes(port.port));
}

/** A rule cannot match on a port, so each port has a route of its own. */
function meshRoute(state: ServiceState, port: ServicePort): PlainRoute {
  const qualifier = state.service?.spec?.ports?.length === 1 ? undefined : port.port;
  const parentRefs = [{ group: '', kind: 'Service', name: state.name, port: port.port }];
  return { route: routeTo(state, port, { qualifier, parentRefs }), coversMesh: true, ports: [port.port] };
}

function ingressRoutes(state: ServiceState, port: ServicePort): Route[] {
  const { hosts = [], gateways = [], pathPrefix } = state.spec.expose ?? {};
  if (hosts.length === 0 || gateways.length === 0) return [];
  const parentRefs = gateways.map((gateway) => {
    const [name, namespace] = gateway.split('/').toReversed();
    return withField({ group: GROUP, kind: 'Gateway', name, namespace }, 'namespace', namespace);
  });
  const prefix = pathPrefixOf({ pathPrefix });
  return [routeTo(state, port, { qualifier: 'ingress', parentRefs, hostnames: hosts, prefix })];
}

export function generateRoutes(state: ServiceState, { meshPorts, exposePort }: RouteRequest): PlainRoute[] {
  return [
    ...meshPorts.filter(mayBeHttp).map((port) => meshRoute(state, port)),
    ...(exposePort ? ingressRoutes(state, exposePort) : []).map((route) => ({ route, exposes: true })),
  ];
}
