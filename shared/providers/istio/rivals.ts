/**
 * A gateway joins the routes for a host, and moves their catch-all rules to the end. Our copy of such a rule has
 * conditions, so it would stay in front:
 *
 *     web.yaml   cookie -> web v1     takes /api too, unless it excludes that path
 *     api.yaml   /api   -> api
 *     web.yaml   *      -> web
 */
import { describe } from '../../model/ownership.ts';
import type { Rival } from '../../model/record.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { coversHosts, hostLinks, shareHosts } from '../hosts.ts';
import { neighboursOf, ownRulesOf } from '../weighted-rules/neighbours.ts';
import { rootsOf } from './delegates.ts';
import { istioDialect } from './dialect.ts';
import { entriesOf, gatewaysOf, isCatchAll, isDelegate, MESH, type Rule, type VirtualService } from './shapes.ts';

function edgesOf(route: VirtualService): string[] {
  return gatewaysOf(route).filter((name) => name !== MESH);
}

/** In a route that serves sidecars too, a Service's name is meant for those. */
function hostsOf(route: VirtualService): string[] {
  const isForSidecars = (host: string): boolean => gatewaysOf(route).includes(MESH) && /^[^.]+$|\.svc\./.test(host);
  return (route.spec?.hosts ?? []).filter((host) => !isForSidecars(host)).map((host) => host.toLowerCase());
}

export function gatewayLinks(route: VirtualService): ReturnType<typeof hostLinks> {
  return hostLinks(edgesOf(route), hostsOf(route));
}

function rulesAsRivals(root: VirtualService, other: VirtualService, state: ServiceState): Rival<Rule>[] {
  const [ours, theirs] = [hostsOf(root), hostsOf(other)];
  const shared = edgesOf(root).filter((name) => edgesOf(other).includes(name));
  if (shared.length === 0 || !shareHosts(ours, theirs)) return [];
  const isSameHost = ours.some((host) => theirs.includes(host));
  const isWhole = coversHosts(theirs, ours) && shared.length === edgesOf(root).length;
  return ownRulesOf(istioDialect, other)
    .filter((rule) => isSameHost || !entriesOf(rule).some(isCatchAll))
    .map(({ match, delegate }) => ({
      route: describe(other, state),
      rule: { match },
      // A delegate need not take all that its root's rule matches.
      isPartial: isWhole && !delegate ? undefined : true,
    }));
}

export function rivalsOf(route: VirtualService, state: ServiceState): Rival<Rule>[] {
  const hasCatchAll = (rule: Rule): boolean => entriesOf(rule).some(isCatchAll);
  if (!ownRulesOf(istioDialect, route).some(hasCatchAll)) return [];
  const roots = rootsOf(route, state);
  // What a delegate excludes, it excludes for all who reach it.
  const isShared = isDelegate(route) && (roots.length > 1 || roots.some(({ root }) => gatewaysOf(root).includes(MESH)));
  return roots
    .filter(({ rule }) => hasCatchAll(rule))
    .flatMap(({ root }) => neighboursOf(root, state).flatMap((other) => rulesAsRivals(root, other, state)))
    .map((rival) => (isShared ? { ...rival, isPartial: true } : rival));
}
