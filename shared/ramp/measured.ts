/** Measured shares, and when they have moved enough to be worth a write. */
import { sum } from '../model/weights.ts';
import type { Counts } from './sources.ts';
import type { Measured, MeasuredVersion, TrafficSource } from './types.ts';

/** In percentage points. Smaller moves are never written, however many requests prove them. */
const LEAST_MOVE = { share: 1, errorRate: 0.1 };
const STANDARD_ERRORS = 3;

export interface VersionCounts extends Counts {
  name: string;
}

const percent = (part: number, whole: number): number => Math.round((part / whole) * 10_000) / 100;

export function requestsIn(counts: readonly Counts[]): number {
  return sum(counts.map(({ requests }) => requests));
}

/** Null without requests. */
export function measuredFrom(source: TrafficSource, counts: VersionCounts[], now: number): Measured | null {
  const total = requestsIn(counts);
  if (!(total > 0)) return null;
  const versions = counts.map(({ name, requests, errors }) => ({
    name,
    share: percent(requests, total),
    errorRate: requests > 0 ? percent(errors, requests) : undefined,
  }));
  return { time: new Date(now).toISOString(), source, versions };
}

/** Proxies pick versions at random, so a figure from `requests` draws wanders even while nothing changes. */
function exceedsChance(before: number, after: number, requests: number, least: number): boolean {
  const middle = (before + after) / 2;
  const standardError = Math.sqrt((middle * (100 - middle)) / Math.max(1, requests));
  return Math.abs(after - before) >= Math.max(least, STANDARD_ERRORS * standardError);
}

export function hasMoved(stored: Measured | undefined, next: Measured | null, counts: VersionCounts[]): boolean {
  if (!stored || !next) return Boolean(stored) !== Boolean(next);
  const find = ({ versions }: Measured, name: string): Partial<MeasuredVersion> =>
    versions.find((version) => version.name === name) ?? {};
  return counts.some(({ name, requests }) => {
    const [before, after] = [find(stored, name), find(next, name)];
    const hasStartedOrStopped = Boolean(after.share) !== Boolean(before.share);
    return (
      hasStartedOrStopped ||
      exceedsChance(before.share ?? 0, after.share ?? 0, requestsIn(counts), LEAST_MOVE.share) ||
      exceedsChance(before.errorRate ?? 0, after.errorRate ?? 0, requests, LEAST_MOVE.errorRate)
    );
  });
}
