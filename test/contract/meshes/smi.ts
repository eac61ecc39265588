/** TrafficSplits of any version, as the specification and Linkerd's adaptor read them. */
import type { Json } from '../../sandbox/kinds.ts';
import { answer, idOf, idsOf, type Mesh, ofKind, onPort, total, unless, unrouted } from './mesh.ts';

const splitsIn = (objects: Json[]): Json[] => ofKind(objects, 'split.smi-spec.io', 'TrafficSplit');

/** In thousandths: v1alpha1 has quantities, in which 1 is 1000m. */
function weightOf({ weight }: Json): number {
  const text = String(weight);
  return text.endsWith('m') ? Number(text.slice(0, -1)) : Number(text) * 1000;
}

export const smi: Mesh = {
  read(objects, request) {
    const { namespace, host, port = 80, caller } = request;
    const split = splitsIn(objects).findLast(
      ({ metadata, spec }) => metadata.namespace === namespace && spec.service === host && !spec.matches,
    );
    if (!split || caller !== 'mesh') return unrouted(objects, request);
    // A backend without the root's port is left out.
    const legs = split.spec.backends.flatMap((backend: Json) => {
      const to = onPort(objects, namespace, backend.service, port);
      return to === undefined ? [] : [{ to, port, weight: weightOf(backend), destination: backend }];
    });
    return answer(legs, [], { rule: split.spec });
  },

  faults: (objects) =>
    splitsIn(objects).flatMap((split, _index, all) => {
      const { service, backends, matches } = split.spec;
      const rivals = all.filter(
        ({ metadata, spec }) => metadata.namespace === split.metadata.namespace && spec.service === service,
      );
      const isQuantity = split.apiVersion.endsWith('v1alpha1');
      return unless(
        split,
        [
          backends.every((one: Json) => weightOf(one) >= 0 && (isQuantity || Number.isInteger(one.weight))),
          'bad weight',
        ],
        [total(backends.map(weightOf)) > 0, 'all weights are 0'],
        [backends.every((one: Json) => one.service !== service), 'the root is its own backend'],
        [backends.every((one: Json) => !one.service.includes('.')), 'a backend is not a short name'],
        [matches || rivals.filter(({ spec }) => !spec.matches).length === 1, 'another split has the same root'],
      );
    }),

  named: (objects) =>
    splitsIn(objects).flatMap(({ spec, metadata }) =>
      spec.backends.map(({ service }: Json) => idOf('Service', metadata.namespace, service)),
    ),

  defined: (objects) => idsOf(objects, 'Service'),
};
