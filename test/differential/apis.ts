/** A site's routes in each API's words. What an API cannot say is left out. */
import type { Json } from '../sandbox/kinds.ts';
import { sharedGateway } from '../sandbox/traefik.ts';
import { httpRoute, ingressRoute, virtualService } from '../support/builders.ts';
import type { Match, Rule, Site } from './story.ts';

export type Api = (site: Site) => Json[];

const PATH_TYPES = { prefix: 'PathPrefix', exact: 'Exact', regex: 'RegularExpression' };

function gatewayRule({ tag, matches, service, rewrite, isNamed }: Rule): Json {
  const pairs = (pair?: string[]): Json[] | undefined => pair && [{ name: pair[0], value: pair[1] }];
  const rewriting = {
    type: 'URLRewrite',
    urlRewrite: { path: { type: 'ReplacePrefixMatch', replacePrefixMatch: rewrite } },
  };
  return {
    name: isNamed ? tag : undefined,
    matches: matches.map(({ path, method, header, query }) => ({
      path: path && { type: PATH_TYPES[path.type], value: path.value },
      method,
      headers: pairs(header),
      queryParams: pairs(query),
    })),
    filters: [
      { type: 'RequestHeaderModifier', requestHeaderModifier: { set: pairs(['x-rule', tag]) } },
      ...(rewrite ? [rewriting] : []),
    ],
    backendRefs: [{ name: service, port: 80 }],
  };
}

/** Traefik breaks no tie between two routes, and ranks by their longest host, so the second has a longer one too. */
export const gatewayApi: Api = ({ host, routes }) =>
  routes.map(({ name, rules }, index) =>
    httpRoute(name, host, { hostnames: [host, ...(index > 0 ? [`also.${host}`] : [])], rules: rules.map(gatewayRule) }),
  );

const PATH_MATCHERS = { prefix: 'PathPrefix', exact: 'Path', regex: 'PathRegexp' };

function traefikMatch({ path, method, header, query }: Match): string {
  const call = (name: string, ...values: string[]): string =>
    `${name}(${values.map((one) => `\`${one}\``).join(', ')})`;
  const { type = 'prefix', value = '/' } = path ?? {};
  return [
    call(PATH_MATCHERS[type], value),
    method && call('Method', method),
    header && call('Header', ...header),
    query && call('Query', ...query),
  ]
    .filter(Boolean)
    .join(' && ');
}

/** Priorities differ, since Traefik breaks no tie, but by as little as they can. The longest match goes first. */
export const traefik: Api = ({ host, routes }) => {
  const textOf = ({ matches }: Rule): string => `Host(\`${host}\`) && (${matches.map(traefikMatch).join(' || ')})`;
  const ranked = routes.flatMap(({ rules }) => rules).toSorted((a, b) => textOf(a).length - textOf(b).length);
  const middlewares = ranked.map(({ tag }) => ({
    apiVersion: 'traefik.io/v1alpha1',
    kind: 'Middleware',
    metadata: { name: tag },
    spec: { headers: { customRequestHeaders: { 'x-rule': tag } } },
  }));
  const ruleOf = (rule: Rule): Json => ({
    kind: 'Rule',
    match: textOf(rule),
    priority: 1000 + ranked.indexOf(rule),
    middlewares: [{ name: rule.tag }],
    services: [{ name: rule.service, port: 80 }],
  });
  return [...middlewares, ...routes.map(({ name, rules }) => ingressRoute(name, host, { routes: rules.map(ruleOf) }))];
};

function istioMatch({ path, method, header, query }: Match): Json {
  const exact = (pair?: string[]): Json | undefined => pair && { [pair[0] ?? '']: { exact: pair[1] } };
  return {
    uri: path && { [path.type]: path.value },
    ignoreUriCase: path?.ignoresCase || undefined,
    method: method && { exact: method },
    headers: exact(header),
    queryParams: exact(query),
  };
}

function istioAction({ tag, service }: Rule): Json {
  return { headers: { request: { set: { 'x-rule': tag } } }, route: [{ destination: { host: service } }] };
}

function istioRule(rule: Rule): Json {
  const match = rule.matches.map(istioMatch).filter((entry) => JSON.stringify(entry) !== '{}');
  return {
    name: rule.isNamed ? rule.tag : undefined,
    match: match.length > 0 ? match : undefined,
    rewrite: rule.rewrite && { uri: rule.rewrite },
    ...(rule.isDelegated ? { delegate: { name: rule.tag } } : istioAction(rule)),
  };
}

export const istio: Api = ({ host, routes }) =>
  routes.flatMap(({ name, rules }) => [
    ...rules
      .filter(({ isDelegated }) => isDelegated)
      .map((rule) => virtualService(rule.tag, { hosts: undefined, http: [istioAction(rule)] })),
    virtualService(name, {
      hosts: [host],
      gateways: [`${sharedGateway.namespace}/${sharedGateway.name}`],
      http: rules.map(istioRule),
    }),
  ]);
