/** What a kind that cannot be listed holds back, which is only what needs it. */
import { carriesSplit, type Finding, type RouteStatus } from '../model/split.ts';
import { sameKind } from '../script/catalog.ts';
import type { Survey } from './survey.ts';

/** Those of the status's routes that cannot be seen now, and so are neither gone nor known to follow. */
export function hiddenRoutes(surveys: Survey[], known: RouteStatus[] = []): RouteStatus[] {
  return known.filter(({ provider, kind }) =>
    surveys.some(
      (one) => one.provider.name === provider && one.unlisted.some(({ resource }) => resource.kind === kind),
    ),
  );
}

/** The user may have routes of this provider that we cannot see. */
export function mayHideRoutes({ provider, unlisted }: Survey): boolean {
  return unlisted.some(({ resource }) => provider.routeKinds.some((kind) => sameKind(kind, resource)));
}

/** Neither our backends nor the user's can be seen, so the provider's routes must stay as they are. */
export function areBackendsUnlisted({ provider, unlisted }: Survey): boolean {
  return unlisted.some(({ resource }) => sameKind(resource, provider.backends.kind));
}

export interface Dependence {
  hidden: RouteStatus[];
  /** The Service has a route of this provider, or wants one. */
  isUsed: boolean;
  /** A route is wanted, and is not made for fear of a rival that cannot be seen. */
  isWaiting: boolean;
}

export function unlistedFindings(survey: Survey, { hidden, isUsed, isWaiting }: Dependence): Finding[] {
  const { name } = survey.provider;
  const own = hidden.filter(({ provider }) => provider === name);
  if (!isUsed && !isWaiting && own.length === 0) return [];
  const isHeld = isWaiting || own.some(carriesSplit) || areBackendsUnlisted(survey);
  const effect = isHeld
    ? `The ${name} routes that need it stay as they are`
    : 'Routes that carry the split go on following it';
  return survey.unlisted.map(({ resource, cause }) => ({
    severity: isHeld ? 'Degraded' : 'Warning',
    reason: 'KindUnlisted',
    message: `Cannot list ${resource.plural}.${resource.group}: ${cause}. ${effect}. Mend that API, or grant list and watch on it.`,
    provider: name,
  }));
}
