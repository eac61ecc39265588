/** The global `obj` that a script is given: OpenKruise Rollouts' fields, and ours for any number of versions. */
import type { JsonObject } from '../../model/json.ts';
import type { Routing } from '../../model/record.ts';
import { headerConditions, pathPrefixOf } from '../../model/rules.ts';
import type { Condition, Match, Rule } from '../../model/split.ts';
import { scaledTo, totalOf, weightOf } from '../../model/weights.ts';
import type { TargetData } from '../../script/contract.ts';

export function serviceOf({ backends }: Routing, version: string): string {
  const backend = backends.find((entry) => entry.version === version);
  if (!backend) throw new Error(`the routing has no Service for version ${version}`);
  return backend.name;
}

/** In Gateway API's form, as Kruise has it. Cookies arrive as a pattern on the Cookie header. */
function matchFor(match: Match): JsonObject {
  const tests = (conditions: Condition[] = []): JsonObject[] | undefined =>
    conditions.length === 0
      ? undefined
      : conditions.map(({ name, value, regex }) => ({
          type: regex === undefined ? 'Exact' : 'RegularExpression',
          name,
          value: regex ?? value,
        }));
  const prefix = pathPrefixOf(match);
  return {
    path: prefix && { type: 'PathPrefix', value: prefix },
    method: match.method,
    headers: tests(headerConditions(match)),
    queryParams: tests(match.query),
  };
}

/** A routing as a two-way script sees it. With one version, that is both the stable one and a canary at 0. */
export interface TwoWay {
  stable: string;
  canary: string;
  canaryWeight: number;
  /** Those that Kruise's `matches` can express. */
  rules: Rule[];
}

/** `routing.weights` is oldest first. Undefined if more than two versions have weight. */
export function twoWayOf({ weights, rules = [] }: Routing): TwoWay | undefined {
  const [stable, second] = weights.map(({ version }) => version);
  if (stable === undefined || weights.length > 2) return undefined;
  const canary = second ?? rules.find(({ version }) => version !== stable)?.version ?? stable;
  return {
    stable,
    canary,
    canaryWeight: second === undefined ? 0 : weightOf(scaledTo(weights, 100), second),
    rules: rules.filter(({ version, match }) => version === canary && match.method === undefined),
  };
}

export function objFor(data: TargetData, routing: Routing, twoWay: TwoWay | undefined): JsonObject {
  const { weights, rules, mirror, sticky } = routing;
  const orNil = <T>(list: T[] = []): T[] | undefined => (list.length > 0 ? list : undefined);
  return {
    data,
    namespace: routing.namespace,
    stableService: routing.service,
    versions: weights.map(({ version, weight }) => ({ name: version, weight, service: serviceOf(routing, version) })),
    totalWeight: totalOf(weights),
    rules: orNil(rules)?.map(({ name, version, match }) => ({
      name,
      version,
      service: serviceOf(routing, version),
      match: matchFor(match),
    })),
    mirror: mirror && { ...mirror, service: serviceOf(routing, mirror.version) },
    sticky,
    ...(twoWay && {
      canaryService: serviceOf(routing, twoWay.canary),
      canaryWeight: twoWay.canaryWeight,
      stableWeight: 100 - twoWay.canaryWeight,
      matches: orNil(twoWay.rules)?.map(({ match }) => matchFor(match)),
    }),
  };
}
