/** Traefik's kinds, as far as we read them. */
import { isKind, type KindSpec, type KubeObject } from '../../kube/objects.ts';
import { isJsonObject, type JsonObject } from '../../model/json.ts';
import { listOf } from '../weighted-rules/dialect.ts';

function kindOf(kind: string): KindSpec {
  return { group: 'traefik.io', kind, plural: `${kind.toLowerCase()}s`, versions: ['v1alpha1'] };
}

export const INGRESS_ROUTES = kindOf('IngressRoute');
export const TRAEFIK_SERVICES = kindOf('TraefikService');
export const KINDS = [INGRESS_ROUTES, TRAEFIK_SERVICES, kindOf('IngressRouteTCP'), kindOf('IngressRouteUDP')];

/** One entry of a `services` list. Its other fields say how to reach the pods. */
export interface Member {
  name?: string;
  namespace?: string;
  kind?: string;
  port?: number | string;
  weight?: number;
  nodePortLB?: boolean;
  sticky?: { cookie?: { name?: string } };
}

/** One of an IngressRoute's `routes`, or a TraefikService's `weighted`. */
export interface Rule {
  kind?: string;
  match?: string;
  priority?: number;
  syntax?: string;
  services?: Member[];
  sticky?: unknown;
}

export type Route = KubeObject<{
  entryPoints?: string[];
  routes?: Rule[];
  weighted?: Rule;
  mirroring?: Member & { mirrors?: (Member & { percent?: number })[] };
  highestRandomWeight?: { services?: Member[] };
  failover?: { service?: Member; fallback?: Member };
}>;

export function isService({ kind = 'Service' }: Member): boolean {
  return kind === 'Service';
}

export function rulesOf(route: Route): Rule[] {
  if (!isKind(route, TRAEFIK_SERVICES)) return listOf(route.spec?.routes);
  return isJsonObject(route.spec?.weighted) ? [route.spec.weighted] : [];
}

/** Entries that answer requests but have no weighted list around them. */
export function unweightedMembersOf({ spec = {} }: Route): Member[] {
  const { mirroring, highestRandomWeight, failover } = spec;
  return [mirroring, ...listOf(highestRandomWeight?.services), failover?.service, failover?.fallback].flatMap(
    (member) => member ?? [],
  );
}

export function allMembersOf(route: Route): Member[] {
  return [
    ...rulesOf(route).flatMap(({ services }) => listOf(services)),
    ...unweightedMembersOf(route),
    ...listOf(route.spec?.mirroring?.mirrors),
  ];
}

/** How the pods are reached: scheme, transport, health check and the like. */
export function settingsOf(member: Member): JsonObject {
  const { name: _name, namespace: _namespace, kind: _kind, port: _port, weight: _weight, ...settings } = member;
  return settings;
}

/** Traefik's own name for an object, in which every run of other characters is one dash. */
export function flatName(namespace: string | undefined, name: string | undefined): string {
  return `${namespace}-${name}`.replace(/[^A-Za-z0-9]+/g, '-');
}

/** The flat names of the TraefikServices that a route names, in either of the two spellings. */
export function traefikServicesNamedBy(route: Route): string[] {
  return allMembersOf(route)
    .filter((member) => !isService(member))
    .map(({ name = '', namespace = route.metadata.namespace }) =>
      name.includes('@') ? name.replace(/@kubernetescrd$/, '') : flatName(namespace, name),
    );
}
