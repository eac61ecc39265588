/** A destination may narrow an Upstream or a Service by pod labels. Where those pick one version, it is that version. */
import type { Labels } from '../../kube/objects.ts';
import { fingerprint, uniqueBy } from '../../model/json.ts';
import { subsetName } from '../../model/names.ts';
import { type Alias, readRecord, routingIn } from '../../model/record.ts';
import { labelOf, selects } from '../../model/selectors.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { compareText } from '../../model/weights.ts';
import { type Route, replacedTargetsOf, type Target, targetsOf } from './shapes.ts';

/** Which of the Service's pods have these labels. */
export type Selection = 'all' | 'some' | { version: string };

export function selectionOf(selector: Labels, { service, knownVersions: versions, settings }: ServiceState): Selection {
  const version = labelOf(selector, settings.versionLabel);
  if (version !== undefined) return { version };
  // Discovery copies the Service's own selector.
  if (!service || Object.keys(selector).length === 0 || selects(selector, service.spec?.selector ?? {})) return 'all';
  const [only, second] = versions.filter(({ podLabels }) => podLabels.some((pod) => selects(selector, pod)));
  return only && !second ? { version: only.name } : 'some';
}

/** A subset has no name of its own, and a record needs one: admission cannot look at pods. */
export function aliasNameOf({ subset }: Target): string {
  return subsetName(fingerprint(subset?.values ?? {}));
}

/** `isPlain` tells the targets that, but for a subset, reach the whole Service. */
export function subsetAliases(
  state: ServiceState,
  routes: Route[],
  isPlain: (target: Target, route: Route) => boolean,
): Alias[] {
  const found = routes.flatMap((route) => {
    const stored = routingIn(readRecord(route), state.namespace, state.name)?.aliases ?? [];
    const replaced = replacedTargetsOf(route)
      .filter(({ subset }) => subset)
      .map(aliasNameOf);
    return targetsOf(route).flatMap((target): Alias[] => {
      if (!target.subset || !isPlain(target, route)) return [];
      const name = aliasNameOf(target);
      const selection = selectionOf(target.subset.values ?? {}, state);
      if (typeof selection !== 'string') return [{ version: selection.version, name }];
      // Its version has gone, or is no longer alone in it. It still stands for that version's share of the split.
      const former = replaced.includes(name) ? stored.find((alias) => alias.name === name) : undefined;
      return former ? [{ ...former, gone: true }] : [];
    });
  });
  return uniqueBy(found, ({ name }) => name).sort((a, b) => compareText(a.name, b.name));
}
