import { isJsonObject } from '../../model/json.ts';
import { backendName, type Dialect, listOf, reachByName, withField } from '../weighted-rules/dialect.ts';
import { type Backend, type Spec, serviceNameOf, type TrafficSplit } from './shapes.ts';

/** The whole spec is the only rule. Its weights must have been through `withWholeWeights`. */
export const smiDialect: Dialect<Spec, Backend> = {
  // Linkerd takes none larger.
  limits: { weight: 429_496 },

  sections: ({ spec }) => [{ name: 'spec', rules: isJsonObject(spec) ? [spec] : [], seesRequests: false }],
  withSection: (route, _name, [spec]): TrafficSplit => ({ ...route, spec }),

  matchOf: ({ service, matches }) => [service, matches ?? []],
  isTargeted: ({ matches }) => Boolean(matches?.length),
  destinationsOf: ({ backends }) => listOf(backends),
  withDestinations: (spec, backends) => ({ ...spec, backends }),

  reach({ service }, routing, { metadata }) {
    const name = metadata.namespace === routing.namespace ? serviceNameOf(service, routing.namespace) : undefined;
    if (name === undefined) return undefined;
    return name === routing.service ? { to: 'plain' } : reachByName(routing, name);
  },
  pointAt: (backend, routing, version) => ({
    ...backend,
    service: version === undefined ? routing.service : backendName(routing, version),
  }),
  weightOf: ({ weight = 0 }) => Number(weight),
  statedWeight: ({ weight }) => (weight === undefined ? undefined : Number(weight)),
  withWeight: (backend, weight) => withField(backend, 'weight', weight),
};
