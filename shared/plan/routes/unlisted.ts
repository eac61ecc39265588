/** What a kind that cannot be listed holds back, which is only what needs it. */
import { carriesSplit, type Finding, type RouteStatus } from '../../model/split.ts';
import { areBackendsUnlisted, type ProviderRoutes } from '../observe/routes.ts';

export interface Dependence {
  hidden: RouteStatus[];
  /** The Service has a route of this provider, or wants one. */
  isUsed: boolean;
  /** A route is wanted, and is not made for fear of a rival that cannot be seen. */
  isWaiting: boolean;
}

export function unlistedFindings(found: ProviderRoutes, { hidden, isUsed, isWaiting }: Dependence): Finding[] {
  const { name } = found.provider;
  const own = hidden.filter(({ provider }) => provider === name);
  if (!isUsed && !isWaiting && own.length === 0) return [];
  const isHeld = isWaiting || own.some(carriesSplit) || areBackendsUnlisted(found);
  const effect = isHeld
    ? `The ${name} routes that need it stay as they are`
    : 'Routes that carry the split go on following it';
  return found.unlisted.map(({ resource, cause }) => ({
    severity: isHeld ? 'Degraded' : 'Warning',
    reason: 'KindUnlisted',
    message: `Cannot list ${resource.plural}.${resource.group}: ${cause}. ${effect}. Mend that API, or grant list and watch on it.`,
    provider: name,
  }));
}
