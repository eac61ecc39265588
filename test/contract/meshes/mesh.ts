/**
 * What the readers in this folder share. Each reads stored objects as one mesh would, from that mesh's documented
 * behaviour. None imports the product, so that a mistake in the product cannot hide behind the same mistake here.
 */
import { RE2JS } from 're2js';
import type { Json } from '../../sandbox/kinds.ts';

export interface Request {
  caller: 'mesh' | 'ingress';
  /** A Service's name for an in-cluster caller; else a host name. */
  host: string;
  /** The Service's. */
  namespace: string;
  /** The in-cluster caller's namespace, if it is another. */
  from?: string;
  protocol?: 'http' | 'grpc' | 'tcp' | 'tls';
  port?: number;
  path?: string;
  method?: string;
  headers?: Record<string, string>;
  cookies?: Record<string, string>;
  query?: Record<string, string>;
  /** Gateway API leaves it to the implementation whether a pattern must cover the value. */
  searchesPatterns?: boolean;
}

/** Where one destination sends its part. */
export interface Leg {
  /** `v1` for a version of shop, `cart/v1` for one of another app, an app's name for any of its pods, or a status code. */
  to: string;
  weight: number;
  port?: number;
  cookies?: string[];
  destination?: Json;
}

export interface Answer {
  /** Percentages, by `Leg.to`. */
  shares: Record<string, number>;
  mirrors: Record<string, number>;
  /** The Set-Cookie values that come with each one's answers. */
  cookies: Record<string, string[]>;
  legs: Leg[];
  /** The rule that took the request, and the path that it passes on. */
  rule?: Json;
  path?: string;
}

export interface Mesh {
  read(objects: Json[], request: Request): Answer;
  /** What the mesh's own validation would say, beyond its CRDs. */
  faults(objects: Json[]): string[];
  /** The backends that routes name, and those that exist. */
  named(objects: Json[]): string[];
  defined(objects: Json[]): string[];
}

export function problemsOf(mesh: Mesh, objects: Json[]): string[] {
  const defined = mesh.defined(objects);
  const dangling = [...new Set(mesh.named(objects))].filter((backend) => !defined.includes(backend));
  return [...mesh.faults(objects), ...dangling.map((backend) => `${backend} is named, and does not exist`)];
}

/** The messages of the checks that do not hold. */
export function unless(where: Json, ...checks: [holds: unknown, message: string][]): string[] {
  return checks.filter(([holds]) => !holds).map(([, message]) => `${where.kind}/${where.metadata.name}: ${message}`);
}

/** Oldest first, then by name. */
export function ofKind(objects: Json[], group: string, ...kinds: string[]): Json[] {
  const order = ({ metadata }: Json): string => `${metadata.creationTimestamp}/${metadata.name}`;
  return objects
    .filter(({ apiVersion, kind }) => kinds.includes(kind) && apiVersion.split('/').slice(0, -1).join() === group)
    .sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

export function find(objects: Json[], kind: string, namespace: string, name: string): Json | undefined {
  return objects.find((one) => one.kind === kind && one.metadata.namespace === namespace && one.metadata.name === name);
}

export const idOf = (kind: string, namespace: string, name: string): string => `${kind} ${namespace}/${name}`;

export function idsOf(objects: Json[], ...kinds: string[]): string[] {
  return objects
    .filter(({ kind }) => kinds.includes(kind))
    .map(({ kind, metadata }) => idOf(kind, metadata.namespace, metadata.name));
}

/** Who is behind a Service, narrowed by more pod labels. */
export function behind(objects: Json[], service: Json, labels: Json = {}): string {
  const selector = { ...service.spec.selector, ...labels };
  const { app, serviceVersion, ...others } = selector;
  const versions = [...ofKind(objects, 'apps', 'Deployment'), ...ofKind(objects, 'apps', 'ReplicaSet')]
    .map(({ spec }) => spec.template.metadata.labels)
    .filter((pod) => Object.entries(selector).every(([key, value]) => pod[key] === value))
    .map((pod) => pod.serviceVersion);
  const version =
    serviceVersion ?? (Object.keys(others).length > 0 && new Set(versions).size === 1 ? versions[0] : null);
  if (version === null) return app;
  return app === 'shop' ? version : `${app}/${version}`;
}

/** Who answers on a Service's port, given by number or name. Undefined if there is no such Service or port. */
export function onPort(objects: Json[], namespace: string, name: string, port: unknown): string | undefined {
  const service = find(objects, 'Service', namespace, name);
  const isOpen = service?.spec.ports.some((one: Json) => one.port === port || one.name === port);
  return service && isOpen ? behind(objects, service) : undefined;
}

export const total = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0);

/** Shares are ratios of whole numbers, so this only removes the noise of floating point. */
export const exact = (percent: number): number => Number(percent.toFixed(9));

function tally(legs: Leg[], whole: number): Record<string, number> {
  const shareOf = (to: string): number => total(legs.filter((leg) => leg.to === to).map(({ weight }) => weight));
  return Object.fromEntries(legs.map(({ to }) => [to, exact((shareOf(to) * 100) / whole)]));
}

/** A mirror's weight is its percentage. */
export function answer(all: Leg[], mirrors: Leg[] = [], more: Pick<Answer, 'rule' | 'path'> = {}): Answer {
  const legs = all.filter(({ weight }) => weight > 0);
  if (legs.length === 0) return only('503');
  return {
    shares: tally(legs, total(legs.map(({ weight }) => weight))),
    mirrors: tally(
      mirrors.filter(({ weight }) => weight > 0),
      100,
    ),
    cookies: Object.fromEntries(legs.flatMap(({ to, cookies }) => (cookies?.length ? [[to, cookies]] : []))),
    legs,
    ...more,
  };
}

export function only(to: string): Answer {
  return answer([{ to, weight: 1 }]);
}

/** What an in-cluster caller gets where no route applies. */
export function unrouted(objects: Json[], { caller, namespace, host, port = 80 }: Request): Answer {
  const to = caller === 'mesh' ? (onPort(objects, namespace, host, port) ?? '503') : '404';
  return answer([{ to, weight: 1, port }]);
}

export function headerOf({ headers = {}, cookies = {} }: Request, name: string): string | undefined {
  const jar = Object.entries(cookies).map((pair) => pair.join('='));
  if (name.toLowerCase() === 'cookie' && jar.length > 0) return jar.join('; ');
  return Object.entries(headers).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

export function queryOf({ query = {} }: Request, name: string): string | undefined {
  return Object.hasOwn(query, name) ? query[name] : undefined;
}

const compiled = new Map<string, RE2JS>();

function compile(pattern: string): RE2JS {
  if (!compiled.has(pattern)) compiled.set(pattern, RE2JS.compile(pattern));
  return compiled.get(pattern) as RE2JS;
}

export const covers = (pattern: string, value: string): boolean => compile(pattern).matcher(value).matches();
export const occursIn = (pattern: string, value: string): boolean => compile(pattern).matcher(value).find();

export function isRe2(pattern: string): boolean {
  try {
    return Boolean(compile(pattern));
  } catch {
    return false;
  }
}

/** The item with the greatest ranks, compared in order; the first of equals. */
export function best<T>(items: T[], ranks: (item: T) => number[]): T | undefined {
  const gap = (a: T, b: T): number =>
    ranks(b)
      .map((rank, index) => rank - (ranks(a)[index] ?? 0))
      .find(Boolean) ?? 0;
  return items.toSorted(gap)[0];
}

export function setCookies(headers: [name: string, value: string][]): string[] {
  return headers.filter(([name]) => name.toLowerCase() === 'set-cookie').map(([, value]) => value);
}

export const isUnique = (items: unknown[]): boolean => new Set(items).size === items.length;
