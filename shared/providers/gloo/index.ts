import { isKind, type KubeObject } from '../../kube/objects.ts';
import { degraded, warning } from '../../model/findings.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import { serviceOfRouteName } from '../../model/names.ts';
import type { RouteRecord } from '../../model/record.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Finding } from '../../model/split.ts';
import { type Links, serviceKey } from '../links.ts';
import type { Provider, Usage } from '../provider.ts';
import { stripsWeights } from '../weighted-rules/guard.ts';
import { rewriteWeightedRules } from '../weighted-rules/rewrite.ts';
import { isUsed, usageOfRules } from '../weighted-rules/usage.ts';
import { glooDialect } from './dialect.ts';
import { generateTables, isDelegatedTo, ourTables } from './generate.ts';
import {
  namersKey,
  qualified,
  type Route,
  ROUTE_KINDS,
  ROUTE_TABLES,
  rulesOf,
  targetsOf,
  type Upstream,
  UPSTREAMS,
} from './shapes.ts';
import { frontsOf, namedUpstream, obstacleTo, upstreams } from './upstreams.ts';

/** Routes that delegate by selector. Only a table of ours needs to know of them. */
const SELECTORS_KEY = 'gloo-selectors';

function links(object: KubeObject): Links {
  const { metadata } = object;
  const { namespace: home = '' } = metadata;
  if (isKind(object, UPSTREAMS)) {
    const { serviceName, serviceNamespace } = (object as Upstream).spec?.kube ?? {};
    return {
      keys: serviceName && serviceNamespace ? [serviceKey(serviceNamespace, serviceName)] : [],
      leadsTo: [namersKey(UPSTREAMS.kind, qualified(metadata))],
    };
  }
  const rules = rulesOf(object as Route);
  const targets = [
    ...targetsOf(object as Route),
    ...rules.map(({ options }) => ({ upstream: options?.shadowing?.upstream, kube: undefined })),
  ];
  const keys = [
    ...targets.flatMap(({ upstream }) => (upstream ? [namersKey(UPSTREAMS.kind, qualified(upstream, home))] : [])),
    ...targets.flatMap(({ kube }) => (kube?.ref?.name ? [serviceKey(kube.ref.namespace || home, kube.ref.name)] : [])),
    ...rules
      .flatMap(({ delegateAction }) => delegateAction ?? [])
      .map((action) =>
        action.selector ? SELECTORS_KEY : namersKey(ROUTE_TABLES.kind, qualified(action.ref ?? action, home)),
      ),
  ];
  const isOurs = metadata.labels?.[SERVICE_LABEL] !== undefined;
  return { keys, leadsTo: isOurs ? [SELECTORS_KEY, namersKey(ROUTE_TABLES.kind, qualified(metadata))] : [] };
}

function inspect(route: KubeObject, record: RouteRecord, state: ServiceState): Usage | undefined {
  const listed = usageOfRules(glooDialect, route, record, state);
  const named = targetsOf(route as Route).flatMap(({ upstream }) =>
    upstream ? [qualified(upstream, route.metadata.namespace)] : [],
  );
  const mixed = frontsOf(state).find(({ id, reaches }) => reaches === 'some' && named.includes(id));
  const bypass =
    mixed &&
    `it sends traffic to Upstream ${mixed.id}, whose selector is not one version. Point it at the plain Service`;
  const usage = { ...listed, bypass: listed.bypass ?? bypass };
  if (!isUsed(usage)) return undefined;
  const obstacle = obstacleTo(route as Route, state);
  return { ...usage, callers: ['ingress'], obstacle, findings: findingsOn(route, state) };
}

function findingsOn(route: KubeObject, state: ServiceState): Finding[] {
  const findings: Finding[] = [];
  const { upstream } = state.spec;
  if (upstream && !namedUpstream(state)) {
    const message = `spec.upstream names ${qualified(upstream, state.namespace)}, and no Upstream of that name points at Service ${state.name}. The versions' Upstreams keep the settings that they have, and a first one is not made. Create it, or correct the name.`;
    findings.push(degraded('UpstreamMissing', message));
  }
  const isGenerated = isKind(route, ROUTE_TABLES) && serviceOfRouteName(route.metadata.name) === state.name;
  const ours = isGenerated ? ourTables(state) : [];
  if (ours[0] && !ours.some((table) => isDelegatedTo(table, state))) {
    const message = `Nothing delegates to RouteTable ${ours.map(({ metadata }) => metadata.name).join(' or ')}, so no request reaches it. Give a route of a Gloo VirtualService the delegateAction {ref: {name: ${ours[0].metadata.name}, namespace: ${state.namespace}}}.`;
    findings.push(warning('NotReferenced', message));
  }
  return findings;
}

export const gloo: Provider = {
  name: 'gloo',
  capabilities: {
    isMesh: false,
    admission: {
      stripsWeights: stripsWeights({
        rules: (object) => `${object}.?spec.?routes.orValue(${object}.?spec.?virtualHost.?routes.orValue([]))`,
        match: (rule) => `${rule}.?matchers`,
        destinations: (rule) =>
          `${rule}.?routeAction.?multi.?destinations.orValue([{'destination': ${rule}.?routeAction.?single.orValue({})}])`,
        name: (entry) =>
          `${entry}.?destination.?upstream.?name.orValue(${entry}.?destination.?kube.?ref.?name.orValue(''))`,
        details: (entry) => [`${entry}.?weight`, `${entry}.?destination.?subset`],
      }),
    },
  },
  kinds: [...ROUTE_KINDS, UPSTREAMS],
  routeKinds: ROUTE_KINDS,
  backends: upstreams,
  links,
  inspect,
  rewrite: (route, record) => rewriteWeightedRules(glooDialect, route, record),
  generate: generateTables,
};
