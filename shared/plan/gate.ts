/** The first weights, and whether it is safe to put them in the routes yet. */
import { uniqueBy } from '../model/json.ts';
import { type Finding, LIMITS } from '../model/split.ts';
import { aboveZero, everythingTo, formatWeights, simplest, type Weights } from '../model/weights.ts';
import type { Survey } from './survey.ts';
import { type Stray, type Version } from './versions.ts';
import type { Scene } from '../providers/provider.ts';

const STRAYS_NAMED = 5;

export interface FirstSight {
  weights?: Weights;
  finding?: Finding;
}

/** The ratios in the routes of the Service's own namespace; else all to the oldest Deployment, once every workload behind the Service has opted in. */
export function firstSight(
  { namespace, name }: Scene,
  surveys: Survey[],
  versions: Version[],
  strays: Stray[],
): FirstSight {
  const found = surveys.flatMap(({ sightings }) =>
    sightings
      .filter(({ role, route }) => role === 'adopted' && route.metadata.namespace === namespace)
      .flatMap(({ route, usage, stored }) =>
        (stored ? [stored.weights] : usage.splits).map((ratios) => ({
          route: `${route.kind}/${route.metadata.name}`,
          weights: simplest(ratios.length > LIMITS.versions ? aboveZero(ratios) : ratios),
        })),
      ),
  );
  const distinct = uniqueBy(found, ({ weights }) => formatWeights(weights));
  if (distinct.length > 1) {
    const sides = distinct.map(({ route, weights }) => `${route} says ${formatWeights(weights)}`).join('; ');
    const message = `The routes disagree: ${sides}. Make them agree, or choose with "kubectl trafficsplit set ${name} ...".`;
    return { finding: { severity: 'Pending', reason: 'RoutesDisagree', message } };
  }
  if (distinct[0]) return { weights: distinct[0].weights };
  const oldest = versions[0];
  return oldest && strays.every(({ optedIn }) => optedIn) ? { weights: everythingTo(oldest.name) } : {};
}

function remedyFor({ workload, optedIn }: Stray, versionLabel: string): string {
  if (optedIn === 'rolling') return `${workload} is still replacing its unlabelled pods`;
  if (optedIn === 'unpatched')
    return `${workload} lacks the label in its pod template; apply it again, or add it there`;
  return workload.startsWith('Deployment/')
    ? `${workload} has no version; label it ${versionLabel}=VERSION`
    : `${workload} belongs to no version; remove it, or change its labels`;
}

/** Before adoption, stray pods hold it up: the routes would cut them off, and hand a lone canary all the traffic. */
export function strayFindings(strays: Stray[], versionLabel: string, isAdopted: boolean): Finding[] {
  if (strays.length === 0) return [];
  const named = strays.slice(0, STRAYS_NAMED).map((stray) => remedyFor(stray, versionLabel));
  const rest = strays.length > STRAYS_NAMED ? `; and ${strays.length - STRAYS_NAMED} more` : '';
  const effect = isAdopted ? 'They get no traffic through the split' : 'The routes stay untouched meanwhile';
  return [
    {
      severity: isAdopted ? 'Warning' : 'Pending',
      reason: 'StrayPods',
      message: `The Service also selects pods without a version: ${named.join('; ')}${rest}. ${effect}.`,
    },
  ];
}

export function unreadyFindings(unable: string[], whyUnready: (version: string) => string): Finding[] {
  return unable.map((name) => ({
    severity: 'Pending',
    reason: 'WaitingForVersion',
    message: `Version ${name} has weight but ${whyUnready(name)}. The routes stay untouched until it is ready.`,
  }));
}
