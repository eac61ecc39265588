/** HTTPRoutes and GRPCRoutes, under a gateway or a mesh. */
import type { Json } from '../../sandbox/kinds.ts';
import {
  answer,
  best,
  covers,
  headerOf,
  idOf,
  idsOf,
  isRe2,
  isUnique,
  type Mesh,
  occursIn,
  ofKind,
  only,
  onPort,
  queryOf,
  type Request,
  setCookies,
  total,
  unless,
  unrouted,
} from './mesh.ts';

const GROUP = 'gateway.networking.k8s.io';
const SERVICE = { group: '', kind: 'Service' };

function fill(target: Json | undefined, defaults: Json): void {
  if (target) Object.assign(target, { ...defaults, ...target });
}

function fillRule(rule: Json, isHttp: boolean): void {
  if (isHttp) rule.matches ??= [{}];
  const { matches = [], backendRefs = [], filters = [] } = rule;
  for (const match of matches) {
    if (isHttp) match.path = { type: 'PathPrefix', value: '/', ...match.path };
    for (const condition of [match.headers, match.queryParams].flat()) fill(condition, { type: 'Exact' });
  }
  for (const backend of backendRefs) fill(backend, { ...SERVICE, weight: 1 });
  for (const filter of filters) fill(filter.requestMirror?.backendRef, SERVICE);
}

/** The object as the API server stores it. */
export function withDefaults(object: Json): Json {
  if (!['HTTPRoute', 'GRPCRoute'].includes(object.kind)) return object;
  const route = structuredClone(object);
  for (const parent of route.spec.parentRefs ?? []) fill(parent, { group: GROUP, kind: 'Gateway' });
  for (const rule of route.spec.rules ?? []) fillRule(rule, route.kind === 'HTTPRoute');
  return route;
}

const routesIn = (objects: Json[]): Json[] => ofKind(objects, GROUP, 'HTTPRoute', 'GRPCRoute').map(withDefaults);
const isService = ({ group, kind }: Json): boolean => group === '' && kind === 'Service';
const mirrorsOf = (rule: Json): Json[] =>
  (rule.filters ?? []).flatMap(({ requestMirror }: Json) => requestMirror ?? []);
const stem = (path: string): string => path.replace(/\/$/, '');

function isAttached({ spec, metadata }: Json, request: Request): boolean {
  const { parentRefs = [], hostnames = [request.host] } = spec;
  if (request.caller === 'ingress') return !parentRefs.every(isService) && hostnames.includes(request.host);
  return (
    [request.namespace, request.from].includes(metadata.namespace) &&
    parentRefs.some(
      (parent: Json) =>
        isService(parent) &&
        parent.name === request.host &&
        (parent.namespace ?? metadata.namespace) === request.namespace &&
        [undefined, request.port ?? 80].includes(parent.port),
    )
  );
}

function holds(match: Json, request: Request): boolean {
  const { path = '/', method = 'GET' } = request;
  const accepts = ({ type, value }: Json, actual: string | undefined): boolean => {
    if (actual === undefined) return false;
    if (type === 'PathPrefix') return `${actual}/`.startsWith(`${stem(value)}/`);
    return type === 'Exact' ? actual === value : (request.searchesPatterns ? occursIn : covers)(value, actual);
  };
  const isCalled = match.method?.service ? path.startsWith(`/${match.method.service}/`) : match.method === method;
  return (
    (!match.path || accepts(match.path, path)) &&
    (!match.method || isCalled) &&
    (match.headers ?? []).every((header: Json) => accepts(header, headerOf(request, header.name))) &&
    (match.queryParams ?? []).every((parameter: Json) => accepts(parameter, queryOf(request, parameter.name)))
  );
}

function precedence({ path, method, headers = [], queryParams = [] }: Json): number[] {
  const length = path?.type === 'PathPrefix' ? path.value.length : 0;
  return [Number(path?.type === 'Exact'), length, Number(Boolean(method)), headers.length, queryParams.length];
}

function resolve(objects: Json[], backend: Json, route: Json, { caller }: Request): string {
  const { name, namespace = route.metadata.namespace, port } = backend;
  if (!isService(backend)) return `${backend.kind}/${name}`;
  const isGranted = ofKind(objects, GROUP, 'ReferenceGrant').some(
    ({ metadata, spec }) =>
      metadata.namespace === namespace &&
      spec.from.some((from: Json) => from.kind === route.kind && from.namespace === route.metadata.namespace) &&
      spec.to.some((to: Json) => isService(to) && (to.name ?? name) === name),
  );
  const isAllowed = namespace === route.metadata.namespace || caller === 'mesh' || isGranted;
  return (isAllowed ? onPort(objects, namespace, name, port) : undefined) ?? '500';
}

function rewritten(rule: Json, match: Json, path: string): string {
  const change = rule.filters?.find(({ type }: Json) => type === 'URLRewrite')?.urlRewrite.path;
  if (change?.replacePrefixMatch === undefined) return change?.replaceFullPath ?? path;
  return stem(change.replacePrefixMatch) + path.slice(stem(match.path.value).length) || '/';
}

function ruleFaults(route: Json, rule: Json): string[] {
  const { backendRefs = [], matches = [], filters = [] } = rule;
  const weights = backendRefs.map(({ weight }: Json) => weight);
  const lists = matches.flatMap(({ headers = [], queryParams = [] }: Json) => [headers, queryParams]);
  const isPrefixRewritten = filters.some(({ urlRewrite }: Json) => urlRewrite?.path?.replacePrefixMatch !== undefined);
  const onceOnly = (list: Json[]): boolean =>
    isUnique(list.map(({ type }) => type).filter((type) => !['RequestMirror', 'ExtensionRef'].includes(type)));
  return unless(
    route,
    [backendRefs.length <= 16 && filters.length <= 16 && matches.length <= 64, 'too many backends, filters or matches'],
    [weights.every((weight: number) => Number.isInteger(weight) && weight >= 0 && weight <= 1e6), 'bad weight'],
    [weights.length === 0 || total(weights) > 0, 'all weights are 0'],
    [backendRefs.filter(isService).every(({ port }: Json) => Number.isInteger(port)), 'a Service needs a port'],
    [lists.every((list: Json[]) => list.length <= 16 && isUnique(list.map(({ name }) => name))), 'bad condition list'],
    [lists.flat().every(({ value }: Json) => value.length >= 1 && value.length <= 4096), 'bad value length'],
    [lists.flat().every(({ type, value }: Json) => type === 'Exact' || isRe2(value)), 'bad regex'],
    [!isPrefixRewritten || (matches.length === 1 && matches[0].path.type === 'PathPrefix'), 'bad prefix rewrite'],
    [[rule, ...backendRefs].every((owner) => onceOnly(owner.filters ?? [])), 'a filter is repeated'],
    [mirrorsOf(rule).every(({ percent = 0 }) => Number.isInteger(percent) && percent <= 100), 'bad mirror percentage'],
  );
}

export const gatewayApi: Mesh = {
  read(objects, request) {
    const attached = routesIn(objects).filter(
      (route) => isAttached(route, request) && (route.kind === 'HTTPRoute' || request.protocol === 'grpc'),
    );
    if (attached.length === 0) return unrouted(objects, request);
    const hits = attached.flatMap((route) =>
      route.spec.rules.flatMap((rule: Json) =>
        (rule.matches ?? [{}])
          .filter((match: Json) => holds(match, request))
          .map((match: Json) => ({ route, rule, match })),
      ),
    );
    const hit = best<Json>(hits, ({ match }) => precedence(match));
    if (!hit) return only('404');
    const { route, rule, match } = hit;
    if (!rule.backendRefs) return only('redirect');
    const isTraefik = route.status?.parents?.some(({ controllerName }: Json) =>
      controllerName.startsWith('traefik.io/'),
    );
    if (isTraefik && mirrorsOf(rule).length > 0) return only('500');
    const legs = rule.backendRefs.map((backend: Json) => ({
      to: resolve(objects, backend, route, request),
      weight: backend.weight,
      port: backend.port,
      cookies: setCookies(
        (backend.filters ?? [])
          .flatMap(({ responseHeaderModifier }: Json) => responseHeaderModifier?.add ?? [])
          .map(({ name, value }: Json) => [name, value]),
      ),
      destination: backend,
    }));
    const mirrors = mirrorsOf(rule).map(({ backendRef, percent = 100 }) => ({
      to: resolve(objects, backendRef, route, request),
      weight: percent,
    }));
    return answer(legs, mirrors, { rule, path: rewritten(rule, match, request.path ?? '/') });
  },

  faults: (objects) =>
    routesIn(objects).flatMap((route) => {
      const { rules = [] } = route.spec;
      return [
        ...unless(
          route,
          [rules.length <= 16, 'more than 16 rules'],
          [rules.flatMap(({ matches = [] }: Json) => matches).length <= 128, 'more than 128 matches'],
          [isUnique(rules.flatMap(({ name }: Json) => name ?? [])), 'duplicate rule names'],
        ),
        ...rules.flatMap((rule: Json) => ruleFaults(route, rule)),
      ];
    }),

  named: (objects) =>
    routesIn(objects).flatMap(({ spec, metadata }) =>
      (spec.rules ?? [])
        .flatMap((rule: Json) => [...(rule.backendRefs ?? []), ...mirrorsOf(rule).map(({ backendRef }) => backendRef)])
        .filter(isService)
        .map(({ name, namespace = metadata.namespace }: Json) => idOf('Service', namespace, name)),
    ),

  defined: (objects) => idsOf(objects, 'Service'),
};
