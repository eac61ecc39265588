/** The rules of other IngressRoutes that would tie with a rule that we add, which ranks one above the user's own. */
import { isKind } from '../../kube/objects.ts';
import { describe } from '../../model/ownership.ts';
import type { Rival } from '../../model/record.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { ANY_HOST, hostLinks, shareHosts } from '../hosts.ts';
import { neighboursOf, ownRulesOf } from '../weighted-rules/neighbours.ts';
import { traefikDialect } from './dialect.ts';
import { priorityOf } from './narrow.ts';
import { INGRESS_ROUTES, type Route, type Rule, rulesOf } from './shapes.ts';

const TOKEN = /`[^`]*`|"(?:[^"\\]|\\.)*"|\|\||&&|\w+|\S/g;
const DEEPEST_NESTING = 8;

/** The tokens between the top-level uses of an operator. Undefined if a bracket or a quote is left open. */
function operands(tokens: string[], operator: string): string[][] | undefined {
  const parts: string[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += Number(token === '(') - Number(token === ')');
    if (depth < 0 || token === '`' || token === '"') return undefined;
    if (depth === 0 && token === operator) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return depth === 0 ? parts : undefined;
}

function hostsIn(tokens: string[], depth = 0): string[] {
  const hostsOfTerm = ([first, ...rest]: string[]): string[] => {
    if (first === 'Host' && rest.length === 3) return [(rest[1] ?? '').slice(1, -1).toLowerCase()];
    return first === '(' && depth < DEEPEST_NESTING ? hostsIn(rest.slice(0, -1), depth + 1) : [ANY_HOST];
  };
  return (operands(tokens, '||') ?? [[]]).flatMap(
    (alternative) =>
      operands(alternative, '&&')
        ?.map(hostsOfTerm)
        .find((hosts) => !hosts.includes(ANY_HOST)) ?? ANY_HOST,
  );
}

/** None for a rule that Traefik cannot read, whose text must never become part of another's. */
function hostsOf({ match }: Rule): string[] {
  const tokens = String(match).match(TOKEN) ?? [];
  return typeof match === 'string' && operands(tokens, '||') ? [...new Set(hostsIn(tokens))] : [];
}

export function hostLinksOf(route: Route): Partial<ReturnType<typeof hostLinks>> {
  return isKind(route, INGRESS_ROUTES) ? hostLinks(['traefik'], [...new Set(rulesOf(route).flatMap(hostsOf))]) : {};
}

function shareEntryPoints({ spec: one }: Route, { spec: other }: Route): boolean {
  if (!one?.entryPoints?.length || !other?.entryPoints?.length) return true;
  return one.entryPoints.some((name) => other.entryPoints?.includes(name));
}

export function rivalsOf(route: Route, state: ServiceState): Rival<Rule>[] {
  const own = ownRulesOf(traefikDialect, route);
  const isRival = (theirs: Rule): boolean =>
    own.some(
      (ours) => priorityOf(theirs) === (priorityOf(ours) + 1 || 1) && shareHosts(hostsOf(ours), hostsOf(theirs)),
    );
  return neighboursOf(route, state)
    .filter((other) => shareEntryPoints(route, other))
    .flatMap((other) =>
      ownRulesOf(traefikDialect, other)
        .filter(isRival)
        .map(({ match, priority, syntax }) => ({ route: describe(other, state), rule: { match, priority, syntax } })),
    );
}
