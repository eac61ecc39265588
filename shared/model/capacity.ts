/** How many pods a version needs for a share, going by those that carry the traffic now. */
import type { VersionStatus } from './split.ts';
import { aboveZero, percentOf, sum, totalOf, type Weights, weightOf } from './weights.ts';

export type Capacity = Pick<VersionStatus, 'name' | 'ready' | 'replicas'>;

/** A version is overloaded when each of its pods would take more than this many times the load of the others'. */
const OVERLOAD_FACTOR = 2;
/** So little of a pod is not worth a whole one. */
const SLACK = 0.25;

export interface Need {
  version: string;
  percent: number;
  pods: number;
  needed: number;
  /** The load on each of `pods`, as a multiple of the others'. */
  load: number;
}

/**
 * Undefined unless the version gains, from others that have pods. Those may still be sized for all of the traffic, or
 * may have been scaled down with their share, so the load that the version's own pods carry already decides between the two.
 */
export function needOf(version: string, percent: number, before: Weights, versions: Capacity[]): Need | undefined {
  const podsOf = (name: string): number => {
    const { replicas = 0, ready = 0 } = versions.find((one) => one.name === name) ?? {};
    return Math.max(replicas, ready);
  };
  const others = aboveZero(before).filter((one) => one.version !== version && podsOf(one.version) > 0);
  const [total, own, pods] = [totalOf(before), weightOf(before, version), podsOf(version)];
  if (others.length === 0 || percent <= percentOf(own, total)) return undefined;

  const theirPods = sum(others.map((one) => podsOf(one.version)));
  const byOwnLoad = own > 0 ? (pods * total) / own : Infinity;
  const forEverything = Math.min((theirPods * total) / totalOf(others), Math.max(theirPods, byOwnLoad));
  const exact = (forEverything * percent) / 100;
  return { version, percent, pods, needed: Math.max(1, Math.ceil(exact - SLACK)), load: exact / pods };
}

export function needsOf(before: Weights, after: Weights, versions: Capacity[]): Need[] {
  return after.flatMap(
    ({ version, weight }) => needOf(version, percentOf(weight, totalOf(after)), before, versions) ?? [],
  );
}

export function overloadWarnings(needs: Need[]): string[] {
  return needs
    .filter(({ pods, load }) => pods > 0 && load > OVERLOAD_FACTOR)
    .map(
      ({ version, percent, pods, needed, load }) =>
        `At ${percent}%, each pod of ${version} (it has ${pods}) takes ${Number(load.toFixed(1))} times the load of the other versions' pods. Scale it to ${needed} pods to match them.`,
    );
}
