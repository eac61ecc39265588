/** Gloo Edge: its VirtualServices, the RouteTables that they delegate to, and Kubernetes Upstreams. */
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
  type Mesh,
  ofKind,
  only,
  onPort,
  queryOf,
  type Request,
  setCookies,
  total,
  unless,
} from './mesh.ts';

const GROUP = 'gateway.solo.io';

const ownersIn = (objects: Json[]): Json[] => ofKind(objects, GROUP, 'VirtualService', 'RouteTable');
const rulesOf = ({ spec }: Json): Json[] => spec.virtualHost?.routes ?? spec.routes ?? [];
const matchersOf = (rule: Json): Json[] => (rule.matchers?.length ? rule.matchers : [{ prefix: '/' }]);

function destinationsOf({ routeAction }: Json): Json[] {
  return routeAction?.single
    ? [{ destination: routeAction.single, weight: 1 }]
    : (routeAction?.multi?.destinations ?? []);
}

function acceptsPath({ prefix = '', exact, regex }: Json, path: string): boolean {
  return path.startsWith(prefix) && (exact ?? path) === path && (regex === undefined || covers(regex, path));
}

function holds(matcher: Json, request: Request): boolean {
  const { path = '/', method = 'GET' } = request;
  const target = [path, String(new URLSearchParams(request.query))].filter(Boolean).join('?');
  const accepts = ({ value, regex, invertMatch = false }: Json, actual: string | undefined): boolean =>
    invertMatch !== (actual !== undefined && (!value || (regex ? covers(value, actual) : actual === value)));
  return (
    acceptsPath(matcher, path) &&
    (matcher.methods ?? [method]).includes(method) &&
    (matcher.headers ?? []).every((header: Json) =>
      accepts(header, header.name === ':path' ? target : headerOf(request, header.name)),
    ) &&
    (matcher.queryParameters ?? []).every((one: Json) => accepts(one, queryOf(request, one.name)))
  );
}

type Hit = { owner: Json; rule: Json; matcher: Json };

/** An inherited path replaces the child's own. Without that, a child outside its parent's prefix is dropped. */
function hitsIn(objects: Json[], owner: Json, request: Request, parent?: Hit): Hit[] {
  return rulesOf(owner).flatMap((rule) => {
    const inherits = parent && (rule.inheritablePathMatchers ?? parent.rule.inheritablePathMatchers);
    const matcher = matchersOf(rule)
      .map((own) => (inherits ? { ...own, exact: undefined, regex: undefined, prefix: parent.matcher.prefix } : own))
      .filter(({ prefix, exact, regex }) => (prefix ?? exact ?? regex ?? '/').startsWith(parent?.matcher.prefix ?? ''))
      .find((candidate) => holds(candidate, request));
    if (!matcher) return [];
    if (!rule.delegateAction) return [{ owner, rule, matcher }];
    const { name, namespace = owner.metadata.namespace } = rule.delegateAction.ref;
    const table = find(objects, 'RouteTable', namespace, name);
    return table ? hitsIn(objects, table, request, { owner, rule, matcher }) : [];
  });
}

function resolve(objects: Json[], { upstream, kube }: Json, home: string): string {
  if (kube) return onPort(objects, kube.ref.namespace ?? home, kube.ref.name, kube.port) ?? '503';
  const target = find(objects, 'Upstream', upstream.namespace ?? home, upstream.name)?.spec.kube;
  if (!target || onPort(objects, target.serviceNamespace, target.serviceName, target.servicePort) === undefined)
    return '503';
  return behind(
    objects,
    find(objects, 'Service', target.serviceNamespace, target.serviceName) as Json,
    target.selector,
  );
}

export const gloo: Mesh = {
  read(objects, request) {
    const root = ownersIn(objects).find(({ spec }) => spec.virtualHost?.domains.includes(request.host));
    const [hit] = root ? hitsIn(objects, root, request) : [];
    if (!hit) return only('404');
    const { rule, matcher, owner } = hit;
    if (!rule.routeAction) return only('redirect');
    const home = owner.metadata.namespace;
    const legs = destinationsOf(rule).map((entry) => ({
      to: resolve(objects, entry.destination, home),
      weight: entry.weight ?? 0,
      cookies: setCookies(
        (entry.options?.headerManipulation?.responseHeadersToAdd ?? []).map(({ header }: Json) => [
          header.key,
          header.value,
        ]),
      ),
      destination: entry,
    }));
    const { shadowing, prefixRewrite } = rule.options ?? {};
    const mirrors = shadowing ? [{ to: resolve(objects, shadowing, home), weight: shadowing.percentage ?? 0 }] : [];
    const { path = '/' } = request;
    const rest = path.slice((matcher.prefix ?? path).length);
    return answer(legs, mirrors, { rule, path: prefixRewrite === undefined ? path : prefixRewrite + rest });
  },

  faults: (objects) =>
    ownersIn(objects).flatMap((owner) =>
      rulesOf(owner).flatMap((rule) => {
        const weights = destinationsOf(rule).map(({ weight = 0 }) => weight);
        const conditions = matchersOf(rule).flatMap(({ headers = [], queryParameters = [] }) => [
          ...headers,
          ...queryParameters,
        ]);
        return unless(
          owner,
          [Object.keys(rule.routeAction ?? { none: true }).length === 1, 'a routeAction needs exactly one form'],
          [!rule.routeAction?.multi || total(weights) > 0, 'all weights are 0'],
          [
            weights.every((weight) => Number.isInteger(weight) && weight >= 0) && total(weights) < 2 ** 32,
            'bad weight',
          ],
          [conditions.every(({ regex, value }) => !regex || isRe2(value)), 'bad regex'],
          [
            matchersOf(rule).every((one) => ['prefix', 'exact', 'regex'].filter((key) => key in one).length < 2),
            'two paths',
          ],
          [(rule.options?.shadowing?.percentage ?? 0) <= 100, 'bad mirror percentage'],
        );
      }),
    ),

  named: (objects) =>
    ownersIn(objects).flatMap((owner) =>
      rulesOf(owner)
        .flatMap((rule) => [
          ...destinationsOf(rule).map(({ destination }) => destination),
          rule.options?.shadowing ?? {},
        ])
        .flatMap(({ upstream, kube }) => {
          const { name, namespace = owner.metadata.namespace } = upstream ?? kube?.ref ?? {};
          return name ? idOf(upstream ? 'Upstream' : 'Service', namespace, name) : [];
        }),
    ),

  defined: (objects) => idsOf(objects, 'Upstream', 'Service'),
};
