/** The rules of other routes on the same listeners and hosts, from which a rule that we add could take requests. */
import { compareText } from '../../model/weights.ts';
import { describe } from '../../model/ownership.ts';
import type { Rival } from '../../model/record.ts';
import { inMatchOrder, ruleFault } from '../../model/rules.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Match } from '../../model/split.ts';
import { ANY_HOST, coversHosts, hostLinks, shareHosts } from '../hosts.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import { neighboursOf, ownRulesOf } from '../weighted-rules/neighbours.ts';
import { anyCookieOf } from '../weighted-rules/version-matches.ts';
import { gatewayDialect } from './dialect.ts';
import { narrowRule } from './narrow.ts';
import { takesFromRival } from './precedence.ts';
import { rankingsOf } from './rankings.ts';
import { isServiceParent, type Reference, type Route, type Rule } from './shapes.ts';

/** No list is longer, so no rule moves further in it. */
const MOST_RULES = 16;

/** A mesh route in another namespace than its Service's is for that namespace's callers alone. */
function parentKey(parent: Reference, { kind, metadata }: Route): string {
  const callers = isServiceParent(parent) ? metadata.namespace : '';
  return [kind, callers, parent.namespace ?? metadata.namespace, parent.name].join('/');
}

function hostsOf({ spec }: Route): string[] {
  return spec?.hostnames?.length && !listOf(spec.parentRefs).some(isServiceParent) ? spec.hostnames : [ANY_HOST];
}

export function listenerLinks(route: Route): ReturnType<typeof hostLinks> {
  return hostLinks(
    listOf(route.spec?.parentRefs).map((parent) => parentKey(parent, route)),
    hostsOf(route),
  );
}

/** For each parent of `route`, whether `other` has none, some or all of its listeners too. */
function sharedListeners(route: Route, other: Route): ('none' | 'some' | 'all')[] {
  const fields = ['sectionName', 'port'] as const;
  return listOf(route.spec?.parentRefs).map((ours) => {
    const near = listOf(other.spec?.parentRefs).filter(
      (theirs) =>
        parentKey(theirs, other) === parentKey(ours, route) &&
        fields.every((field) => (theirs[field] ?? ours[field]) === (ours[field] ?? theirs[field])),
    );
    if (near.length === 0) return 'none';
    return near.some((theirs) => fields.every((field) => (theirs[field] ?? ours[field]) === ours[field]))
      ? 'all'
      : 'some';
  });
}

/** The older route wins a tie, and then the first by namespace and name. */
function winsTies(one: Route, other: Route): boolean {
  const order = ({ metadata }: Route): string =>
    `${metadata.creationTimestamp ?? 9}/${metadata.namespace}/${metadata.name}`;
  return compareText(order(one), order(other)) < 0;
}

function rulesAsRivals(route: Route, other: Route, state: ServiceState): Rival<Rule>[] {
  const [ours, theirs, listeners] = [hostsOf(route), hostsOf(other), sharedListeners(route, other)];
  if (!shareHosts(ours, theirs) || listeners.every((shared) => shared === 'none')) return [];
  // A route without hosts takes its listener's, which may be the very same.
  const isSameHost = [...ours, ...theirs].includes(ANY_HOST) || ours.some((host) => theirs.includes(host));
  const isWhole = coversHosts(theirs, ours) && listeners.every((shared) => shared === 'all');
  const longestHost = ({ spec }: Route): number => Math.max(0, ...(spec?.hostnames ?? []).map(({ length }) => length));
  return ownRulesOf(gatewayDialect, other).map(({ matches }, index, { length }) => ({
    route: describe(other, state),
    rule: { matches },
    isPartial: isWhole ? undefined : true,
    place: isSameHost ? (winsTies(other, route) ? -MOST_RULES : 2 * MOST_RULES) : undefined,
    lead: length - index + longestHost(other) - longestHost(route),
  }));
}

/** Every match that we may add to a rule. */
function matchesWanted({ spec }: ServiceState): Match[] {
  const matches = inMatchOrder(spec.rules ?? []).flatMap((rule) => (ruleFault(rule) ? [] : rule.match));
  const cookie = spec.sticky && anyCookieOf(spec.sticky);
  return cookie ? [...matches, cookie, ...matches.map((match) => ({ ...cookie, ...match }))] : matches;
}

/** Most rules of other routes have paths of their own, and are left out, so that the record does not change with them. */
export function rivalsOf(route: Route, state: ServiceState): Rival<Rule>[] {
  const all = neighboursOf(route, state).flatMap((other) => rulesAsRivals(route, other, state));
  if (all.length === 0) return [];
  const context = { route, siblings: [], rivals: [], label: '', outranking: [] };
  const matches = matchesWanted(state);
  const copies = ownRulesOf(gatewayDialect, route).flatMap((rule, place, { length }) => {
    const narrowed = matches.flatMap((match) => narrowRule(rule, match, context).rules);
    const owner = { rule, place, lead: length - place };
    return [rule, ...narrowed].map((copy) => ({ owner, added: { rule: copy, place, lead: MOST_RULES } }));
  });
  return all.filter((rival) =>
    rankingsOf(route).some((ranking) =>
      copies.some(({ added, owner }) => takesFromRival(ranking, added, owner, rival)),
    ),
  );
}
