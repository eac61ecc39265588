/** Which routes carry the split and for whom, and what that leaves to worry about. */
import type { KubeObject } from '../kube/objects.ts';
import { carriesSplit, type Finding, type ProviderName, type RouteStatus } from '../model/split.ts';
import type { Scene, Usage } from '../providers/provider.ts';
import { describe } from './ownership.ts';
import type { Sighting, Survey } from './survey.ts';
import type { Edits } from '../model/record.ts';

function statusOf(provider: ProviderName, route: KubeObject, usage: Usage | undefined): Omit<RouteStatus, 'role'> {
  return {
    provider,
    kind: route.kind,
    namespace: route.metadata.namespace ?? '',
    name: route.metadata.name,
    callers: usage?.callers ?? [],
    pins: usage?.pins.length ? usage.pins : undefined,
    controllers: usage?.controllers,
    message: usage?.rejected ?? usage?.bypass ?? usage?.obstacle,
  };
}

/** Far more than an ordinary route needs, and small enough that a status with many routes stays within etcd's limit. */
const MOST_EDITS_BYTES = 16 * 1024;

/** The part of a route's edits that concerns this Service, and that a lost record cannot be rebuilt without. */
function editsWorthKeeping(
  { slots, guarded: _derived, ...edits }: Edits,
  { namespace, name }: Scene,
): Edits | undefined {
  const kept = {
    ...edits,
    slots: slots?.filter(({ versions }) => versions.some((one) => one.startsWith(`${namespace}/${name}/`))),
  };
  return JSON.stringify(kept).length <= MOST_EDITS_BYTES ? kept : undefined;
}

/** `written` are its edits if it follows the split. A route that we mean to adopt is not listed before that. */
export function sightingStatus(
  provider: ProviderName,
  sighting: Sighting,
  scene: Scene,
  written: Edits | undefined,
): RouteStatus | undefined {
  const { role, route, usage, refusal, stored, record, isRecordLost } = sighting;
  if (!role || (role === 'adopted' && !stored && !isRecordLost && !written)) return undefined;
  const status = statusOf(provider, route, role === 'pinned' ? { ...usage, obstacle: undefined } : usage);
  const edits = role === 'adopted' ? editsWorthKeeping(written ?? record.edits, scene) : undefined;
  return { ...status, role, message: refusal ?? status.message, edits };
}

export function generatedStatus(provider: ProviderName, route: KubeObject, usage: Usage | undefined): RouteStatus {
  return { ...statusOf(provider, route, usage), role: 'generated' };
}

export function routeFindings(routes: RouteStatus[], scene: Pick<Scene, 'namespace' | 'name'>): Finding[] {
  return routes.flatMap(({ kind, name, namespace, role, message, provider }): Finding[] => {
    if (message === undefined) return [];
    const route = describe({ apiVersion: '', kind, metadata: { name, namespace } }, scene);
    return role === 'bypass'
      ? [{ severity: 'Degraded', reason: 'Bypassed', message: `${route} bypasses the split: ${message}.`, provider }]
      : [{ severity: 'Degraded', reason: 'RouteFault', message: `${route}: ${message}.`, provider }];
  });
}

/** `uncovered` says why no route was generated for in-cluster callers. */
export function coverageFindings(
  scene: Scene,
  surveys: Survey[],
  routes: RouteStatus[],
  uncovered?: string,
): Finding[] {
  const idle = surveys
    .flatMap(({ sightings }) => sightings)
    .filter(({ usage, role }) => role === 'pinned' || (usage.claims && !role));
  const list = (sightings: Sighting[]): string => sightings.map(({ route }) => describe(route, scene)).join(', ');
  const takeOver = `Point a rule at the plain Service, or run "kubectl trafficsplit init ${scene.name} --take-over"`;
  if (!routes.some(carriesSplit)) {
    const why =
      idle.length > 0
        ? `only pinned versions or other Services are named in ${list(idle)}. ${takeOver}`
        : `none of yours is adopted, and none is generated${uncovered ? `: ${uncovered}` : ''}`;
    const severity = routes.some(({ role }) => role === 'bypass') ? 'Degraded' : 'Pending';
    return [{ severity, reason: 'NoRoute', message: `No route carries the split: ${why}.` }];
  }
  if (routes.some((route) => carriesSplit(route) && route.callers.includes('mesh')) && !uncovered) return [];
  const claiming = idle.filter(({ usage }) => usage.claims);
  const why = claiming.length > 0 ? `${list(claiming)} decides for them. ${takeOver}` : uncovered;
  return why
    ? [{ severity: 'Warning', reason: 'InClusterNotSplit', message: `In-cluster callers are not split: ${why}.` }]
    : [];
}
