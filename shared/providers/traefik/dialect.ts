import { isKind } from '../../kube/objects.ts';
import { fingerprint } from '../../model/json.ts';
import type { Routing } from '../../model/record.ts';
import { backendName, type Dialect, listOf, reachByName, withField } from '../weighted-rules/dialect.ts';
import { narrowRule } from './narrow.ts';
import {
  INGRESS_ROUTES,
  isService,
  type Member,
  type Route,
  type Rule,
  rulesOf,
  settingsOf,
  TRAEFIK_SERVICES,
} from './shapes.ts';
import { membersOf, standIn } from './weight-holders.ts';

/** Tells apart entries that reach their pods in different ways. Undefined for one without settings. */
export function variantOf(member: Member): string | undefined {
  const settings = settingsOf(member);
  return Object.keys(settings).length > 0 ? fingerprint(settings, 4) : undefined;
}

/** A per-version Service of the user's may number or name its port differently from the plain one and its copies. */
function portFor({ name, port }: Member, { service, backends, ports = [] }: Routing): Member['port'] {
  if (name === service || backends.some((ours) => ours.name === name)) return port;
  const isShared = typeof port === 'number' ? ports.includes(port) : ports.length > 1;
  return isShared ? port : (ports[0] ?? port);
}

export const traefikDialect: Dialect<Rule, Member> = {
  limits: { weight: 1_000_000_000 },

  sections(route) {
    const isService = isKind(route, TRAEFIK_SERVICES);
    const seesRequests = isService || isKind(route, INGRESS_ROUTES);
    return [{ name: isService ? 'weighted' : 'routes', rules: rulesOf(route as Route), seesRequests }];
  },
  withSection: (route, name, rules) => ({
    ...route,
    spec: { ...(route as Route).spec, [name]: name === 'weighted' ? rules[0] : rules },
  }),

  matchOf: (rule) => rule.match ?? '',
  isTargeted: (rule) => /\b(?:Headers?(?:Regexp)?|Query(?:Regexp)?|ClientIP)\s*\(/i.test(String(rule.match)),
  destinationsOf: (rule) => listOf(rule.services),
  withDestinations: (rule, services) => ({ ...rule, services }),

  reach(member, routing, route) {
    const { name = '', namespace = route.metadata.namespace } = member;
    if (!isService(member) || namespace !== routing.namespace) return undefined;
    return name === routing.service ? { to: 'plain' } : reachByName(routing, name);
  },
  pointAt(member, routing, version) {
    const wanted = variantOf(member);
    const variant = routing.backends.some(({ of }) => of === wanted) ? wanted : undefined;
    const name = version === undefined ? routing.service : backendName(routing, version, variant);
    return withField({ ...member, name }, 'port', portFor(member, routing));
  },
  weightOf: ({ weight = 1 }, isAlone) => (isAlone ? weight || 1 : weight),
  statedWeight: ({ weight }) => weight,
  withWeight: (member, weight) => withField(member, 'weight', weight),

  narrow: narrowRule,
  companions: { standIn, membersOf },
};
