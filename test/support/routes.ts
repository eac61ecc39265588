/** Reads weights out of stored routes, by the names that the product gives versions. */
import type { Json } from '../sandbox/kinds.ts';
import { eventually } from '../sandbox/wait.ts';
import { deployment, httpRoute, service } from './builders.ts';
import type { TestNamespace } from './namespace.ts';

/** The last rule of a VirtualService or HTTPRoute, as `{ v1: 80, v2: 20 }`. The plain Service counts as `plain`. */
export function weightsIn({ spec }: Json): Record<string, number> {
  const entries = spec.http
    ? spec.http
        .at(-1)
        .route.map(({ destination, weight }: Json) => [destination.subset?.replace('subset-', ''), weight])
    : spec.rules.at(-1).backendRefs.map(({ name, weight }: Json) => [/-([^-]+)-[0-9a-f]{6}$/.exec(name)?.[1], weight]);
  return Object.fromEntries(entries.map(([version = 'plain', weight = 1]: [string?, number?]) => [version, weight]));
}

/** Waits until the route says exactly this, and gives it. */
export function routeSays(
  ns: TestNamespace,
  kind: 'HTTPRoute' | 'VirtualService',
  name: string,
  weights: Record<string, number>,
): Promise<Json> {
  const text = (map: Record<string, number>): string => Object.entries(map).map(String).sort().join(' ');
  return eventually(async () => {
    const route = await ns.get(kind, name);
    if (text(weightsIn(route)) === text(weights)) return route;
    throw new Error(`${kind} ${name} says ${text(weightsIn(route))}, not ${text(weights)}`);
  });
}

/** Waits until Traefik has written its verdict on the HTTPRoute as it now is. */
export async function gatewayHasJudged(ns: TestNamespace, name: string): Promise<void> {
  await eventually(async () => {
    const { metadata, status } = await ns.get('HTTPRoute', name);
    return status.parents[0].conditions.every((one: Json) => one.observedGeneration === metadata.generation);
  });
}

/** Service `web` behind an adopted HTTPRoute, with a ready Deployment for each version. The first has all the traffic. */
export async function runningSplit(
  ns: TestNamespace,
  versions: string[],
  route: Json = httpRoute('web', ns.host),
): Promise<void> {
  await ns.apply(service('web'), route);
  for (const version of versions) await ns.apply(deployment('web', version));
  await ns.rolledOut();
  await eventually(async () => {
    const { status } = await ns.splitIs('web');
    return status.versions.filter(({ state }: Json) => state === 'Ready').length === versions.length;
  });
}

/** The name and uid of each Service and Istio object of ours. */
export async function generatedIn(ns: TestNamespace): Promise<string[]> {
  const lists = await Promise.all(
    ['Service', 'VirtualService', 'DestinationRule'].map((kind) => ns.list(kind, 'trafficsplit.dev/service')),
  );
  return lists.flat().map(({ metadata }) => `${metadata.name} ${metadata.uid}`);
}

/** The versions that a Service or a subset of ours selects. */
export async function versionsWithBackends(ns: TestNamespace): Promise<(string | undefined)[]> {
  const ours = (kind: string): Promise<Json[]> => ns.list(kind, 'trafficsplit.dev/service');
  const selectors = [
    ...(await ours('Service')).map(({ spec }) => spec.selector),
    ...(await ours('DestinationRule')).flatMap(({ spec }) => spec.subsets.map(({ labels }: Json) => labels)),
  ];
  return [...new Set<string | undefined>(selectors.map((labels) => labels.serviceVersion))];
}
