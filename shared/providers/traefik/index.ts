import { hash } from 'node:crypto';
import { isKind, type KubeObject } from '../../kube/objects.ts';
import { uniqueBy } from '../../model/json.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import {
  type Addressing,
  type Backend,
  blankRecord,
  type RouteRecord,
  type Routing,
  readRecord,
  routingIn,
  withRouting,
} from '../../model/record.ts';
import type { Finding } from '../../model/split.ts';
import type { Weights } from '../../model/weights.ts';
import { listOf, type RelayRequest } from '../lists/dialect.ts';
import { entriesOf, ratiosOf } from '../lists/entries.ts';
import { stripsWeights } from '../lists/guard.ts';
import { rewriteLists } from '../lists/rewrite.ts';
import { isUsed, listUsage } from '../lists/usage.ts';
import { type Links, type Provider, RewriteError, type Scene, serviceKey, type Usage } from '../provider.ts';
import { versionServices } from '../version-services.ts';
import { traefikDialect, variantOf } from './dialect.ts';
import { generateRoutes, isNamedByUser, routesIn, standDown } from './generate.ts';
import { membersOf, relaysFor } from './relays.ts';
import {
  allMembersOf,
  flatName,
  INGRESS_ROUTES,
  isService,
  KINDS,
  type Member,
  type Route,
  rulesOf,
  TRAEFIK_SERVICES,
  traefikServicesNamedBy,
  unweightedMembersOf,
} from './shapes.ts';

/** A relay's name has a hash where a generated route's has a port or a word. */
function isRelayName(name: string): boolean {
  return /\.[0-9a-f]{8}-trafficsplit$/.test(name);
}

function namersKey(name: string): string {
  return `traefik-service:${name}`;
}

/** A TraefikService of ours leads to the routes that name it, so that it is not removed under them. */
function links(object: KubeObject): Links {
  const { namespace: home = '', name: own, labels } = object.metadata;
  const services = allMembersOf(object as Route).filter(isService);
  return {
    keys: [
      ...services.map(({ namespace = home, name = '' }) => serviceKey(namespace, name)),
      ...traefikServicesNamedBy(object as Route).map(namersKey),
    ],
    leadsTo: labels?.[SERVICE_LABEL] === undefined ? [] : [namersKey(flatName(home, own))],
  };
}

function isPlain(member: Member, route: KubeObject, scene: Scene): boolean {
  return (
    isService(member) &&
    member.name === scene.name &&
    (member.namespace ?? route.metadata.namespace) === scene.namespace
  );
}

/** The entries for the plain Service in the route's lists, as the user wrote them. */
function plainMembersOf(route: Route, scene: Scene): Member[] {
  const replaced = (readRecord(route)?.edits.slots ?? []).flatMap(({ original }) => original as Member[]);
  const listed = rulesOf(route).flatMap(({ services }) => listOf(services));
  return [...listed, ...replaced].filter((member) => isPlain(member, route, scene));
}

/**
 * Traefik knows a member of a weighted service only by its Service and port, so of two that differ in their settings,
 * one would silently get the other's. Where routes differ in that way, each kind gets Services of its own.
 */
function variants(scene: Scene): string[] {
  const members = routesIn(scene).flatMap((route) => plainMembersOf(route, scene));
  const contested = members.filter((member) =>
    members.some((other) => other.port === member.port && variantOf(other) !== variantOf(member)),
  );
  return [...new Set(contested.flatMap((member) => variantOf(member) ?? []))].sort();
}

/** The references to our relays in the route's lists, each with its relay. */
function relaysNamedBy(route: Route, scene: Scene): { reference: Member; relay: Route }[] {
  return rulesOf(route)
    .flatMap(({ services }) => listOf(services))
    .filter((member) => !isService(member) && (member.namespace ?? route.metadata.namespace) === scene.namespace)
    .flatMap((reference) => {
      const relay = relayCalled(reference.name, scene);
      return relay ? [{ reference, relay }] : [];
    });
}

function relayCalled(name: string | undefined, scene: Scene): Route | undefined {
  return routesIn(scene).find(
    ({ metadata }) =>
      metadata.name === name &&
      metadata.namespace === scene.namespace &&
      metadata.labels?.[SERVICE_LABEL] === scene.name &&
      isRelayName(metadata.name),
  );
}

/** What a route that was left with its relays, and has no record, adds to its usage. */
function inherited(route: Route, routing: Routing, scene: Scene): { splits: Weights[]; bypass?: string } {
  const named = routingIn(readRecord(route), scene.namespace, scene.name) ? [] : relaysNamedBy(route, scene);
  const lost = named.find(({ reference }) => !membersOf(reference, [], { route, routings: [routing] }));
  const splits = named.map(({ relay }) => {
    const weighted = relayCalled(relay.spec?.mirroring?.name, scene) ?? relay;
    const job = { dialect: traefikDialect, route: weighted, routings: [routing] };
    return ratiosOf(entriesOf(job, listOf(weighted.spec?.weighted?.services)));
  });
  return {
    splits: splits.filter((ratios) => ratios.length > 0),
    bypass:
      lost &&
      `it names TraefikService ${lost.reference.name}, which was made for an earlier split. Point it at the plain Service`,
  };
}

function unsupportedOn(route: KubeObject): Usage['unsupported'] {
  if (isKind(route, INGRESS_ROUTES)) return undefined;
  if (isKind(route, TRAEFIK_SERVICES)) {
    return { rules: 'traefik matches requests only in an IngressRoute. Name the plain Service in one' };
  }
  const connectionsOnly = `traefik cannot do this on an ${route.kind}`;
  return { rules: connectionsOnly, mirror: connectionsOnly, sticky: connectionsOnly };
}

function inspect(object: KubeObject, record: RouteRecord, scene: Scene): Usage | undefined {
  const route = object as Route;
  const routing = routingIn(record, scene.namespace, scene.name);
  if (!routing) return undefined;
  const listed = listUsage(traefikDialect, route, record, scene);
  const left = inherited(route, routing, scene);
  const unweighted = unweightedMembersOf(route).some((member) => isPlain(member, route, scene))
    ? 'it names the Service outside a weighted list. Put a weighted TraefikService between the two'
    : undefined;
  const usage = { ...listed, splits: [...listed.splits, ...left.splits], bypass: unweighted ?? left.bypass };
  if (!isUsed(usage)) return undefined;
  return {
    ...usage,
    callers: ['ingress'],
    obstacle: plainMembersOf(route, scene).some(({ nodePortLB }) => nodePortLB)
      ? 'it uses nodePortLB, and per-version Services have no node ports. Remove that setting'
      : undefined,
    unsupported: unsupportedOn(route),
  };
}

/** Rewrites each route on trial, and keeps the relays that it asks for. */
function relays(_scene: Scene, routing: Routing, routes: KubeObject[]): KubeObject[] {
  const wanted: Route[] = [];
  const standIn = (request: RelayRequest<Member>): undefined => {
    if (request.routing.service === routing.service && request.routing.namespace === routing.namespace) {
      wanted.push(...relaysFor(request));
    }
  };
  for (const route of routes) {
    const record = readRecord(route) ?? blankRecord();
    const former = routingIn(record, routing.namespace, routing.service)?.aliases ?? [];
    const known = [...(routing.aliases ?? []), ...former.map((alias) => ({ ...alias, gone: true as const }))];
    const trial = withRouting(record, { ...routing, aliases: uniqueBy(known, ({ name }) => name) });
    try {
      rewriteLists({ ...traefikDialect, relays: { standIn, membersOf } }, route, trial);
    } catch (error) {
      // The rewrite proper meets the same fault, and reports it.
      if (!(error instanceof RewriteError)) throw error;
    }
  }
  return uniqueBy(wanted, ({ metadata }) => metadata.name);
}

function review(scene: Scene, routes: KubeObject[]): Finding[] {
  const generated = generateRoutes(scene, { chosen: true, hasAdopted: false, meshPorts: [] });
  const ours = routes.filter(
    (route) =>
      isKind(route, TRAEFIK_SERVICES) && generated.some(({ metadata }) => metadata.name === route.metadata.name),
  );
  if (ours.length === 0 || ours.some((route) => isNamedByUser(route, scene))) return [];
  const names = ours.map(({ metadata }) => metadata.name);
  const message = `No route names TraefikService ${names.join(' or ')}, so no request reaches it. Put {name: ${names[0]}, kind: TraefikService} in the services of an IngressRoute, or name the plain Service there.`;
  return [{ severity: 'Warning', reason: 'NotReferenced', message }];
}

/** An IngressRoute's rule with one Service in it is measured under the route's name and a hash of its match. */
function metricNames(route: KubeObject, { backends, aliases = [] }: Addressing): Backend[] {
  if (!isKind(route, INGRESS_ROUTES)) return [];
  return rulesOf(route as Route).flatMap(({ match, services }) => {
    const [only, another] = listOf(services);
    const backend =
      only && !another && isService(only) && [...backends, ...aliases].find(({ name }) => name === only.name);
    if (!backend) return [];
    const digest = hash('sha256', String(match)).slice(0, 20);
    return [{ version: backend.version, name: `${route.metadata.name}-${digest}` }];
  });
}

export const traefik: Provider = {
  name: 'traefik',
  isMesh: false,
  kinds: KINDS,
  routeKinds: KINDS,
  stripsWeights: stripsWeights({
    rules: (object) => `${object}.?spec.?routes.orValue([${object}.?spec.?weighted.orValue({})])`,
    match: (rule) => `${rule}.?match`,
    destinations: (rule) => `${rule}.?services.orValue([])`,
    name: (member) => `${member}.?name.orValue('')`,
    details: (member) => [`${member}.?weight`],
  }),
  backends: versionServices,
  variants,
  links,
  inspect,
  rewrite: (route, record) => rewriteLists(traefikDialect, route, record),
  generate: generateRoutes,
  relays,
  isRelay: ({ metadata }) => isRelayName(metadata.name),
  standDown,
  metricNames,
  review,
};
