/** The routes that a user would otherwise write, with the API server's defaults spelled out so that they compare equal. */
import { routeName } from '../../model/names.ts';
import { pathPrefixOf } from '../../model/rules.ts';
import { protocolOf, type ServicePort } from '../../model/workloads.ts';
import { withField } from '../lists/dialect.ts';
import { type Need, type Scene, servedVersionOf } from '../provider.ts';
import { EVERY_PATH } from './narrow.ts';
import { GROUP, GRPC_ROUTES, HTTP_ROUTES, type Reference, type Route } from './shapes.ts';

interface Outline {
  qualifier?: string | number;
  parentRefs: Reference[];
  hostnames?: string[];
  prefix?: string;
}

function routeTo(scene: Scene, port: ServicePort, { qualifier, parentRefs, hostnames, prefix }: Outline): Route {
  const servesGrpc = scene.resources.some(({ group, kind }) => group === GROUP && kind === GRPC_ROUTES.kind);
  const kind = protocolOf(port) === 'grpc' && servesGrpc && prefix === undefined ? GRPC_ROUTES : HTTP_ROUTES;
  const backendRefs = [{ group: '', kind: 'Service', name: scene.name, port: port.port, weight: 1 }];
  const matches = [{ path: { ...EVERY_PATH, value: prefix ?? EVERY_PATH.value } }];
  const rules = [kind === GRPC_ROUTES ? { backendRefs } : { matches, backendRefs }];
  return {
    apiVersion: servedVersionOf(scene, kind),
    kind: kind.kind,
    metadata: { name: routeName(scene.name, qualifier), namespace: scene.namespace },
    spec: withField({ parentRefs, hostnames, rules }, 'hostnames', hostnames),
  };
}

/** A rule cannot match on a port, so each port has a route of its own. */
function meshRoutes(scene: Scene, ports: ServicePort[]): Route[] {
  return ports
    .filter((port) => ['http', 'grpc', 'unknown'].includes(protocolOf(port)))
    .map((port) =>
      routeTo(scene, port, {
        qualifier: scene.service?.spec?.ports?.length === 1 ? undefined : port.port,
        parentRefs: [{ group: '', kind: 'Service', name: scene.name, port: port.port }],
      }),
    );
}

function ingressRoutes(scene: Scene, port: ServicePort): Route[] {
  const { hosts = [], gateways = [], pathPrefix } = scene.spec.expose ?? {};
  if (hosts.length === 0 || gateways.length === 0) return [];
  const parentRefs = gateways.map((gateway) => {
    const [name, namespace] = gateway.split('/').toReversed();
    return withField({ group: GROUP, kind: 'Gateway', name, namespace }, 'namespace', namespace);
  });
  const prefix = pathPrefixOf({ pathPrefix });
  return [routeTo(scene, port, { qualifier: 'ingress', parentRefs, hostnames: hosts, prefix })];
}

export function generateRoutes(scene: Scene, { meshPorts, exposePort }: Need): Route[] {
  return [...meshRoutes(scene, meshPorts), ...(exposePort ? ingressRoutes(scene, exposePort) : [])];
}
