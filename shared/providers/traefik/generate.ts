/** What a user would otherwise write: a TraefikService for their routes to name, or an IngressRoute for `spec.expose`. */
import { isKind, type KubeObject } from '../../kube/objects.ts';
import { warning } from '../../model/findings.ts';
import { fingerprint, uniqueBy } from '../../model/json.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import { routeName } from '../../model/names.ts';
import { isOurs } from '../../model/ownership.ts';
import { escapeRegex, pathPrefixOf } from '../../model/rules.ts';
import { protocolOf, type ServicePort } from '../../model/services.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Finding } from '../../model/split.ts';
import { objectOfKind, type PlainRoute, type RouteRequest } from '../provider.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import { matcher, underPrefix } from './narrow.ts';
import { flatName, INGRESS_ROUTES, KINDS, type Route, TRAEFIK_SERVICES, traefikServicesNamedBy } from './shapes.ts';

export function routesIn({ objects }: ServiceState): Route[] {
  return objects.filter((object): object is Route => KINDS.some((kind) => isKind(object, kind)));
}

export function isNamedByUser({ metadata }: KubeObject, state: ServiceState): boolean {
  return routesIn(state).some(
    (route) =>
      route.metadata.labels?.[SERVICE_LABEL] === undefined &&
      traefikServicesNamedBy(route).includes(flatName(metadata.namespace, metadata.name)),
  );
}

function traefikService(state: ServiceState, name: string, port: number | string | undefined): Route {
  return objectOfKind(state, TRAEFIK_SERVICES, name, { weighted: { services: [{ name: state.name, port }] } });
}

/** Flattened, `web.80-trafficsplit` would be the name of Service `web-80`'s, hence the hash. */
function portedName(state: ServiceState, port: number): string {
  return routeName(state.name, `${port}-${fingerprint([state.name, port], 4)}`);
}

/** The first port has the short name, which so survives a second port being added. */
function traefikServices(state: ServiceState): Route[] {
  return (state.service?.spec?.ports ?? [])
    .filter((port) => !['udp', 'tcp'].includes(protocolOf(port)))
    .map(({ port }, index) =>
      traefikService(state, index === 0 ? routeName(state.name) : portedName(state, port), port),
    );
}

function hostMatcher(host: string): string {
  return host.startsWith('*.') ? matcher('HostRegexp', `^.+${escapeRegex(host.slice(1))}$`) : matcher('Host', host);
}

/** Without entry points the route would attach to all of them, past the allow-list. */
function ingressRoutes(state: ServiceState, { port }: ServicePort): Route[] {
  const { hosts = [], entryPoints = [], pathPrefix } = state.spec.expose ?? {};
  if (hosts.length === 0 || entryPoints.length === 0) return [];
  const anyHost = hosts.map(hostMatcher).join(' || ');
  const prefix = pathPrefixOf({ pathPrefix });
  const match = prefix === undefined ? anyHost : `(${anyHost}) && ${underPrefix(prefix)}`;
  const routes = [{ kind: 'Rule', match, services: [{ name: state.name, port }] }];
  return [objectOfKind(state, INGRESS_ROUTES, routeName(state.name, 'ingress'), { entryPoints, routes })];
}

/** One of ours that a route of the user's names stays, whatever else has changed. */
export function generateRoutes(
  state: ServiceState,
  { isChosen, hasAdopted, exposePort, isReleasing }: RouteRequest,
): PlainRoute[] {
  const exposed = exposePort ? ingressRoutes(state, exposePort) : [];
  const isWanted = isChosen && !hasAdopted && exposed.length === 0;
  const inUse = routesIn(state).filter(
    (route) => isKind(route, TRAEFIK_SERVICES) && isOurs(route, state) && isNamedByUser(route, state),
  );
  const wanted = traefikServices(state).filter(
    ({ metadata }) => isWanted || inUse.some((one) => one.metadata.name === metadata.name),
  );
  const portless = (isReleasing ? inUse : []).map(({ metadata, spec }) =>
    traefikService(state, metadata.name, listOf(spec?.weighted?.services)[0]?.port),
  );
  return [
    ...uniqueBy([...wanted, ...portless], ({ metadata }) => metadata.name).map((route) => ({ route })),
    ...exposed.map((route) => ({ route, exposes: true })),
  ];
}

/** A TraefikService that we generate does nothing until a route of the user's names it. */
export function unreferencedFindings(route: KubeObject, state: ServiceState): Finding[] {
  const ours = traefikServices(state);
  const names = ours.map(({ metadata }) => metadata.name);
  const isGenerated = isKind(route, TRAEFIK_SERVICES) && names.includes(route.metadata.name);
  if (!isGenerated || ours.some((service) => isNamedByUser(service, state))) return [];
  const message = `No route names TraefikService ${names.join(' or ')}, so no request reaches it. Put {name: ${names[0]}, kind: TraefikService} in the services of an IngressRoute, or name the plain Service there.`;
  return [warning('NotReferenced', message)];
}
