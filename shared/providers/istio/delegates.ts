/** A delegate has no hosts or gateways. Istio merges each of its rules with the root's rule that delegates to it. */
import { isKind } from '../../kube/objects.ts';
import { describe } from '../../model/ownership.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Match } from '../../model/split.ts';
import type { Unsupported } from '../provider.ts';
import { anyCookieOf } from '../weighted-rules/version-matches.ts';
import { PATH_HEADER } from './narrow.ts';
import {
  entriesOf,
  isDelegate,
  type RequestMatch,
  type Rule,
  rulesOf,
  VIRTUAL_SERVICES,
  type VirtualService,
} from './shapes.ts';

export function delegateKey(namespace: string | undefined, name: string | undefined): string {
  return `istio-delegate:${namespace}/${name}`;
}

export function delegateKeyIn({ delegate }: Rule, root: VirtualService): string[] {
  return delegate ? [delegateKey(delegate.namespace ?? root.metadata.namespace, delegate.name)] : [];
}

/** The routes whose hosts and gateways lead to `route`, each with the rule that does so. A root stands for itself. */
export function rootsOf(route: VirtualService, { objects }: ServiceState): { root: VirtualService; rule: Rule }[] {
  if (!isDelegate(route)) return [{ root: route, rule: {} }];
  const own = delegateKey(route.metadata.namespace, route.metadata.name);
  return (objects.filter((object) => isKind(object, VIRTUAL_SERVICES)) as VirtualService[]).flatMap((root) =>
    rulesOf(root).flatMap((rule) => (delegateKeyIn(rule, root).includes(own) ? { root, rule } : [])),
  );
}

/** Istio drops a delegate's rule without a word unless it can see that its conditions lie within the root's. */
function conflicts(entry: RequestMatch, match: Match): boolean {
  const exact = (conditions: Match['headers'] = [], fold: (name: string) => string = String): [string, boolean][] =>
    conditions.map(({ name, regex }) => [fold(name), regex === undefined]);
  const clashes = (ours: [string, boolean][], theirs: RequestMatch['headers'] = {}): boolean =>
    ours.some(([name, isExact]) => Object.hasOwn(theirs, name) && !(isExact && theirs[name]?.exact !== undefined));
  const patterned = [match.cookies && 'cookie', match.pathPrefix && PATH_HEADER].flatMap<[string, boolean]>((name) =>
    name ? [[name, false]] : [],
  );
  return (
    Boolean(entry.ignoreUriCase || entry.sourceNamespace || (match.method && entry.method?.regex)) ||
    clashes([...exact(match.headers, (name) => name.toLowerCase()), ...patterned], entry.headers) ||
    clashes(exact(match.query), entry.queryParams)
  );
}

export function unsupportedByRoots(route: VirtualService, state: ServiceState): Unsupported {
  const { rules = [], sticky } = state.spec;
  const why = (isHarmed: (rule: Rule) => unknown, what: string): string | undefined => {
    const { root } = rootsOf(route, state).find(({ rule }) => isHarmed(rule)) ?? {};
    return root && `the rule of ${describe(root, state)} that delegates to it ${what}. Move that into the delegate`;
  };
  const conflictWith = (matches: Match[]): string | undefined =>
    why(
      (rule) => entriesOf(rule).some((entry) => matches.some((match) => conflicts(entry, match))),
      'has a condition that Istio cannot merge with ours',
    );
  return {
    rules: conflictWith(rules.map(({ match }) => match)),
    sticky: conflictWith(sticky ? [anyCookieOf(sticky)] : []),
    mirror: why(({ mirror, mirrors }) => mirror ?? mirrors, 'has a mirror, which ours would replace'),
  };
}
