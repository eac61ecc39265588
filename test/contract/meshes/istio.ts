/** Istio with sidecars and gateways: VirtualServices, DestinationRules and istiod's validation. */
import type { Json } from '../../sandbox/kinds.ts';
import {
  answer,
  behind,
  covers,
  find,
  headerOf,
  idOf,
  idsOf,
  isRe2,
  isUnique,
  type Leg,
  type Mesh,
  ofKind,
  only,
  queryOf,
  type Request,
  setCookies,
  total,
  unless,
  unrouted,
} from './mesh.ts';

const GROUP = 'networking.istio.io';
const SECTIONS = ['http', 'tcp', 'tls'];
const SUBSET_NAME = /^[A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?$/;

const routesIn = (objects: Json[]): Json[] => ofKind(objects, GROUP, 'VirtualService');
const rulesIn = (objects: Json[]): Json[] => ofKind(objects, GROUP, 'DestinationRule');
const qualified = (host: string, namespace: string): string =>
  host.includes('.') || host === '*' ? host : `${host}.${namespace}.svc.cluster.local`;
const takes = (pattern: string, host: string): boolean =>
  pattern === host || (pattern.startsWith('*') && host.endsWith(pattern.slice(1)));

function serviceAt(host: string): { name: string; namespace: string } | undefined {
  const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc\.cluster\.local$/.exec(host) ?? [];
  return name && namespace ? { name, namespace } : undefined;
}

/** The mesh's default for a kind, from the ConfigMap if that is among the objects. */
function exportOf(objects: Json[], { kind, spec }: Json): string[] {
  const settings = JSON.parse(find(objects, 'ConfigMap', 'istio-system', 'istio')?.data.mesh ?? '{}');
  return spec.exportTo ?? settings[`default${kind}ExportTo`] ?? ['*'];
}

function isVisible(objects: Json[], object: Json, from: string): boolean {
  return exportOf(objects, object).some((to) => to === '*' || (to === '.' ? object.metadata.namespace : to) === from);
}

/** A rule joins each earlier one whose `exportTo` it equals or includes. Of what is left apart, the last counts. */
function lastGroup(rules: Json[]): Json[] {
  const groups: Json[][] = [];
  for (const rule of rules) {
    const own: string[] = rule.spec.exportTo ?? [];
    const joined = groups.filter(([first]) => {
      const theirs: string[] = first?.spec.exportTo ?? [];
      return theirs.length === 0 ? own.length === 0 : theirs.every((to) => own.includes(to));
    });
    for (const group of joined) group.push(rule);
    if (joined.length === 0) groups.push([rule]);
  }
  return groups.at(-1) ?? [];
}

/** The one rule, merged, that callers in `from` get for a full host name. */
export function destinationRuleFor(objects: Json[], host: string, from: string): Json | undefined {
  for (const namespace of [from, serviceAt(host)?.namespace, 'istio-system']) {
    const hostOf = (rule: Json): string => qualified(rule.spec.host, rule.metadata.namespace);
    const rules = rulesIn(objects)
      .filter((rule) => rule.metadata.namespace === namespace && !rule.spec.workloadSelector)
      .filter((rule) => isVisible(objects, rule, from) && takes(hostOf(rule), host))
      .sort((a, b) => hostOf(b).replace('*', '').length - hostOf(a).replace('*', '').length);
    const merged = lastGroup(rules.filter((rule) => hostOf(rule) === hostOf(rules[0] ?? rule)));
    if (merged.length === 0) continue;
    return {
      subsets: merged.flatMap(({ spec }) => spec.subsets ?? []),
      trafficPolicy: merged.find(({ spec }) => spec.trafficPolicy)?.spec.trafficPolicy,
    };
  }
  return undefined;
}

const portOf = (request: Request): number => request.port ?? 80;
const callerOf = (request: Request): string => request.from ?? request.namespace;

function resolve(objects: Json[], address: Json, route: Json, request: Request): Pick<Leg, 'to' | 'port'> {
  const host = qualified(address.host, route.metadata.namespace);
  const at = serviceAt(host);
  if (!at) return { to: host };
  const service = find(objects, 'Service', at.namespace, at.name);
  if (!service) return { to: '503' };
  const ports = service.spec.ports.map(({ port }: Json) => port);
  const port = address.port?.number ?? (ports.length === 1 ? ports[0] : portOf(request));
  const subset = destinationRuleFor(objects, host, callerOf(request))?.subsets.find(
    ({ name }: Json) => name === address.subset,
  );
  if (!ports.includes(port) || (address.subset && !subset)) return { to: '503' };
  return { to: behind(objects, service, subset?.labels), port };
}

function accepts(matcher: Json | undefined, value: string | undefined): boolean {
  if (!matcher) return true;
  if (value === undefined) return false;
  if ('exact' in matcher) return value === matcher.exact;
  if ('prefix' in matcher) return value.startsWith(matcher.prefix);
  return !('regex' in matcher) || covers(matcher.regex, value);
}

function acceptsRequestLine(
  { uri, ignoreUriCase, method }: Json,
  { path = '/', method: given = 'GET' }: Request,
): boolean {
  const folded = ignoreUriCase && uri && !uri.regex && JSON.parse(JSON.stringify(uri).toLowerCase());
  return (folded ? accepts(folded, path.toLowerCase()) : accepts(uri, path)) && accepts(method, given);
}

function envoyHeader(request: Request, name: string): string | undefined {
  const query = String(new URLSearchParams(request.query));
  return name === ':path' ? `${request.path ?? '/'}${query && `?${query}`}` : headerOf(request, name);
}

function holds(entry: Json, request: Request): boolean {
  const all = (field: string): [string, Json][] => Object.entries(entry[field] ?? {});
  return (
    acceptsRequestLine(entry, request) &&
    all('headers').every(([name, matcher]) => accepts(matcher, envoyHeader(request, name))) &&
    all('withoutHeaders').every(([name, matcher]) => !accepts(matcher, envoyHeader(request, name))) &&
    all('queryParams').every(([name, matcher]) => accepts(matcher, queryOf(request, name))) &&
    (entry.port === undefined || entry.port === portOf(request)) &&
    (entry.sourceNamespace === undefined || entry.sourceNamespace === callerOf(request)) &&
    (!entry.gateways || serves(entry.gateways, request))
  );
}

const serves = (gateways: string[], { caller }: Request): boolean =>
  gateways.some((gateway) => (gateway === 'mesh') === (caller === 'mesh'));

type Hit = { route: Json; rule: Json; entry: Json };

const entriesIn = (rule: Json): Json[] => (rule.match?.length ? rule.match : [{}]);

function liesWithin(leaf?: Json, root?: Json): boolean {
  if (!leaf || !root) return true;
  if (leaf.regex || root.regex) return false;
  return root.prefix ? (leaf.prefix ?? leaf.exact).startsWith(root.prefix) : leaf.exact === root.exact;
}

function mergedEntry(root: Json, leaf: Json): Json[] {
  const maps = ['headers', 'withoutHeaders', 'queryParams'];
  const fits =
    ['uri', 'method'].every((field) => liesWithin(leaf[field], root[field])) &&
    maps.every((map) => Object.keys(leaf[map] ?? {}).every((name) => liesWithin(leaf[map][name], root[map]?.[name]))) &&
    !leaf.ignoreUriCase === !root.ignoreUriCase;
  const joined = maps.map((map) => [map, { ...root[map], ...leaf[map] }]);
  return fits ? [{ ...root, ...leaf, ...Object.fromEntries(joined) }] : [];
}

/** A delegate's rule inherits from its root's, and is dropped if any of its matches does not lie within that one's. */
function delegated({ delegate: _delegate, ...root }: Json, leaf: Json): Json[] {
  if (!root.match || !leaf.match) return [{ ...root, ...leaf }];
  const merged = leaf.match.map((entry: Json) => root.match.flatMap((outer: Json) => mergedEntry(outer, entry)));
  return merged.every((entries: Json[]) => entries.length > 0) ? [{ ...root, ...leaf, match: merged.flat() }] : [];
}

function isCatchAll({ uri, method, headers, withoutHeaders, queryParams }: Json): boolean {
  const conditions = Object.keys({ ...headers, ...withoutHeaders, ...queryParams });
  return (!uri || uri.prefix === '/' || uri.regex === '.*') && !method && conditions.length === 0;
}

function hitsIn(objects: Json[], root: Json, section: string, request: Request): Hit[] {
  const rules = (root.spec[section] ?? []).flatMap((rule: Json) => {
    if (!rule.delegate) return { route: root, rule };
    const { name, namespace = root.metadata.namespace } = rule.delegate;
    const route = find(routesIn(objects), 'VirtualService', namespace, name);
    return (route?.spec.http ?? [])
      .flatMap((leaf: Json) => delegated(rule, leaf))
      .map((one: Json) => ({ route, rule: one }));
  });
  return rules.flatMap((one: Hit) =>
    entriesIn(one.rule).flatMap((entry) => (holds(entry, request) ? { ...one, entry } : [])),
  );
}

function mirrorsOf(rule: Json): Json[] {
  return rule.mirror ? [{ destination: rule.mirror, percentage: rule.mirrorPercentage }] : (rule.mirrors ?? []);
}

function rewritten({ rule, entry }: Hit, path: string): string {
  if (rule.rewrite?.uri === undefined) return path;
  return rule.rewrite.uri + path.slice((entry.uri ? (entry.uri.prefix ?? path) : '/').length);
}

function matcherFaults(route: Json, entry: Json): string[] {
  const matchers: Json[] = [entry.uri, entry.method, ...Object.values({ ...entry.headers, ...entry.queryParams })];
  const patterns = matchers.flatMap((matcher) => matcher?.regex ?? []);
  return unless(
    route,
    [
      Object.keys(entry.headers ?? {}).every((name) => /^([-!#$%&'*+.^_`|~0-9a-z]+|:path)$/.test(name)),
      'bad header name',
    ],
    [matchers.every((matcher) => matcher?.prefix !== '' && matcher?.regex !== ''), 'empty prefix or regex'],
    [patterns.every((pattern) => isRe2(pattern) && Buffer.byteLength(pattern) <= 1024), 'bad regex'],
  );
}

function ruleFaults(route: Json, section: string, rule: Json): string[] {
  const { route: list = [], match = [] } = rule;
  const weights = list.map(({ weight = 0 }: Json) => weight);
  const addresses = [...list, ...mirrorsOf(rule)].map(({ destination }) => destination);
  const actions = [list.length, rule.redirect, rule.directResponse, rule.delegate].filter(Boolean);
  return [
    ...unless(
      route,
      [actions.length === 1, 'a rule needs exactly one action'],
      [weights.every((weight: number) => Number.isInteger(weight) && weight >= 0 && weight < 2 ** 31), 'bad weight'],
      [list.length < 2 || total(weights) > 0, 'total destination weight = 0'],
      [addresses.every(({ subset }) => subset === undefined || SUBSET_NAME.test(subset)), 'bad subset name'],
      [addresses.every(({ host }) => host && host !== '*'), 'bad destination host'],
      [!(rule.mirror && rule.mirrors), 'both mirror and mirrors'],
      [mirrorsOf(rule).every(({ percentage }) => (percentage?.value ?? 0) <= 100), 'bad mirror percentage'],
      [section !== 'tls' || (match.length > 0 && match.every(({ sniHosts }: Json) => sniHosts?.length)), 'no SNI host'],
      [section === 'http' || !(rule.mirrors || list.some(({ headers }: Json) => headers)), 'HTTP field outside http'],
    ),
    ...match.flatMap((entry: Json) => matcherFaults(route, entry)),
  ];
}

function routeFaults(route: Json): string[] {
  const { hosts = [], gateways, tcp, tls } = route.spec;
  return [
    ...unless(
      route,
      [SECTIONS.some((section) => route.spec[section]?.length), 'no http, tcp or tls rule'],
      [isUnique(hosts), 'duplicate hosts'],
      [!hosts.includes('*') || (gateways && !gateways.includes('mesh')), 'host * in the mesh'],
      [hosts.length > 0 || !(gateways || tcp || tls), 'a delegate has gateways, tcp or tls'],
    ),
    ...SECTIONS.flatMap((section) =>
      (route.spec[section] ?? []).flatMap((one: Json) => ruleFaults(route, section, one)),
    ),
  ];
}

function destinationRuleFaults(rule: Json): string[] {
  const { subsets = [], trafficPolicy } = rule.spec;
  return unless(
    rule,
    [subsets.every(({ name }: Json) => SUBSET_NAME.test(name)), 'bad subset name'],
    [isUnique(subsets.map(({ name }: Json) => name)), 'duplicate subset names'],
    [!trafficPolicy || Object.keys(trafficPolicy).length > 0, 'empty trafficPolicy'],
  );
}

export const istio: Mesh = {
  read(objects, request) {
    const { caller, protocol = 'http', path = '/' } = request;
    const host = caller === 'mesh' ? qualified(request.host, request.namespace) : request.host;
    const routes = routesIn(objects).filter(
      (route) =>
        serves(route.spec.gateways ?? ['mesh'], request) &&
        isVisible(objects, route, callerOf(request)) &&
        route.spec.hosts?.some((name: string) => takes(qualified(name, route.metadata.namespace), host)),
    );
    // Sidecars use the oldest alone. A gateway joins them, and moves the catch-all rules to the end.
    const section = protocol === 'grpc' ? 'http' : protocol;
    const used = routes.slice(0, caller === 'mesh' ? 1 : undefined).filter(({ spec }) => spec[section]);
    if (used.length === 0) return unrouted(objects, request);
    const hits = used.flatMap((route) => hitsIn(objects, route, section, request).slice(0, 1));
    const hit = hits.find(({ entry }) => !isCatchAll(entry)) ?? hits[0];
    if (!hit) return section === 'http' ? only('404') : unrouted(objects, request);
    const { rule, route } = hit;
    if (!rule.route) return only('redirect');
    const legs = rule.route.map((destination: Json) => ({
      ...resolve(objects, destination.destination, route, request),
      weight: rule.route.length === 1 ? 1 : (destination.weight ?? 0),
      cookies: setCookies(Object.entries(destination.headers?.response?.add ?? {})),
      destination,
    }));
    const mirrors = mirrorsOf(rule).map(({ destination, percentage }) => ({
      ...resolve(objects, destination, route, request),
      weight: percentage ? (percentage.value ?? 0) : 100,
    }));
    return answer(legs, mirrors, { rule, path: rewritten(hit, path) });
  },

  faults: (objects) => [...routesIn(objects).flatMap(routeFaults), ...rulesIn(objects).flatMap(destinationRuleFaults)],

  named: (objects) =>
    routesIn(objects).flatMap(({ spec, metadata }) =>
      SECTIONS.flatMap((section) => spec[section] ?? [])
        .flatMap((rule) => [...(rule.route ?? []), ...mirrorsOf(rule)])
        .flatMap(({ destination: { host, subset } }) => {
          const at = serviceAt(qualified(host, metadata.namespace));
          if (!at) return [];
          return subset ? idOf('subset', at.namespace, `${at.name}/${subset}`) : idOf('Service', at.namespace, at.name);
        }),
    ),

  defined: (objects) => [
    ...idsOf(objects, 'Service'),
    ...[...new Set(rulesIn(objects).map(({ spec, metadata }) => qualified(spec.host, metadata.namespace)))].flatMap(
      (host) => {
        const at = serviceAt(host);
        const subsets = at ? (destinationRuleFor(objects, host, at.namespace)?.subsets ?? []) : [];
        return subsets.map(({ name }: Json) => idOf('subset', at?.namespace ?? '', `${at?.name}/${name}`));
      },
    ),
  ],
};
