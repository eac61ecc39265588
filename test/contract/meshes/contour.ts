/** Contour's HTTPProxy, for which a script is bundled. */
import type { Json } from '../../sandbox/kinds.ts';
import {
  answer,
  best,
  covers,
  headerOf,
  idOf,
  idsOf,
  type Mesh,
  ofKind,
  only,
  onPort,
  queryOf,
  type Request,
  unless,
} from './mesh.ts';

const proxiesIn = (objects: Json[]): Json[] => ofKind(objects, 'projectcontour.io', 'HTTPProxy');

function holds({ prefix, header, queryParameter }: Json, request: Request): boolean {
  if (prefix !== undefined) return (request.path ?? '/').startsWith(prefix);
  const { name, exact, regex } = header ?? queryParameter;
  const actual = name === ':method' ? (request.method ?? 'GET') : (header ? headerOf : queryOf)(request, name);
  return actual !== undefined && (regex === undefined ? actual === exact : covers(regex, actual));
}

export const contour: Mesh = {
  read(objects, request) {
    const proxy = proxiesIn(objects).find(({ spec }) => spec.virtualhost?.fqdn === request.host);
    const rule = best<Json>(
      (proxy?.spec.routes ?? []).filter(({ conditions = [] }) => conditions.every((one) => holds(one, request))),
      ({ conditions = [] }) => [
        (conditions.find(({ prefix }: Json) => prefix)?.prefix ?? '/').length,
        ...['header', 'queryParameter'].map((kind) => conditions.filter((one: Json) => one[kind]).length),
      ],
    );
    if (!proxy || !rule) return only('404');
    const legs = (isMirror: boolean, unstated: number) =>
      rule.services
        .filter(({ mirror = false }) => mirror === isMirror)
        .map((entry: Json) => ({
          to: onPort(objects, proxy.metadata.namespace, entry.name, entry.port) ?? '503',
          weight: entry.weight || unstated,
          port: entry.port,
          destination: entry,
        }));
    // Where no service has a weight they are equals; otherwise one without gets nothing.
    const isWeighted = rule.services.some(({ weight, mirror }: Json) => weight && !mirror);
    return answer(legs(false, isWeighted ? 0 : 1), legs(true, 100), { rule, path: request.path ?? '/' });
  },

  faults: (objects) =>
    proxiesIn(objects).flatMap((proxy) =>
      proxy.spec.routes.flatMap(({ services, conditions = [] }: Json) =>
        unless(
          proxy,
          [
            services.every(({ weight = 0 }) => Number.isInteger(weight) && weight >= 0 && weight < 2 ** 32),
            'bad weight',
          ],
          [services.filter(({ mirror }: Json) => mirror).length < 2, 'more than one mirror'],
          [conditions.filter(({ prefix }: Json) => prefix).length < 2, 'more than one prefix'],
        ),
      ),
    ),

  named: (objects) =>
    proxiesIn(objects).flatMap(({ spec, metadata }) =>
      spec.routes.flatMap(({ services }: Json) =>
        services.map(({ name }: Json) => idOf('Service', metadata.namespace, name)),
      ),
    ),

  defined: (objects) => idsOf(objects, 'Service'),
};
