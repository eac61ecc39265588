/** What a stored Split says about itself. */
import { settledWeights } from '../../shared/model/settled.ts';
import { carriesSplit, type Split, type VersionStatus } from '../../shared/model/split.ts';
import { effectiveIn, wantedIn } from '../../shared/model/status-weights.ts';
import { formatWeights, sameShares, type Weights } from '../../shared/model/weights.ts';

/** The status accounts for the present spec. */
export function isObserved({ metadata, status }: Split): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 1);
}

/** The history accounts for the present spec. */
export function isInHistory({ metadata, status }: Split): boolean {
  return (status?.recordedGeneration ?? 0) >= (metadata.generation ?? 1);
}

export function versionsOf(split: Split): VersionStatus[] {
  return split.status?.versions ?? [];
}

export function versionIn(split: Split, name: string): VersionStatus | undefined {
  return versionsOf(split).find((version) => version.name === name);
}

/** Without the versions at 0 that no longer exist. */
export function withoutDead(split: Split, weights: Weights): Weights {
  return weights.filter(
    ({ version, weight }) => weight > 0 || (versionIn(split, version)?.state ?? 'Missing') !== 'Missing',
  );
}

/** What is asked for now, which during a ramp is its present step. Empty while no weights have been chosen. */
export function wantedWeights(split: Split): Weights {
  return (isObserved(split) ? wantedIn(split.status) : undefined) ?? settledWeights(split.spec, split.status) ?? [];
}

/** What the routes say. */
export function effectiveWeights(split: Split): Weights {
  return effectiveIn(split.status) ?? [];
}

/** The routes' weights, and the running versions that they leave out. Undefined while no route carries the split. */
export function describeShares(split: Split): string | undefined {
  const { traffic, routes = [] } = split.status ?? {};
  if (!traffic || !routes.some(carriesSplit)) return undefined;
  const cut = versionsOf(split).filter(({ effectiveWeight, replicas }) => effectiveWeight === 0 && replicas > 0);
  return cut.length > 0 ? `${traffic}, with ${cut.map(({ name }) => name).join(', ')} cut to 0%` : traffic;
}

function problemsOf({ status }: Split): string {
  const serious = (status?.findings ?? []).filter(({ severity }) => severity !== 'Warning');
  return serious.map(({ message }) => message).join(' ') || (status?.message ?? '');
}

/** Why the routes do not follow an observed Split; undefined if they do. */
export function routingFault(split: Split): string | undefined {
  const { name } = split.metadata;
  const { phase, routes = [], conditions = [] } = split.status ?? {};
  if (split.spec.suspend) return `${name} is suspended, so its routes stay as they are until "resume ${name}".`;
  if (phase === 'Pending' || phase === 'Failed') return `${name} is ${phase}. ${problemsOf(split)}`;
  if (!routes.some(carriesSplit)) return problemsOf(split) || 'no route carries the split.';
  const { status, message } = conditions.find(({ type }) => type === 'Applied') ?? {};
  return status === 'True' ? undefined : `not every route is written. ${message || problemsOf(split)}`;
}

/** Like `routingFault`, and the effective weights must be the wanted ones too. */
export function trafficFault(split: Split): string | undefined {
  const [wanted, effective] = [wantedWeights(split), effectiveWeights(split)];
  const fault = routingFault(split);
  if (fault || sameShares(wanted, effective)) return fault;
  return `the routes say ${formatWeights(effective) || 'nothing'}, not ${formatWeights(wanted)}. ${problemsOf(split)}`;
}

/** Who has yet to report on a route as it now is; undefined if nobody has. */
export function awaitedWord({ status }: Split): string | undefined {
  const route = status?.routes?.find((one) => carriesSplit(one) && one.acceptance === 'Awaited');
  return route && `${route.controllers?.join(' or ')} has not reported on ${route.kind}/${route.name} since it changed`;
}

/** A gateway's refusal of a route that should carry the split, in its own words. */
export function gatewaysRefusal({ status }: Split): string | undefined {
  const route = status?.routes?.find((one) => carriesSplit(one) && one.acceptance === 'Refused');
  return route && `${route.kind}/${route.name}: ${route.message}.`;
}

export function connectionNotices({ status }: Split): string[] {
  return (status?.routes ?? [])
    .filter((route) => carriesSplit(route) && route.drainsConnections)
    .map(
      ({ kind, name }) =>
        `${kind}/${name} splits TCP connections. At each change of weights Envoy drains those that are open, and closes them when its own drain time is up.`,
    );
}
