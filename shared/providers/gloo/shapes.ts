/** Gloo Edge's kinds, as far as we read them. */
import { isKind, type KindSpec, type KubeObject, type Labels } from '../../kube/objects.ts';
import { readRecord } from '../../model/record.ts';
import { listOf } from '../weighted-rules/dialect.ts';

const GATEWAY = { group: 'gateway.solo.io', versions: ['v1'] };
export const ROUTE_TABLES: KindSpec = { ...GATEWAY, kind: 'RouteTable', plural: 'routetables' };
export const VIRTUAL_SERVICES: KindSpec = { ...GATEWAY, kind: 'VirtualService', plural: 'virtualservices' };
export const UPSTREAMS: KindSpec = { group: 'gloo.solo.io', versions: ['v1'], kind: 'Upstream', plural: 'upstreams' };
export const ROUTE_KINDS = [ROUTE_TABLES, VIRTUAL_SERVICES];

export interface Reference {
  name?: string;
  namespace?: string;
}

export interface Target {
  upstream?: Reference;
  kube?: { ref?: Reference; port?: number };
  subset?: { values?: Labels };
}

export interface AddedHeader {
  header?: { key?: string; value?: string };
  append?: boolean;
}

export interface Destination {
  destination?: Target;
  weight?: number;
  options?: { headerManipulation?: { responseHeadersToAdd?: AddedHeader[] } };
}

export interface ValueMatcher {
  name: string;
  value?: string;
  regex?: boolean;
}

export interface Matcher {
  prefix?: string;
  exact?: string;
  caseSensitive?: boolean;
  methods?: string[];
  headers?: ValueMatcher[];
  queryParameters?: ValueMatcher[];
}

export interface Selector {
  namespaces?: string[];
  labels?: Labels;
  expressions?: { key?: string; operator?: string; values?: string[] }[];
}

export interface Shadowing {
  upstream?: Reference;
  percentage?: number;
}

export interface Rule {
  name?: string;
  matchers?: Matcher[];
  inheritablePathMatchers?: boolean;
  routeAction?: { single?: Target; multi?: { destinations?: Destination[] } };
  delegateAction?: Reference & { ref?: Reference; selector?: Selector };
  options?: { shadowing?: Shadowing };
}

export type Route = KubeObject<{ routes?: Rule[]; virtualHost?: { routes?: Rule[] } }>;

export type Upstream = KubeObject<{
  kube?: { serviceName?: string; serviceNamespace?: string; servicePort?: number; selector?: Labels };
  useHttp2?: boolean;
  sslConfig?: object;
  discoveryMetadata?: unknown;
  namespacedStatuses?: unknown;
}>;

export function routesAmong(objects: KubeObject[]): Route[] {
  return objects.filter((object): object is Route => ROUTE_KINDS.some((kind) => isKind(object, kind)));
}

export function rulesOf(route: Route): Rule[] {
  return listOf(isKind(route, VIRTUAL_SERVICES) ? route.spec?.virtualHost?.routes : route.spec?.routes);
}

/** A `single` reads as a list of one without a weight. */
export function destinationsOf({ routeAction }: Rule): Destination[] {
  return routeAction?.single ? [{ destination: routeAction.single }] : listOf(routeAction?.multi?.destinations);
}

function targetsIn(destinations: Destination[]): Target[] {
  return destinations.flatMap(({ destination }) => destination ?? []);
}

/** What the route named before we rewrote it. */
export function replacedTargetsOf(route: Route): Target[] {
  return targetsIn((readRecord(route)?.edits.slots ?? []).flatMap(({ original }) => original as Destination[]));
}

/** Those, and what it names now. */
export function targetsOf(route: Route): Target[] {
  return [...targetsIn(rulesOf(route).flatMap(destinationsOf)), ...replacedTargetsOf(route)];
}

/** `namespace/name`. A reference without a namespace is to that of the object which holds it. */
export function qualified({ name, namespace }: Reference, home?: string): string {
  return `${namespace || home}/${name}`;
}

/** The index key of the objects that name this one. */
export function namersKey(kind: string, id: string): string {
  return `gloo-${kind}:${id}`;
}
