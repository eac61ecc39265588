/** How implementations rank the matches that fit one request. The greater wins, at the first difference. */
import type { KubeObject } from '../../kube/objects.ts';
import { listOf, type Placed } from '../weighted-rules/dialect.ts';
import { pathOf } from './matches.ts';
import { HTTP_ROUTES, isServiceParent, type Route, type RouteMatch } from './shapes.ts';

export type Position = Omit<Placed<unknown>, 'rule'>;
export type Ranking = (match: RouteMatch, position: Position) => number[];

function traitsOf(match: RouteMatch): { path: number[]; method: number; headers: number; query: number } {
  const { type, value } = pathOf(match);
  // A GRPCRoute's `method` stands where an HTTPRoute's path does.
  const call = typeof match.method === 'object' ? match.method : undefined;
  const prefix = type === 'PathPrefix' ? value.length : 0;
  return {
    path: [Number(type === 'Exact'), prefix, ...[call?.service, call?.method].map((name) => name?.length ?? 0)],
    method: Number(typeof match.method === 'string'),
    headers: listOf(match.headers).length,
    query: listOf(match.queryParams).length,
  };
}

export const specified: Ranking = (match, { place }) => {
  const { path, method, headers, query } = traitsOf(match);
  return [...path, method, headers, query, -place];
};

const linkerd: Ranking = (match, { place }) => {
  const { path, method, headers, query } = traitsOf(match);
  return [...path, headers, query, method, -place];
};

/** Traefik adds everything up, so that a method counts as much as ten characters of path. */
export const traefik: Ranking = (match, { lead }) => {
  const { type, value } = pathOf(match);
  const { method, headers, query } = traitsOf(match);
  const prefix = type === 'PathPrefix' && value === '/' ? 1 : 10_000 + 100 * value.length;
  return [(type === 'Exact' ? 100_000 : prefix) + 1000 * method + 100 * headers + 10 * query + lead];
};

/** Admission cannot tell who serves a route, so what we write must be right for each that could. */
export function rankingsOf(route: KubeObject): Ranking[] {
  if (route.kind !== HTTP_ROUTES.kind) return [specified];
  const parents = listOf((route as Route).spec?.parentRefs);
  return [
    specified,
    ...(parents.some(isServiceParent) ? [linkerd] : []),
    ...(parents.every(isServiceParent) ? [] : [traefik]),
  ];
}

/** Either may win a tie. */
export function mayBeat(ranks: number[], others: number[]): boolean {
  return (ranks.map((rank, index) => rank - (others[index] ?? 0)).find((gap) => gap !== 0) ?? 0) >= 0;
}
