/** The backend family in which each version is a subset. The user's DestinationRules are read, and never written. */
import { isKind } from '../../kube/objects.ts';
import { sameJson, uniqueBy } from '../../model/json.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import { isLabelValue, routeName, SUBSET_PREFIX, subsetName } from '../../model/names.ts';
import type { Alias } from '../../model/record.ts';
import { labelOf, selects } from '../../model/selectors.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { type BackendFamily, podsOf } from '../backends.ts';
import { objectOfKind } from '../provider.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import {
  addressesOf,
  DESTINATION_RULES,
  type DestinationRule,
  fullHost,
  resolveHost,
  type Subset,
  VIRTUAL_SERVICES,
  type VirtualService,
} from './shapes.ts';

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

function isPrivate({ spec, metadata }: DestinationRule): boolean {
  return spec?.exportTo?.length === 1 && ['.', metadata.namespace].includes(spec.exportTo[0]);
}

interface Surroundings {
  /** Rules that Istio merges with ours. */
  merged: DestinationRule[];
  /** The rule that ours hides, and so must stand in for. */
  hidden?: DestinationRule;
}

function surroundingsOf(state: ServiceState): Surroundings {
  const general = usersRules(state).filter((rule) => !rule.spec?.workloadSelector);
  const local = general.filter((rule) => rule.metadata.namespace === state.namespace);
  const exact = local.filter((rule) => isExact(rule, state));
  const merged = exact.filter((rule) => sameJson(rule.spec?.exportTo, exact[0]?.spec?.exportTo));
  if (merged.length > 0) return { merged };
  const inRoot = (rule: DestinationRule): boolean =>
    rule.metadata.namespace === state.settings.istioRootNamespace && !isPrivate(rule);
  return { merged, hidden: local[0] ?? general.find(inRoot) };
}

/** The namespaces that see our subsets, where that is not all of them: ours must be exported as the user's rule is. */
export function subsetAudience(state: ServiceState): string[] | undefined {
  const exportTo = surroundingsOf(state).merged[0]?.spec?.exportTo;
  return exportTo?.length && !exportTo.includes('*') ? exportTo : undefined;
}

/** Rules that some callers find before ours, so that they do not see our subsets. */
export function rulesHidingOurs(state: ServiceState): DestinationRule[] {
  return usersRules(state).filter((rule) => {
    const { namespace } = rule.metadata;
    if (rule.spec?.workloadSelector) return true;
    return namespace !== state.namespace && (namespace !== state.settings.istioRootNamespace || isPrivate(rule));
  });
}

function usersSubsets({ merged, hidden }: Surroundings): Subset[] {
  const subsets = (hidden ? [hidden] : merged).flatMap((rule) => listOf(rule.spec?.subsets));
  return uniqueBy(subsets, ({ name }) => name);
}

/** By the version label; else by other labels that only one version's pods have, as in most hand-written rules. */
function versionSelectedBy(
  { labels }: Subset,
  { knownVersions: versions, settings }: ServiceState,
): string | undefined {
  const selected = versions.filter(({ podLabels }) => podLabels.some((pod) => selects(labels, pod)));
  return labelOf(labels, settings.versionLabel) ?? (selected.length === 1 ? selected[0]?.name : undefined);
}

function subsetsNamedBy(route: VirtualService, state: ServiceState): string[] {
  const host = fullHost(state.name, state.namespace, state.settings);
  return addressesOf(route).flatMap((address) =>
    address.subset && resolveHost(address.host ?? '', route, state.settings) === host ? [address.subset] : [],
  );
}

/** Routes that Arena wrote may name a `subset-<version>` that nothing defines yet. */
function undefinedSubsets(state: ServiceState, known: string[]): Alias[] {
  const routes = state.objects.filter((object) => isKind(object, VIRTUAL_SERVICES)) as VirtualService[];
  return [...new Set(routes.flatMap((route) => subsetsNamedBy(route, state)))]
    .filter((name) => name.startsWith(SUBSET_PREFIX) && !known.includes(name))
    .map((name) => ({ version: name.slice(SUBSET_PREFIX.length), name, gone: true as const }))
    .filter(({ version }) => isLabelValue(version));
}

export const subsets: BackendFamily = {
  kind: DESTINATION_RULES,

  address(state) {
    const theirs = usersSubsets(surroundingsOf(state));
    const backends = state.knownVersions.map(({ name: version }) => {
      const reusable = theirs.find(({ labels }) => sameJson(labels, { [state.settings.versionLabel]: version }));
      return { version, name: reusable?.name ?? subsetName(version, (name) => theirs.some((s) => s.name === name)) };
    });
    const aliases = theirs.flatMap((subset) => {
      const version = versionSelectedBy(subset, state);
      return version === undefined ? [] : [{ version, name: subset.name }];
    });
    const known = [...theirs, ...backends].map(({ name }) => name);
    return {
      backends,
      aliases: [...aliases, ...undefinedSubsets(state, known)],
      plain: [fullHost(state.name, state.namespace, state.settings)],
    };
  },

  build(state, backends) {
    if (backends.length === 0) return [];
    const { merged, hidden } = surroundingsOf(state);
    const ours = backends.map((backend) => ({ name: backend.name, labels: podsOf(backend, state.settings) }));
    const rule = objectOfKind(state, DESTINATION_RULES, routeName(state.name), {
      host: state.name,
      exportTo: merged[0]?.spec?.exportTo,
      trafficPolicy: hidden?.spec?.trafficPolicy,
      subsets: uniqueBy([...listOf(hidden?.spec?.subsets), ...ours], ({ name }) => name),
    });
    return [{ object: rule, holds: backends.map(({ name }) => name) }];
  },

  namedBy: (route, state) => (isKind(route, VIRTUAL_SERVICES) ? subsetsNamedBy(route as VirtualService, state) : []),
};
