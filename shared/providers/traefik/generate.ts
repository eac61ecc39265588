/** What a user would otherwise write: a TraefikService for their routes to name, or an IngressRoute for `spec.expose`. */
import { isKind, type KindSpec, type KubeObject } from '../../kube/objects.ts';
import { fingerprint } from '../../model/json.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import { routeName } from '../../model/names.ts';
import { escapeRegex, pathPrefixOf } from '../../model/rules.ts';
import { protocolOf, type ServicePort } from '../../model/workloads.ts';
import { listOf } from '../lists/dialect.ts';
import { type Need, type Scene, servedVersionOf } from '../provider.ts';
import { matcher, underPrefix } from './narrow.ts';
import { flatName, INGRESS_ROUTES, KINDS, type Route, TRAEFIK_SERVICES, traefikServicesNamedBy } from './shapes.ts';

export function routesIn({ objects }: Scene): Route[] {
  return objects.filter((object): object is Route => KINDS.some((kind) => isKind(object, kind)));
}

export function isNamedByUser({ metadata }: KubeObject, scene: Scene): boolean {
  return routesIn(scene).some(
    (route) =>
      route.metadata.labels?.[SERVICE_LABEL] === undefined &&
      traefikServicesNamedBy(route).includes(flatName(metadata.namespace, metadata.name)),
  );
}

function objectOf(scene: Scene, kind: KindSpec, name: string, spec: Route['spec']): Route {
  return {
    apiVersion: servedVersionOf(scene, kind),
    kind: kind.kind,
    metadata: { name, namespace: scene.namespace },
    spec,
  };
}

function traefikService(scene: Scene, name: string, port: number | string | undefined): Route {
  return objectOf(scene, TRAEFIK_SERVICES, name, { weighted: { services: [{ name: scene.name, port }] } });
}

/** Flattened, `web.80-trafficsplit` would be the name of Service `web-80`'s, hence the hash. */
function portedName(scene: Scene, port: number): string {
  return routeName(scene.name, `${port}-${fingerprint([scene.name, port], 4)}`);
}

/** The first port has the short name, which so survives a second port being added. */
function traefikServices(scene: Scene): Route[] {
  return (scene.service?.spec?.ports ?? [])
    .filter((port) => !['udp', 'tcp'].includes(protocolOf(port)))
    .map(({ port }, index) =>
      traefikService(scene, index === 0 ? routeName(scene.name) : portedName(scene, port), port),
    );
}

function hostMatcher(host: string): string {
  return host.startsWith('*.') ? matcher('HostRegexp', `^.+${escapeRegex(host.slice(1))}$`) : matcher('Host', host);
}

/** Without entry points the route would attach to all of them, past the allow-list. */
function ingressRoutes(scene: Scene, { port }: ServicePort): Route[] {
  const { hosts = [], entryPoints = [], pathPrefix } = scene.spec.expose ?? {};
  if (hosts.length === 0 || entryPoints.length === 0) return [];
  const anyHost = hosts.map(hostMatcher).join(' || ');
  const prefix = pathPrefixOf({ pathPrefix });
  const match = prefix === undefined ? anyHost : `(${anyHost}) && ${underPrefix(prefix)}`;
  const routes = [{ kind: 'Rule', match, services: [{ name: scene.name, port }] }];
  return [objectOf(scene, INGRESS_ROUTES, routeName(scene.name, 'ingress'), { entryPoints, routes })];
}

/** One of ours that a route of the user's names stays, whatever else has changed. */
export function generateRoutes(scene: Scene, { chosen, hasAdopted, exposePort }: Need): Route[] {
  const exposed = exposePort ? ingressRoutes(scene, exposePort) : [];
  const isWanted = chosen && !hasAdopted && exposed.length === 0;
  const isInUse = (service: Route): boolean =>
    routesIn(scene).some(
      ({ metadata }) => metadata.name === service.metadata.name && metadata.labels?.[SERVICE_LABEL] === scene.name,
    ) && isNamedByUser(service, scene);
  return [...traefikServices(scene).filter((service) => isWanted || isInUse(service)), ...exposed];
}

export function standDown(route: KubeObject, scene: Scene): Route | undefined {
  if (!isKind(route, TRAEFIK_SERVICES) || !isNamedByUser(route, scene)) return undefined;
  const { name } = route.metadata;
  const port = listOf((route as Route).spec?.weighted?.services)[0]?.port;
  return traefikServices(scene).find(({ metadata }) => metadata.name === name) ?? traefikService(scene, name, port);
}
