/** The weights that a Split starts from, where nobody has chosen any. */

import { canonicalJson, uniqueBy } from '../../model/json.ts';
import { describe } from '../../model/ownership.ts';
import { type Finding, LIMITS } from '../../model/split.ts';
import { aboveZero, everythingTo, FULL, formatWeights, scaledTo, simplest, type Weights } from '../../model/weights.ts';
import type { PlanContext } from '../observe/context.ts';
import { isAdopted } from '../observe/routes.ts';

export interface InitialWeights {
  weights?: Weights;
  finding?: Finding;
}

/** The ratios in the routes of the Service's own namespace; else all to the oldest workload, once every one has opted in. */
export function initialWeights({ state, providers }: PlanContext): InitialWeights {
  const found = providers
    .flatMap(({ users }) => users.filter(isAdopted))
    .filter(({ route }) => route.metadata.namespace === state.namespace)
    .flatMap(({ route, usage, stored }) =>
      (stored ? [stored.weights] : usage.splits).map((ratios) => ({
        route: describe(route, state),
        weights: simplest(ratios.length > LIMITS.versions ? aboveZero(ratios) : ratios),
      })),
    );
  const distinct = uniqueBy(found, ({ weights }) => canonicalJson(scaledTo(aboveZero(weights), FULL)));
  if (distinct.length > 1) {
    const sides = distinct.map(({ route, weights }) => `${route} says ${formatWeights(weights)}`).join('; ');
    const message = `The routes disagree: ${sides}. Make them agree, or choose with "kubectl trafficsplit set ${state.name} ...".`;
    return { finding: { severity: 'Pending', reason: 'RoutesDisagree', message } };
  }
  if (distinct[0]) return { weights: distinct[0].weights };
  const [oldest] = state.versions;
  const haveAllOptedIn = state.strays.every((stray) => stray.state === 'rolling' || stray.state === 'unpatched');
  return oldest && haveAllOptedIn ? { weights: everythingTo(oldest.name) } : {};
}
