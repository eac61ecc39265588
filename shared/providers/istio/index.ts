import { isKind, type KubeObject } from '../../kube/objects.ts';
import { warning } from '../../model/findings.ts';
import { type RouteRecord, routingIn } from '../../model/record.ts';
import type { Settings } from '../../model/settings.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Callers, Finding } from '../../model/split.ts';
import { type Links, serviceKey } from '../links.ts';
import type { Provider, Usage } from '../provider.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import { stripsWeights } from '../weighted-rules/guard.ts';
import { rewriteWeightedRules } from '../weighted-rules/rewrite.ts';
import { isUsed, usageOfRules } from '../weighted-rules/usage.ts';
import { istioDialect } from './dialect.ts';
import { generateVirtualServices } from './generate.ts';
import {
  addressesOf,
  DESTINATION_RULES,
  type DestinationRule,
  fullHost,
  resolveHost,
  rulesOf,
  SECTIONS,
  VIRTUAL_SERVICES,
  type VirtualService,
} from './shapes.ts';
import { isExact, rulesHidingOurs, subsetAudience, subsets } from './subsets.ts';

const WILDCARD_RULES_KEY = 'istio-wildcard-rules';

function delegateKey(namespace: string | undefined, name: string | undefined): string {
  return `istio-delegate:${namespace}/${name}`;
}

function delegatesOf(route: VirtualService): string[] {
  return rulesOf(route).flatMap(({ delegate }) =>
    delegate ? [delegateKey(delegate.namespace ?? route.metadata.namespace, delegate.name)] : [],
  );
}

function keysOfHost(host: string | undefined, object: KubeObject, settings: Settings): string[] {
  const resolved = resolveHost(host ?? '', object, settings);
  const [name = '', namespace = ''] = resolved.split('.');
  return resolved === fullHost(name, namespace, settings) ? [serviceKey(namespace, name)] : [];
}

function links(object: KubeObject, settings: Settings): Links {
  if (isKind(object, DESTINATION_RULES)) {
    const host = (object as DestinationRule).spec?.host;
    return { keys: host?.startsWith('*') ? [WILDCARD_RULES_KEY] : keysOfHost(host, object, settings) };
  }
  const route = object as VirtualService;
  const hosts = [...(route.spec?.hosts ?? []), ...addressesOf(route).map(({ host }) => host)];
  return {
    keys: [...hosts.flatMap((host) => keysOfHost(host, route, settings)), ...delegatesOf(route)],
    leadsTo: route.spec?.hosts?.length ? [] : [delegateKey(route.metadata.namespace, route.metadata.name)],
  };
}

/** A delegate has no gateways of its own: it serves the callers of the routes that delegate to it. */
function callersOf(route: VirtualService, state: ServiceState): Callers[] {
  const own = delegateKey(route.metadata.namespace, route.metadata.name);
  const roots = route.spec?.hosts?.length
    ? [route]
    : (state.objects as VirtualService[]).filter(
        (root) => isKind(root, VIRTUAL_SERVICES) && delegatesOf(root).includes(own),
      );
  const gateways = roots.flatMap(({ spec }) => (spec?.gateways?.length ? spec.gateways : ['mesh']));
  return (['ingress', 'mesh'] as const).filter((callers) =>
    gateways.some((gateway) => (gateway === 'mesh') === (callers === 'mesh')),
  );
}

/** Rules that hide our subsets from some callers and lack one of them: those callers would get 503s. */
function harmfulRules(state: ServiceState, needed: string[]): DestinationRule[] {
  return rulesHidingOurs(state).filter((rule) =>
    needed.some((name) => !listOf(rule.spec?.subsets).some((subset) => subset.name === name)),
  );
}

function hidingMessage({ metadata }: DestinationRule): string {
  return `DestinationRule ${metadata.namespace}/${metadata.name} hides this Service's subsets from the callers that it applies to, who would get 503s. Add the subsets to it, or remove it`;
}

/** A route in another namespace replaces ours only if every caller can see it, and it has a rule for every request. */
function standsInForAll({ metadata, spec = {} }: VirtualService, state: ServiceState): boolean {
  const isPublic = !spec.exportTo?.length || spec.exportTo.includes('*');
  return (
    metadata.namespace === state.namespace ||
    (isPublic && listOf(spec.http ?? spec.tcp).some(({ match }) => !match?.length))
  );
}

/** Sidecars use one VirtualService for a host and drop the rest, so any such route rules ours out. */
function claimsHost(route: VirtualService, state: ServiceState): boolean {
  const host = fullHost(state.name, state.namespace, state.settings);
  const hosts = (route.spec?.hosts ?? []).map((name) => resolveHost(name, route, state.settings));
  return standsInForAll(route, state) && hosts.includes(host);
}

function inspect(object: KubeObject, record: RouteRecord, state: ServiceState): Usage | undefined {
  const route = object as VirtualService;
  const usage = usageOfRules(istioDialect, route, record, state);
  const callers = callersOf(route, state);
  const isClaim = callers.includes('mesh') && claimsHost(route, state);
  if (!isUsed(usage) && !isClaim) return undefined;
  const needed = routingIn(record, state.namespace, state.name)?.backends.map(({ name }) => name) ?? [];
  const hiding = harmfulRules(state, needed).find((rule) => isExact(rule, state));
  const seesRequests = listOf(route.spec?.http).length > 0;
  const connectionsOnly = 'istio cannot do this on a route that has only tcp and tls rules';
  return {
    ...usage,
    callers,
    claims: isClaim ? 'all' : undefined,
    obstacle: hiding && hidingMessage(hiding),
    findings: [...wildcardFindings(state, needed), ...audienceFindings(state, usage.carries ? [route] : [])],
    unsupported: seesRequests
      ? undefined
      : { rules: connectionsOnly, mirror: connectionsOnly, sticky: connectionsOnly },
  };
}

/** We cannot tell whether anyone calls from outside the audience, so this only earns a warning. */
function audienceFindings(state: ServiceState, routes: VirtualService[]): Finding[] {
  const audience = subsetAudience(state)?.map((name) => (name === '.' ? state.namespace : name));
  if (!audience) return [];
  return routes
    .filter(({ spec, metadata }) =>
      (spec?.exportTo?.length ? spec.exportTo : ['*']).some(
        (name) => !audience.includes(name === '.' ? (metadata.namespace ?? '') : name),
      ),
    )
    .map(({ metadata }) =>
      warning(
        'SubsetsHidden',
        `Your DestinationRule exports this Service's subsets only to ${audience.join(', ')}, so callers and gateways elsewhere get 503s from VirtualService ${metadata.name}. Give both the same exportTo.`,
      ),
    );
}

/** A wildcard rule elsewhere is no sign that its namespace calls this Service, so it only earns a warning. */
function wildcardFindings(state: ServiceState, needed: string[]): Finding[] {
  return harmfulRules(state, needed)
    .filter((rule) => !isExact(rule, state))
    .map((rule) => warning('SubsetsHidden', `${hidingMessage(rule)}.`));
}

export const istio: Provider = {
  name: 'istio',
  capabilities: {
    isMesh: true,
    admission: {
      stripsWeights: stripsWeights({
        rules: (object) => `(${SECTIONS.map((section) => `${object}.?spec.?${section}.orValue([])`).join(' + ')})`,
        match: (rule) => `${rule}.?match`,
        destinations: (rule) => `${rule}.?route.orValue([])`,
        name: (entry) => `${entry}.?destination.?host.orValue('')`,
        details: (entry) => [`${entry}.?destination.?subset`, `${entry}.?weight`],
      }),
    },
  },
  kinds: [VIRTUAL_SERVICES, DESTINATION_RULES],
  routeKinds: [VIRTUAL_SERVICES],
  backends: subsets,
  sharedKeys: [WILDCARD_RULES_KEY],
  links,
  inspect,
  rewrite: (route, record) => rewriteWeightedRules(istioDialect, route, record),
  generate: generateVirtualServices,
};
