/**
 * The DestinationRules that hold our subsets. Every caller that sees a route must see them, and no caller may gain or
 * lose a policy of the user's. One rule does that where the user's is public. Otherwise it takes two:
 *
 *     older   exportTo *           the subsets alone, for everyone else
 *     newer   the user's audience  the subsets, and the user's policy
 *
 * Istio merges rules that have the same exportTo at the place of the oldest, and of what is left takes the last.
 */
import { uniqueBy } from '../../model/json.ts';
import { routeName } from '../../model/names.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { objectOfKind } from '../provider.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import {
  audienceOf,
  isPrivateByDefault,
  isPublic,
  ourRules,
  surroundingsOf,
  usersSubsets,
} from './destination-rules.ts';
import { DESTINATION_RULES, type DestinationRule, EVERYWHERE, type Subset } from './shapes.ts';

type Spec = NonNullable<DestinationRule['spec']>;

/** A rule with the user's `exportTo`, or with none, would not be seen everywhere. */
export function isRestricted(state: ServiceState): boolean {
  const {
    merged: [first],
    hidden,
  } = surroundingsOf(state);
  return first
    ? !isPublic(first, state)
    : isPrivateByDefault(state) || (hidden !== undefined && !isPublic(hidden, state));
}

/** The only namespaces that can be given our subsets, where the user's rule leaves out its own. */
export function soleAudience(state: ServiceState): string[] | undefined {
  const [first] = surroundingsOf(state).merged;
  const audience = first && audienceOf(first, state);
  return audience?.some((name) => name === EVERYWHERE || name === state.namespace) ? undefined : audience;
}

function byName(...lists: Subset[][]): Subset[] {
  return uniqueBy(lists.flat(), ({ name }) => name);
}

/** For Istio to merge with the user's rule, also with one that is yet to come. */
function merging(state: ServiceState, subsets: Subset[]): Spec {
  const { merged, hidden } = surroundingsOf(state);
  const theirs = usersSubsets({ merged });
  const isLimited = hidden?.spec?.exportTo?.length && !isPublic(hidden, state);
  return {
    exportTo: isLimited ? audienceOf(hidden, state) : merged[0]?.spec?.exportTo,
    trafficPolicy: hidden?.spec?.trafficPolicy,
    subsets: byName(
      listOf(hidden?.spec?.subsets),
      subsets.filter(({ name }) => !theirs.some((one) => one.name === name)),
    ),
  };
}

/** The user's rules again, for the same audience in other words, so that Istio does not merge it into their place. */
function replacing(state: ServiceState, subsets: Subset[]): Spec {
  const { merged } = surroundingsOf(state);
  const respelled = (name: string): string => (name === '.' ? state.namespace : name === state.namespace ? '.' : name);
  const { exportTo = [] } = merged[0]?.spec ?? {};
  return {
    exportTo: exportTo.length > 0 ? exportTo.map(respelled) : ['.'],
    trafficPolicy: merged.find(({ spec }) => spec?.trafficPolicy)?.spec?.trafficPolicy,
    subsets: byName(usersSubsets({ merged }), subsets),
  };
}

function forEveryoneElse(state: ServiceState, subsets: Subset[]): Spec {
  const surroundings = surroundingsOf(state);
  const { trafficPolicy, subsets: visible } = surroundings.hiddenOutside?.spec ?? {};
  const bare = usersSubsets(surroundings).map(({ name, labels }) => ({ name, labels }));
  return { exportTo: [EVERYWHERE], trafficPolicy, subsets: byName(listOf(visible), bare, subsets) };
}

/** In the order in which to write them. */
export function rulesHolding(state: ServiceState, subsets: Subset[]): DestinationRule[] {
  const rule = (name: string, spec: Spec): DestinationRule =>
    objectOfKind(state, DESTINATION_RULES, name, { host: state.name, ...spec });
  const names = [routeName(state.name), routeName(state.name, 'subsets')];
  if (!isRestricted(state) || soleAudience(state)) return [rule(routeName(state.name), merging(state, subsets))];

  const stored = ourRules(state).filter(({ metadata }) => names.includes(metadata.name));
  const [older = '', newer = ''] = new Set([...stored.map(({ metadata }) => metadata.name), ...names]);
  const [users] = surroundingsOf(state).merged;
  const isUsersOldest = users && (!stored[0] || state.objects.indexOf(users) < state.objects.indexOf(stored[0]));
  const both = [
    rule(older, forEveryoneElse(state, subsets)),
    rule(newer, (isUsersOldest ? replacing : merging)(state, subsets)),
  ];
  // A rule that serves the Service's own namespace must be relieved of that before it is turned to the others.
  return stored.length > 0 ? both.toReversed() : both;
}
