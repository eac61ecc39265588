/** Traefik 3's IngressRoutes and TraefikServices, with `allowEmptyServices` on. */
import type { Json } from '../../sandbox/kinds.ts';
import {
  answer,
  best,
  headerOf,
  idOf,
  idsOf,
  isUnique,
  type Leg,
  type Mesh,
  occursIn,
  ofKind,
  only,
  onPort,
  queryOf,
  type Request,
  total,
  unless,
} from './mesh.ts';

const routesIn = (objects: Json[]): Json[] => ofKind(objects, 'traefik.io', 'IngressRoute');
const servicesIn = (objects: Json[]): Json[] => ofKind(objects, 'traefik.io', 'TraefikService');

const found = (pattern: string, value: string | undefined): boolean =>
  occursIn(pattern, value ?? '') && value !== undefined;

const MATCHERS: Record<string, (request: Request, first: string, second?: string) => boolean> = {
  Host: ({ host }, name) => host === name,
  Path: ({ path = '/' }, value) => path === value,
  PathPrefix: ({ path = '/' }, prefix) => path.startsWith(prefix),
  PathRegexp: ({ path = '/' }, pattern) => found(pattern, path),
  Method: ({ method = 'GET' }, name) => method === name,
  Header: (request, name, value) => headerOf(request, name) === value,
  HeaderRegexp: (request, name, pattern = '') => found(pattern, headerOf(request, name)),
  Query: (request, name, value = '') => queryOf(request, name) === value,
  QueryRegexp: (request, name, pattern = '') => found(pattern, queryOf(request, name)),
};

/** Evaluates every part, so that it throws on any rule that Traefik could not parse. */
function holds(rule: string, request: Request): boolean {
  const tokens = rule.match(/`[^`]*`|"(?:\\.|[^"\\])*"|&&|\|\||\w+|\S/gs) ?? [];
  const take = (token: string): boolean => tokens[0] === token && Boolean(tokens.shift());
  const need = (isThere: unknown): void => {
    if (!isThere) throw new SyntaxError(`cannot parse ${rule}`);
  };
  const text = (): string => {
    const token = tokens.shift() ?? '';
    need(/^[`"]./s.test(token));
    return token.startsWith('`') ? token.slice(1, -1) : JSON.parse(token);
  };
  const term = (): boolean => {
    if (take('!')) return !term();
    const matcher = tokens[0] === '(' ? undefined : MATCHERS[tokens.shift() ?? ''];
    need(take('('));
    const result = matcher ? matcher(request, text(), take(',') ? text() : undefined) : either();
    need(take(')'));
    return result;
  };
  const both = (): boolean => ![term(), !take('&&') || both()].includes(false);
  const either = (): boolean => [both(), take('||') && either()].includes(true);
  const result = either();
  need(tokens.length === 0);
  return result;
}

function parses(rule: string): boolean {
  try {
    holds(rule, { caller: 'ingress', host: '', namespace: '' });
    return true;
  } catch {
    return false;
  }
}

interface Flow {
  /** Their weights total 1. */
  legs: Leg[];
  mirrors: Leg[];
}

const scaled = (legs: Leg[], factor: number): Leg[] => legs.map((leg) => ({ ...leg, weight: leg.weight * factor }));

/** Traefik's cookie is a hash of the member's name; here the name stands for it. */
function weighted(objects: Json[], { services, sticky }: Json, home: string, request: Request): Flow {
  const members: Json[] = services.map((entry: Json) => ({ entry, ...flowOf(objects, entry, home, request) }));
  const live = members.filter(({ entry }) => (entry.weight ?? 1) > 0);
  const cookie = sticky?.cookie;
  const held = live.filter(({ entry }) => cookie && request.cookies?.[cookie.name] === entry.name);
  const chosen = held.length > 0 ? held : live;
  const partOf = ({ weight = 1 }: Json): number => weight / total(chosen.map(({ entry }) => entry.weight ?? 1));
  const marked = (leg: Leg, { name }: Json): Leg =>
    cookie && held.length === 0
      ? { ...leg, cookies: [`${cookie.name}=${name}${cookie.maxAge ? `; Max-Age=${cookie.maxAge}` : ''}`] }
      : leg;
  return {
    legs: chosen.flatMap(({ entry, legs }) => scaled(legs, partOf(entry)).map((leg) => marked(leg, entry))),
    mirrors: chosen.flatMap(({ entry, mirrors }) => scaled(mirrors, partOf(entry))),
  };
}

/** @throws ReferenceError for anything missing, even at weight 0: Traefik drops the whole router. */
function flowOf(objects: Json[], entry: Json, home: string, request: Request): Flow {
  const { kind = 'Service', name, namespace = home, port } = entry;
  if (kind === 'Service') {
    const to = onPort(objects, namespace, name, port);
    if (to === undefined) throw new ReferenceError(name);
    return { legs: [{ to, weight: 1, port, destination: entry }], mirrors: [] };
  }
  const { spec } = servicesIn(objects).find(({ metadata: m }) => m.name === name && m.namespace === namespace) ?? {};
  if (!spec) throw new ReferenceError(name);
  if (spec.weighted) return weighted(objects, spec.weighted, namespace, request);
  const main = flowOf(objects, spec.mirroring, namespace, request);
  const copies = (spec.mirroring.mirrors ?? []).flatMap((mirror: Json) =>
    scaled(flowOf(objects, mirror, namespace, request).legs, mirror.percent ?? 0),
  );
  return { legs: main.legs, mirrors: [...main.mirrors, ...copies] };
}

function routerOf(objects: Json[], rule: Json, home: string, request: Request): Json[] {
  const { services } = rule;
  try {
    const lone = services.length === 1 ? flowOf(objects, services[0], home, request) : undefined;
    return [{ rule, ...(lone ?? weighted(objects, { services }, home, request)) }];
  } catch (error) {
    if (error instanceof ReferenceError) return [];
    throw error;
  }
}

function entriesOf({ spec }: Json): Json[] {
  return [
    ...(spec.routes ?? []).flatMap(({ services }: Json) => services ?? []),
    ...(spec.weighted?.services ?? []),
    ...(spec.mirroring ? [spec.mirroring, ...(spec.mirroring.mirrors ?? [])] : []),
  ];
}

const hasWeight = (services: Json[]): boolean => services.some(({ weight = 1 }) => weight > 0);

export const traefik: Mesh = {
  read(objects, request) {
    const routers = routesIn(objects).flatMap(({ spec, metadata }) =>
      // Of two rules with the same text, only the last is kept.
      [...new Map<string, Json>(spec.routes.map((rule: Json) => [rule.match, rule])).values()]
        .filter((rule) => holds(rule.match, request))
        .flatMap((rule) => routerOf(objects, rule, metadata.namespace, request)),
    );
    const rank = ({ rule }: Json): number => rule.priority || rule.match.length;
    const router = best(routers, (one) => [rank(one)]);
    if (!router) return only('404');
    // List order means nothing, so a tie between routers that differ is a matter of luck.
    const outcomes = routers
      .filter((one) => rank(one) === rank(router))
      .map(({ legs }) => JSON.stringify(answer(legs).shares));
    if (new Set(outcomes).size > 1) return only('undecided');
    return answer(router.legs, router.mirrors, { rule: router.rule, path: request.path ?? '/' });
  },

  faults: (objects) =>
    [...routesIn(objects), ...servicesIn(objects)].flatMap((owner) => {
      const { routes = [], weighted: split, mirroring } = owner.spec;
      const entries = entriesOf(owner);
      return unless(
        owner,
        [routes.every(({ match }: Json) => parses(match)), 'a rule does not parse'],
        [isUnique(routes.map(({ match }: Json) => match)), 'two rules have the same match'],
        [routes.every(({ services }: Json) => services.length === 1 || hasWeight(services)), 'all weights are 0'],
        [!split || hasWeight(split.services), 'all weights are 0'],
        [!(split && mirroring), 'a TraefikService has two types'],
        [entries.every(({ weight = 1 }) => Number.isInteger(weight) && weight >= 0), 'bad weight'],
        [entries.every(({ percent = 0 }) => Number.isInteger(percent) && percent <= 100), 'bad mirror percentage'],
        [entries.every(({ kind, port }) => kind === 'TraefikService' || port), 'a Service needs a port'],
      );
    }),

  named: (objects) =>
    [...routesIn(objects), ...servicesIn(objects)].flatMap((owner) =>
      entriesOf(owner).map(({ kind = 'Service', name, namespace = owner.metadata.namespace }) =>
        idOf(kind, namespace, name),
      ),
    ),

  defined: (objects) => idsOf(objects, 'Service', 'TraefikService'),
};
