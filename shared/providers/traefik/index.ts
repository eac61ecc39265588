import { withRivals } from '../weighted-rules/neighbours.ts';
import { hostLinksOf, rivalsOf } from './rivals.ts';
import { hash } from 'node:crypto';
import { isKind, type KubeObject } from '../../kube/objects.ts';
import { warning } from '../../model/findings.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import {
  type Addressing,
  type Backend,
  readRecord,
  type RouteRecord,
  type Routing,
  routingIn,
} from '../../model/record.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Finding } from '../../model/split.ts';
import { wantedIn } from '../../model/status-weights.ts';
import { aboveZero, type Weights } from '../../model/weights.ts';
import { type Links, serviceKey } from '../links.ts';
import type { Provider, Usage } from '../provider.ts';
import { versionServices } from '../version-services.ts';
import { companionRequests } from '../weighted-rules/companion-requests.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import { entriesOf, ratiosOf } from '../weighted-rules/entries.ts';
import { stripsWeights } from '../weighted-rules/guard.ts';
import { rewriteWeightedRules } from '../weighted-rules/rewrite.ts';
import { isUsed, usageOfRules } from '../weighted-rules/usage.ts';
import { traefikDialect, variantOf } from './dialect.ts';
import { generateRoutes, routesIn, unreferencedFindings } from './generate.ts';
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
import { isWeightHolderName, membersOf, weightHoldersFor } from './weight-holders.ts';

function namersKey(name: string): string {
  return `traefik-service:${name}`;
}

/** A TraefikService of ours leads to the routes that name it, so that it is not removed under them. */
function links(object: KubeObject): Links {
  const { namespace: home = '', name: own, labels } = object.metadata;
  const services = allMembersOf(object as Route).filter(isService);
  const { keys = [], neighbours } = hostLinksOf(object as Route);
  return {
    neighbours,
    keys: [
      ...keys,
      ...services.map(({ namespace = home, name = '' }) => serviceKey(namespace, name)),
      ...traefikServicesNamedBy(object as Route).map(namersKey),
    ],
    leadsTo: labels?.[SERVICE_LABEL] === undefined ? [] : [namersKey(flatName(home, own))],
  };
}

function isPlain(member: Member, route: KubeObject, state: ServiceState): boolean {
  return (
    isService(member) &&
    member.name === state.name &&
    (member.namespace ?? route.metadata.namespace) === state.namespace
  );
}

/** The entries for the plain Service in the route's lists, as the user wrote them. */
function plainMembersOf(route: Route, state: ServiceState): Member[] {
  const replaced = (readRecord(route)?.edits.slots ?? []).flatMap(({ original }) => original as Member[]);
  const listed = rulesOf(route).flatMap(({ services }) => listOf(services));
  return [...listed, ...replaced].filter((member) => isPlain(member, route, state));
}

/**
 * Traefik knows a member of a weighted service only by its Service and port, so of two that differ in their settings,
 * one would silently get the other's. Where routes differ in that way, each kind gets Services of its own.
 */
function variants(state: ServiceState): string[] {
  const members = routesIn(state).flatMap((route) => plainMembersOf(route, state));
  const contested = members.filter((member) =>
    members.some((other) => other.port === member.port && variantOf(other) !== variantOf(member)),
  );
  return [...new Set(contested.flatMap((member) => variantOf(member) ?? []))].sort();
}

/** The references to our weight holders in the route's lists, each with its weight holder. */
function holdersNamedBy(route: Route, state: ServiceState): { reference: Member; holder: Route }[] {
  return rulesOf(route)
    .flatMap(({ services }) => listOf(services))
    .filter((member) => !isService(member) && (member.namespace ?? route.metadata.namespace) === state.namespace)
    .flatMap((reference) => {
      const holder = holderCalled(reference.name, state);
      return holder ? [{ reference, holder }] : [];
    });
}

function holderCalled(name: string | undefined, state: ServiceState): Route | undefined {
  return routesIn(state).find(
    ({ metadata }) =>
      metadata.name === name &&
      metadata.namespace === state.namespace &&
      metadata.labels?.[SERVICE_LABEL] === state.name &&
      isWeightHolderName(metadata.name),
  );
}

/** What a route that was left with its weight holders, and has no record, adds to its usage. */
function inherited(route: Route, routing: Routing, state: ServiceState): { splits: Weights[]; bypass?: string } {
  const named = routingIn(readRecord(route), state.namespace, state.name) ? [] : holdersNamedBy(route, state);
  const lost = named.find(({ reference }) => !membersOf(reference, [], { route, routings: [routing] }));
  const splits = named.map(({ holder }) => {
    const weighted = holderCalled(holder.spec?.mirroring?.name, state) ?? holder;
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

function unsupportedOn(route: Route, state: ServiceState): Usage['unsupported'] {
  const cookie = state.spec.sticky?.cookie;
  const clash = `the route uses the cookie ${cookie} to keep clients on a pod. Choose another with --cookie`;
  const sticky = cookie !== undefined && podCookiesOf(route, state).includes(cookie) ? clash : undefined;
  if (isKind(route, INGRESS_ROUTES)) return { sticky };
  if (isKind(route, TRAEFIK_SERVICES)) {
    return { sticky, rules: 'traefik matches requests only in an IngressRoute. Name the plain Service in one' };
  }
  const connectionsOnly = `traefik cannot do this on an ${route.kind}`;
  return { rules: connectionsOnly, mirror: connectionsOnly, sticky: connectionsOnly };
}

/** A cookie that keeps a client on one pod is read only after the weights have chosen a version. */
function affinityFindings(route: Route, state: ServiceState): Finding[] {
  const isDivided =
    aboveZero(wantedIn(state.split?.status) ?? []).length > 1 || aboveZero(state.spec.weights ?? []).length > 1;
  if (state.spec.sticky || !isDivided || podCookiesOf(route, state).length === 0) return [];
  const message = `${route.kind}/${route.metadata.name} keeps each client on one pod, which holds only within a version. Keep them on their versions too, with "kubectl trafficsplit sticky ${state.name}".`;
  return [warning('AffinityLost', message)];
}

/** Traefik names a cookie itself where the route does not. */
function podCookiesOf(route: Route, state: ServiceState): string[] {
  return plainMembersOf(route, state).flatMap(({ sticky }) => (sticky?.cookie ? (sticky.cookie.name ?? '') : []));
}

function inspect(object: KubeObject, record: RouteRecord, state: ServiceState): Usage | undefined {
  const route = object as Route;
  const routing = routingIn(record, state.namespace, state.name);
  if (!routing) return undefined;
  const listed = usageOfRules(traefikDialect, route, record, state);
  const left = inherited(route, routing, state);
  const unweighted = unweightedMembersOf(route).some((member) => isPlain(member, route, state))
    ? 'it names the Service outside a weighted list. Put a weighted TraefikService between the two'
    : undefined;
  const usage = { ...listed, splits: [...listed.splits, ...left.splits], bypass: unweighted ?? left.bypass };
  if (!isUsed(usage)) return undefined;
  const found: Usage = {
    ...usage,
    callers: ['ingress'],
    obstacle: plainMembersOf(route, state).some(({ nodePortLB }) => nodePortLB)
      ? 'it uses nodePortLB, and per-version Services have no node ports. Remove that setting'
      : undefined,
    unsupported: unsupportedOn(route, state),
    findings: [...unreferencedFindings(route, state), ...affinityFindings(route, state)],
    metricNames: metricNames(route, routing),
  };
  return withRivals(found, state, () => rivalsOf(route, state));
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
  capabilities: {
    isMesh: false,
    admission: {
      stripsWeights: stripsWeights({
        rules: (object) => `${object}.?spec.?routes.orValue([${object}.?spec.?weighted.orValue({})])`,
        match: (rule) => `${rule}.?match`,
        destinations: (rule) => `${rule}.?services.orValue([])`,
        name: (member) => `${member}.?name.orValue('')`,
        details: (member) => [`${member}.?weight`],
      }),
    },
  },
  kinds: KINDS,
  routeKinds: KINDS,
  backends: versionServices,
  companions: {
    isCompanion: ({ metadata }) => isWeightHolderName(metadata.name),
    wantedBy: (route, record, routing) =>
      companionRequests(traefikDialect, route, record, routing).flatMap(weightHoldersFor),
    backendVariants: variants,
  },
  links,
  inspect,
  rewrite: (route, record) => rewriteWeightedRules(traefikDialect, route, record),
  generate: generateRoutes,
};
