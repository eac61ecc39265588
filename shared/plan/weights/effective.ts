/**
 * The effective weights: what the routes should say, given which of the wanted versions can serve.
 *
 *   wanted     v1=50 v2=30 v3=20, and v3 has no ready pod
 *   effective  v1=62 v2=38
 */

import type { ServiceState } from '../../model/snapshot.ts';
import type { Finding } from '../../model/split.ts';
import {
  aboveZero,
  combined,
  compareText,
  everythingTo,
  scaledTo,
  totalOf,
  type Weights,
  weightOf,
} from '../../model/weights.ts';
import { isReady, type Version } from '../../workloads/versions.ts';
import { currentWeights, storedVersion } from '../observe/context.ts';
import { whyUnready } from '../observe/readiness.ts';

export interface Effective {
  /** None is 0. */
  weights: Weights;
  /** Versions with weight that cannot serve it. */
  unable: string[];
  findings: Finding[];
}

/** The ready version that last had traffic, else the oldest. A mirror target has never answered a real caller. */
function borrowerOf(state: ServiceState, versions: Version[]): string | undefined {
  const current = currentWeights(state) ?? [];
  const lastTraffic = (name: string): string =>
    weightOf(current, name) > 0 ? 'now' : (storedVersion(state, name)?.drainedAt ?? '');
  return versions
    .filter(({ name, ready }) => ready > 0 && name !== state.spec.mirror?.version)
    .toSorted((a, b) => compareText(lastTraffic(b.name), lastTraffic(a.name)))[0]?.name;
}

function failOver(
  state: ServiceState,
  weighted: Weights,
  versions: Version[],
): { weights: Weights; consequence: string } {
  const total = totalOf(weighted);
  const able = weighted.filter(({ version }) => isReady(version, versions));
  if (state.spec.failover === false)
    return { weights: weighted, consequence: 'It keeps its share, because failover is off' };
  if (able.length > 0) {
    const others = able.map(({ version }) => version).join(', ');
    return { weights: scaledTo(able, total), consequence: `Its share is lent to ${others} until it is ready` };
  }
  const areAllMissing = !weighted.some(({ version }) => versions.some(({ name }) => name === version));
  const borrower = areAllMissing ? borrowerOf(state, versions) : undefined;
  if (borrower !== undefined) {
    return { weights: everythingTo(borrower, total), consequence: `${borrower} has all the traffic until it is back` };
  }
  return {
    weights: currentWeights(state) ?? weighted,
    consequence:
      'No version with weight is ready, so the routes stay as they are. Mend it, or give a ready version weight',
  };
}

/** `versions` are the state's, as routes can reach them. */
export function planFailover(state: ServiceState, wanted: Weights, versions: Version[]): Effective {
  const weighted = combined(aboveZero(wanted));
  const unable = weighted.map(({ version }) => version).filter((name) => !isReady(name, versions));
  if (unable.length === 0) return { weights: weighted, unable, findings: [] };
  const { weights, consequence } = failOver(state, weighted, versions);
  const findings = unable.map(
    (name): Finding => ({
      severity: 'Degraded',
      reason: versions.some((version) => version.name === name) ? 'VersionUnready' : 'VersionMissing',
      message: `Version ${name} ${whyUnready(state, name, versions)}. ${consequence}.`,
    }),
  );
  return { weights, unable, findings };
}
