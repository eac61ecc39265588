/** The user's DestinationRules for a Service, and who sees them. They are read, and never written. */
import { isKind } from '../../kube/objects.ts';
import { sameJson, uniqueBy } from '../../model/json.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import { isOurs } from '../../model/ownership.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import { DESTINATION_RULES, type DestinationRule, EVERYWHERE, fullHost, resolveHost, type Subset } from './shapes.ts';

function hostOf(rule: DestinationRule, state: ServiceState): string {
  return resolveHost(rule.spec?.host ?? '', rule, state.settings);
}

export function isExact(rule: DestinationRule, state: ServiceState): boolean {
  return hostOf(rule, state) === fullHost(state.name, state.namespace, state.settings);
}

/** The user's rules that apply to the host: the most specific first, then the oldest. */
function usersRules(state: ServiceState): DestinationRule[] {
  const host = fullHost(state.name, state.namespace, state.settings);
  const specificity = (rule: DestinationRule): number => hostOf(rule, state).replace('*', '').length;
  return (state.objects.filter((object) => isKind(object, DESTINATION_RULES)) as DestinationRule[])
    .filter((rule) => rule.metadata.labels?.[SERVICE_LABEL] === undefined)
    .filter((rule) => {
      const pattern = hostOf(rule, state);
      return pattern === host || (pattern.startsWith('*') && host.endsWith(pattern.slice(1)));
    })
    .toSorted((a, b) => specificity(b) - specificity(a));
}

/** Oldest first. */
export function ourRules(state: ServiceState): DestinationRule[] {
  return state.objects.filter(
    (object) => isKind(object, DESTINATION_RULES) && isOurs(object, state),
  ) as DestinationRule[];
}

/** Whoever may not read the mesh's settings goes by what the controller made of them. */
export function isPrivateByDefault(state: ServiceState): boolean {
  return state.mesh.privateKinds?.includes('DestinationRule') ?? ourRules(state).length > 1;
}

/** The namespaces that see the rule, or `EVERYWHERE`. */
export function audienceOf({ spec, metadata }: DestinationRule, state: ServiceState): string[] {
  const exportTo = spec?.exportTo?.length ? spec.exportTo : [isPrivateByDefault(state) ? '.' : EVERYWHERE];
  return exportTo.map((name) => (name === '.' ? (metadata.namespace ?? '') : name));
}

export function isPublic(rule: DestinationRule, state: ServiceState): boolean {
  return audienceOf(rule, state).includes(EVERYWHERE);
}

export interface Surroundings {
  /** Rules that Istio merges with ours. */
  merged: DestinationRule[];
  /** The rule that ours hides, and so must stand in for. */
  hidden?: DestinationRule;
  /** The same, for the namespaces that see neither of those. */
  hiddenOutside?: DestinationRule;
}

export function surroundingsOf(state: ServiceState): Surroundings {
  const general = usersRules(state).filter((rule) => !rule.spec?.workloadSelector);
  const within = (namespace: string): DestinationRule[] =>
    general.filter(({ metadata }) => metadata.namespace === namespace);
  const [local, root] = [within(state.namespace), within(state.settings.istioRootNamespace)];
  const exact = local.filter((rule) => isExact(rule, state));
  const merged = exact.filter((rule) => sameJson(rule.spec?.exportTo, exact[0]?.spec?.exportTo));
  const isSeenHere = (rule: DestinationRule): boolean =>
    isPublic(rule, state) || audienceOf(rule, state).includes(state.namespace);
  return {
    merged,
    hidden: merged.length > 0 ? undefined : (local[0] ?? root.find(isSeenHere)),
    hiddenOutside: [...local, ...root].find((rule) => isPublic(rule, state)),
  };
}

/** Rules that some callers find before ours, so that they do not see our subsets. */
export function rulesHidingOurs(state: ServiceState): DestinationRule[] {
  const { merged } = surroundingsOf(state);
  return usersRules(state).filter((rule) => {
    const { namespace } = rule.metadata;
    if (rule.spec?.workloadSelector) return true;
    // Istio keeps rules with different exportTo apart, and takes the newest.
    if (namespace === state.namespace) return isExact(rule, state) && !merged.includes(rule);
    return namespace !== state.settings.istioRootNamespace || sameJson(audienceOf(rule, state), [namespace]);
  });
}

export function usersSubsets({ merged, hidden }: Surroundings): Subset[] {
  const subsets = (hidden ? [hidden] : merged).flatMap((rule) => listOf(rule.spec?.subsets));
  return uniqueBy(subsets, ({ name }) => name);
}
