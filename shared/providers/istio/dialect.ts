import { sameJson } from '../../model/json.ts';
import { backendName, type Dialect, listOf, reachByName, withField } from '../weighted-rules/dialect.ts';
import { narrowRule } from './narrow.ts';
import { type Destination, type Rule, SECTIONS, type VirtualService } from './shapes.ts';

function withAddedHeaders(destination: Destination, add: Record<string, string>): Destination {
  const { headers = {} } = destination;
  const response = withField(headers.response ?? {}, 'add', add);
  return withField(destination, 'headers', withField(headers, 'response', response));
}

export const istioDialect: Dialect<Rule, Destination> = {
  // One weight is an int32, and Envoy wants the sum of a rule's weights to fit 32 bits too.
  limits: { weight: 100_000_000 },

  sections: (route) =>
    SECTIONS.map((name) => ({
      name,
      rules: listOf((route as VirtualService).spec?.[name]),
      seesRequests: name === 'http',
    })),
  withSection: (route, name, rules) => ({ ...route, spec: { ...(route as VirtualService).spec, [name]: rules } }),

  matchOf: (rule) => rule.match ?? [],
  isTargeted: (rule) =>
    listOf(rule.match).some((entry) =>
      [entry.headers, entry.queryParams, entry.withoutHeaders, entry.sourceLabels, entry.sourceNamespace].some(Boolean),
    ),
  destinationsOf: (rule) => listOf(rule.route),
  withDestinations: (rule, route) => ({ ...rule, route }),

  reach({ destination }, routing, route) {
    const { host = '', subset } = destination ?? {};
    const isShortName = host === routing.service && route.metadata.namespace === routing.namespace;
    if (!isShortName && !routing.plain?.includes(host)) return undefined;
    if (!subset) return { to: 'plain' };
    return reachByName(routing, subset) ?? { to: 'mixture', name: `subset ${subset}` };
  },
  pointAt: (entry, routing, version) => ({
    ...entry,
    destination: withField(
      entry.destination ?? {},
      'subset',
      version === undefined ? undefined : backendName(routing, version),
    ),
  }),
  weightOf: ({ weight }, isAlone) => (isAlone ? weight || 100 : (weight ?? 0)),
  statedWeight: ({ weight }) => weight,
  withWeight: (destination, weight) => withField(destination, 'weight', weight),

  narrow: narrowRule,

  cookies: {
    add(destination, setCookie) {
      const added = destination.headers?.response?.add ?? {};
      // The headers are a map, so a cookie of the user's keeps its key and ours takes another spelling.
      return withAddedHeaders(destination, {
        ...added,
        ['Set-Cookie' in added ? 'set-cookie' : 'Set-Cookie']: setCookie,
      });
    },
    remove(destination, setCookies) {
      const added = Object.entries(destination.headers?.response?.add ?? {});
      const kept = added.filter(([, value]) => !setCookies.includes(value));
      return kept.length === added.length ? destination : withAddedHeaders(destination, Object.fromEntries(kept));
    },
  },

  mirrors: {
    entry: ({ destination }, value) => ({ destination, percentage: { value } }),
    add: (rule, entry) =>
      rule.mirror
        ? 'it uses "mirror", which Istio does not allow beside "mirrors". Move that mirror into "mirrors"'
        : { ...rule, mirrors: [...listOf(rule.mirrors), entry as object] },
    remove(rule, entry) {
      const index = listOf(rule.mirrors).findLastIndex((mirror) => sameJson(mirror, entry));
      return index < 0 ? rule : withField(rule, 'mirrors', rule.mirrors?.toSpliced(index, 1));
    },
  },
};
