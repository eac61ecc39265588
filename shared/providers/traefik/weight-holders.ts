/** The TraefikServices that hold a split's weights, cookie and mirror on behalf of the routes that name them. */
import { apiVersionOf, isKind, type KubeObject } from '../../kube/objects.ts';
import { canonicalJson, fingerprint } from '../../model/json.ts';
import { routeName } from '../../model/names.ts';
import type { Relayed, Routing } from '../../model/record.ts';
import { type CompanionRequest, withField } from '../weighted-rules/dialect.ts';
import { INGRESS_ROUTES, isService, type Member, type Route, settingsOf, TRAEFIK_SERVICES } from './shapes.ts';

const HASH_LENGTH = 8;

/**
 * Routes whose entries reach the same pods in the same way share a weight holder. Traefik joins namespace and name with a dash
 * and flattens dots, so only the hash keeps two weight holders apart.
 */
function holderName(routing: Routing, members: Member[], purpose: string): string {
  const shapes = members.map((member) => canonicalJson([member.name, member.port, settingsOf(member)])).sort();
  return routeName(routing.service, fingerprint([routing.namespace, shapes, purpose], HASH_LENGTH));
}

/** A weight holder's name has a hash where a generated route's has a port or a word. */
export function isWeightHolderName(name: string): boolean {
  return /\.[0-9a-f]{8}-trafficsplit$/.test(name);
}

function traefikService({ namespace }: Routing, name: string, spec: Route['spec']): Route {
  const apiVersion = apiVersionOf({ group: TRAEFIK_SERVICES.group, version: TRAEFIK_SERVICES.versions[0] ?? '' });
  return { apiVersion, kind: TRAEFIK_SERVICES.kind, metadata: { name, namespace }, spec };
}

/** A weight holder lives beside its Service, whichever namespace the route is in. */
function local(member: Member): Member {
  return withField(member, 'namespace', undefined);
}

function unweighted(member: Member): Member {
  return withField(local(member), 'weight', undefined);
}

function weightedHolder({ routing, members, parts }: CompanionRequest<Member>): Route {
  const { sticky } = routing;
  const cookie = sticky && {
    name: sticky.cookie,
    path: '/',
    httpOnly: true,
    maxAge: sticky.ttlSeconds,
    domain: sticky.domain,
    secure: sticky.secure || undefined,
    sameSite: sticky.sameSite?.toLowerCase(),
  };
  return traefikService(routing, holderName(routing, members, 'weights'), {
    weighted: { services: parts.map(local), sticky: cookie && { cookie } },
  });
}

/**
 * The weight holders for one share of a list, the one to name last. None where the list can do the job: a list that the user
 * wrote as a split keeps its weights, and a rule that we add names its version.
 */
export function weightHoldersFor(request: CompanionRequest<Member>): Route[] {
  const { route, routing, members, isPlain, parts, only, mirror } = request;
  const wantsOne = (isPlain && isKind(route, INGRESS_ROUTES)) || routing.sticky !== undefined || mirror !== undefined;
  const weighted = wantsOne && only === undefined ? [weightedHolder(request)] : [];
  if (!mirror) return weighted;
  const main = weighted[0]
    ? { name: weighted[0].metadata.name, kind: TRAEFIK_SERVICES.kind }
    : unweighted(parts[0] ?? {});
  const mirrors = [{ ...unweighted(mirror), percent: routing.mirror?.percent }];
  const name = holderName(routing, members, only === undefined ? 'mirror' : `mirror of ${only}`);
  return [...weighted, traefikService(routing, name, { mirroring: { ...main, mirrors } })];
}

/** Undefined unless every weight holder that it needs is on record: a missing one would take the whole route down. */
export function standIn(request: CompanionRequest<Member>): Member | undefined {
  const { routing, members } = request;
  const names = weightHoldersFor(request).map(({ metadata }) => metadata.name);
  if (names.length === 0 || !names.every((name) => routing.relays?.includes(name))) return undefined;
  const reference: Member = { name: names.at(-1), kind: TRAEFIK_SERVICES.kind };
  return withField(reference, 'namespace', members[0]?.namespace);
}

/** A route that was left with its weight holders has no record of them. The name of one without settings still gives its port. */
function plainBehind({ name, namespace }: Member, routing: Routing): Member[] | undefined {
  return (routing.ports ?? [])
    .map((port) => [withField<Member, 'namespace'>({ name: routing.service, port }, 'namespace', namespace)])
    .find((members) => ['weights', 'mirror'].some((purpose) => holderName(routing, members, purpose) === name));
}

export function membersOf(
  reference: Member,
  known: Relayed<Member>[],
  { route, routings }: { route: KubeObject; routings: Routing[] },
): Member[] | undefined {
  if (isService(reference)) return undefined;
  const home = ({ namespace = route.metadata.namespace }: Member): string | undefined => namespace;
  const members =
    known.find(({ relay }) => relay.name === reference.name && home(relay) === home(reference))?.members ??
    routings
      .filter(({ namespace }) => namespace === home(reference))
      .map((routing) => plainBehind(reference, routing))
      .find((found) => found !== undefined);
  // A setting that the user has put on our reference was meant for the pods.
  return members?.map((member) => ({ ...member, ...settingsOf(reference) }));
}
