/** What gateways and meshes have written in a route's status, and what follows from who they are. */
import { warning } from '../../model/findings.ts';
import { pathPrefixOf } from '../../model/rules.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Finding, RouteStatus } from '../../model/split.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import { isAllowed, remedyByAllowing } from './allowances.ts';
import { EVERY_PATH, matchesOf, pathOf } from './matches.ts';
import { isServiceParent, type ParentStatus, type Route, type Rule } from './shapes.ts';

/** By the start of their names. */
const MIRRORING_CONTROLLERS = [
  'istio.io/',
  'gateway.envoyproxy.io/',
  'io.cilium/',
  'projectcontour.io/',
  'kgateway.dev/',
  'gateway.nginx.org/',
];

/** What a mirror does to a route of theirs. */
const HARMED_BY_MIRRORS = new Map([
  ['traefik.io/gateway-controller', 'Traefik serves: every request would get a 500. Use an IngressRoute'],
  ['linkerd.io/policy-controller', 'Linkerd serves: it would ignore that change, and every later one'],
]);

/** A controller may leave its word behind on a parent that the route no longer has. */
function reportsOn({ spec, status }: Route): ParentStatus[] {
  const parents = listOf(spec?.parentRefs).map(({ name }) => name);
  return listOf(status?.parents).filter(({ parentRef }) => parents.includes(parentRef?.name));
}

export function controllersOf(route: Route): string[] {
  return [...new Set(reportsOn(route).flatMap(({ controllerName }) => controllerName ?? []))];
}

export function isServedByIstio(route: Route): boolean {
  return controllersOf(route).some((name) => name.startsWith('istio.io/'));
}

/** `ResolvedRefs` speaks of the backends, which we change, so it counts only for the present generation. */
export function rejectionOf(route: Route): string | undefined {
  const { generation } = route.metadata;
  for (const { parentRef, conditions } of reportsOn(route)) {
    const refusal = listOf(conditions).find(
      ({ type, status, observedGeneration = generation }) =>
        status === 'False' && (type === 'Accepted' || (type === 'ResolvedRefs' && observedGeneration === generation)),
    );
    if (refusal) {
      const detail = refusal.message ? `: ${refusal.message}` : '';
      return `rejected by ${parentRef?.kind ?? 'Gateway'} ${parentRef?.name} (${refusal.reason}${detail})`;
    }
  }
  return undefined;
}

/** A route that is not stored yet, as in a dry run, is taken to be accepted. */
export function acceptanceOf(route: Route): RouteStatus['acceptance'] {
  const { uid, generation = 0 } = route.metadata;
  const verdicts = reportsOn(route).flatMap(({ parentRef, conditions }) =>
    listOf(conditions).flatMap((one) => (one.type === 'Accepted' ? { ...one, parent: parentRef?.name } : [])),
  );
  if (verdicts.length === 0) return uid === undefined ? undefined : 'Unreported';
  const current = verdicts.filter(({ observedGeneration = generation }) => observedGeneration >= generation);
  // One word on each parent will do: another may be that of a controller which has been replaced.
  if (verdicts.some(({ parent }) => !current.some((one) => one.parent === parent))) return 'Awaited';
  return current.some(({ status }) => status === 'False') ? 'Refused' : undefined;
}

export function mirrorObstacle(route: Route, { mesh }: ServiceState): string | undefined {
  if (mesh.dropsMirrorPercent)
    return "this cluster's HTTPRoute has no percent for a mirror, so every request would be copied. Install the CRDs of Gateway API 1.3 or later";
  const controllers = controllersOf(route);
  const [harm] = controllers.flatMap((name) => HARMED_BY_MIRRORS.get(name) ?? []);
  if (harm) return `gateway-api cannot mirror on a route that ${harm}`;
  if (controllers.length === 0)
    return 'gateway-api cannot mirror until a gateway or mesh has reported on the route, because some fail on a route that has a mirror';
  const unknown = controllers.find((name) => !MIRRORING_CONTROLLERS.some((start) => name.startsWith(start)));
  if (unknown === undefined || isAllowed(route, 'mirror')) return undefined;
  return `we do not know that ${unknown} can mirror, and some fail on a route that has a mirror. If it supports RequestMirror, ${remedyByAllowing('mirror')}`;
}

/** Where Istio replaces the prefix `/`, it drops that slash. Our copy, with a longer prefix, would keep it. */
export function rulesObstacle(route: Route, { spec }: ServiceState): string | undefined {
  const replacesRoot = (rule: Rule): boolean =>
    matchesOf(rule).some((match) => pathOf(match).value === EVERY_PATH.value) &&
    listOf(rule.filters).some(({ urlRewrite }) => /[^/]/.test(urlRewrite?.path?.replacePrefixMatch ?? ''));
  const isAffected = isServedByIstio(route) && spec.rules?.some(({ match }) => pathPrefixOf(match));
  return isAffected && listOf(route.spec?.rules).some(replacesRoot)
    ? 'it replaces the prefix /, which Istio does otherwise than a longer one, so a rule for a path would change that path. Leave out the path'
    : undefined;
}

/** The CRDs are also installed for gateways alone, so only a status shows that a mesh reads a Service's route. */
export function meshFindings(route: Route): Finding[] {
  if (!listOf(route.spec?.parentRefs).some(isServiceParent) || reportsOn(route).length > 0) return [];
  const message = `No mesh has reported on ${route.kind} ${route.metadata.name}. In-cluster callers follow it only if a mesh that implements Gateway API is running.`;
  return [warning('MeshUnconfirmed', message)];
}
