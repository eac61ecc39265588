import { isKind } from '../../kube/objects.ts';
import { sameJson } from '../../model/json.ts';
import type { Alias, Routing } from '../../model/record.ts';
import { backendName, type Dialect, listOf, reachByName, withField } from '../weighted-rules/dialect.ts';
import { narrowRule } from './narrow.ts';
import { type Origin, originsIn, originText, parseOrigin } from './origins.ts';
import {
  type AddedHeader,
  type Destination,
  destinationsOf,
  qualified,
  type Route,
  type Rule,
  rulesOf,
  type Shadowing,
  type Target,
  VIRTUAL_SERVICES,
} from './shapes.ts';
import { aliasNameOf } from './subsets.ts';

/** What a target reaches of the Service: the origin that its versions come from, and the version if it is one. */
interface Located {
  origin: Origin;
  version?: Alias & { usersOwn: boolean };
}

/** A backend's own origin; else, as for a Service of the user's, any on its port. */
function originFor({ of }: Alias, port: number | undefined, routing: Routing): Origin | undefined {
  const { ports = [] } = routing;
  const origins = originsIn(routing);
  const wanted = of === undefined ? { port: ports.includes(port ?? 0) ? port : ports[0] } : parseOrigin(of);
  return origins.find((one) => sameJson(one, wanted)) ?? origins.find((one) => one.port === wanted.port);
}

type IsAt = (id: string) => boolean;

function locateVersion({ upstream, kube }: Target, routing: Routing, isAt: IsAt): Located | undefined {
  const isNamed = (one: Alias): boolean => isAt(qualified(one, routing.namespace));
  // The user's per-version Services have no origin, and only a `kube` target can name one.
  const alias = routing.aliases?.find((one) => isNamed(one) && (one.of === undefined) === !upstream);
  const backend = alias ?? (upstream && routing.backends.find(isNamed));
  if (!backend) return undefined;
  const origin = originFor(backend, kube?.port, routing);
  return origin && { origin, version: { ...backend, usersOwn: alias !== undefined && !alias.gone } };
}

/** Without `home`, the target is known to be this Service's, and a reference that omits its namespace fits any. */
function locate(target: Target, routing: Routing, home?: string): Located | undefined {
  const { upstream, kube } = target;
  const reference = upstream ?? kube?.ref;
  if (!reference) return undefined;
  const namespace = reference.namespace || home;
  const isAt: IsAt = (id) => id === qualified(reference, namespace ?? id.split('/')[0]);
  const origins = originsIn(routing);
  if (!upstream && isAt(`${routing.namespace}/${routing.service}`)) {
    const origin = origins.find((one) => one.upstream === undefined && one.port === kube?.port);
    return origin && { origin };
  }
  const plain =
    upstream && origins.find((one) => one.upstream && routing.plain?.includes(one.upstream) && isAt(one.upstream));
  return plain ? { origin: plain } : locateVersion(target, routing, isAt);
}

function plainTarget({ port, upstream }: Origin, routing: Routing): Target {
  if (upstream === undefined || !routing.plain?.includes(upstream)) {
    return { kube: { ref: { name: routing.service, namespace: routing.namespace }, port } };
  }
  const [namespace, name] = upstream.split('/');
  return { upstream: { name, namespace } };
}

function withAddedHeaders(destination: Destination, change: (added: AddedHeader[]) => AddedHeader[]): Destination {
  const { options = {} } = destination;
  const { headerManipulation: before = {} } = options;
  const after = withField(before, 'responseHeadersToAdd', change(listOf(before.responseHeadersToAdd)));
  return sameJson(before, after)
    ? destination
    : withField(destination, 'options', withField(options, 'headerManipulation', after));
}

export const glooDialect: Dialect<Rule, Destination> = {
  // Envoy wants the sum of a route's weights to fit 32 bits.
  limits: { weight: 100_000_000 },

  sections: (route) => [{ name: 'routes', rules: rulesOf(route as Route), seesRequests: true }],
  withSection(route, _name, routes) {
    const { spec } = route as Route;
    const change = isKind(route, VIRTUAL_SERVICES) ? { virtualHost: { ...spec?.virtualHost, routes } } : { routes };
    return { ...route, spec: { ...spec, ...change } };
  },

  matchOf: (rule) => rule.matchers ?? [],
  isTargeted: (rule) =>
    listOf(rule.matchers).some(({ headers, queryParameters }) => headers?.length || queryParameters?.length),
  destinationsOf,
  withDestinations(rule, destinations) {
    const { single: _single, multi, ...others } = rule.routeAction ?? {};
    const [first, second] = destinations;
    const isSingle = first && !second && sameJson(first, { destination: first.destination });
    const action = isSingle ? { single: first.destination } : { multi: { ...multi, destinations } };
    return { ...rule, routeAction: { ...others, ...action } };
  },

  reach({ destination: target = {} }, routing, route) {
    const found = target && locate(target, routing, route.metadata.namespace ?? '');
    if (!found) return undefined;
    const { version } = found;
    if (version) return { to: 'version', version: version.version, usersOwn: version.usersOwn };
    if (!target.subset) return { to: 'plain' };
    const mixture = { to: 'mixture', name: `the subset ${JSON.stringify(target.subset.values)}` } as const;
    return reachByName(routing, aliasNameOf(target)) ?? mixture;
  },
  pointAt(destination, routing, version) {
    const { upstream: _upstream, kube: _kube, subset, ...others } = destination.destination ?? {};
    const found = locate(destination.destination ?? {}, routing);
    const origin = found?.origin ?? { port: 0 };
    // A subset of the whole Service chose the version, which the new target does instead.
    const kept = subset && found?.version ? { ...others, subset } : others;
    const target =
      version === undefined
        ? plainTarget(origin, routing)
        : { upstream: { name: backendName(routing, version, originText(origin)), namespace: routing.namespace } };
    return { ...destination, destination: { ...kept, ...target } };
  },
  weightOf: ({ weight }, isAlone) => weight ?? (isAlone ? 100 : 0),
  statedWeight: ({ weight }) => weight,
  withWeight: (destination, weight) => withField(destination, 'weight', weight),

  narrow: narrowRule,

  cookies: {
    add: (destination, value) =>
      withAddedHeaders(destination, (added) => [...added, { header: { key: 'Set-Cookie', value }, append: true }]),
    remove: (destination, values) =>
      withAddedHeaders(destination, (added) => added.filter(({ header }) => !values.includes(header?.value ?? ''))),
  },

  mirrors: {
    entry: ({ destination }, percentage): Shadowing => ({
      upstream: destination?.subset ? undefined : destination?.upstream,
      percentage,
    }),
    add(rule, entry) {
      const shadowing = entry as Shadowing;
      if (rule.options?.shadowing) return 'it is shadowed already, and Gloo allows a route one mirror';
      if (!shadowing.upstream)
        return 'it names that version by a Service or a subset, and Gloo mirrors only to an Upstream';
      return { ...rule, options: { ...rule.options, shadowing } };
    },
    remove: (rule, entry) =>
      rule.options && sameJson(rule.options.shadowing, entry)
        ? withField(rule, 'options', withField(rule.options, 'shadowing', undefined))
        : rule,
  },
};
