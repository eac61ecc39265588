/** What one provider's routes may say now, given which of the wanted versions its proxies can already reach. */
import type { Routing } from '../model/record.ts';
import { isUsersOwn } from './backends.ts';
import type { Survey } from './survey.ts';
import type { Upkeep } from './upkeep.ts';

/** A routing, short of the parts that differ by provider. */
export type Course = Pick<Routing, 'weights' | 'rules' | 'mirror' | 'sticky' | 'split' | 'source'>;

export interface Target {
  course: Course;
  /** Routes have carried the split, even if their records are lost now. */
  isAdopted: boolean;
  /** The course as it would be if these versions were unready. */
  without(versions: string[]): Course;
  /** When the endpoints of a version that has lately turned ready will have spread. */
  spreadAt(version: string): number;
  /** Requests to the version fail, or are about to. */
  isFailing(version: string): boolean;
}

export interface Choice {
  /** Undefined: the routes stay as they are. */
  course?: Course;
  /** The routes can come nearer to the target then. */
  waitUntil?: number;
  /** A version is left out because its backend cannot be made. */
  isPartial?: boolean;
  /** The routes lose requests as they are, so nothing is waited for. */
  isUrgent: boolean;
}

export function versionsNamedBy({
  weights,
  rules = [],
  mirror,
}: Pick<Course, 'weights' | 'rules' | 'mirror'>): string[] {
  return [...weights, ...rules, ...(mirror ? [mirror] : [])].map(({ version }) => version);
}

export interface Backends {
  survey: Survey;
  kept: Upkeep | undefined;
  /** What the provider's routes say now. */
  stored: Routing[];
  exists: (name: string) => boolean;
}

function isLosingRequests(target: Target, { stored, exists }: Backends): boolean {
  return stored.some(({ weights, backends }) =>
    weights.some(
      ({ version }) =>
        target.isFailing(version) || !backends.some((one) => one.version === version && exists(one.name)),
    ),
  );
}

/** When a route may name the version. Infinity if its backend cannot be made. */
function usableAt(version: string, target: Target, { survey, kept, stored }: Backends): number {
  const ours = survey.addressing.backends.filter((one) => one.version === version && !isUsersOwn(survey, one.name));
  const isNamed = stored.some((routing) => versionsNamedBy(routing).includes(version));
  return Math.max(
    isNamed ? 0 : target.spreadAt(version),
    ...ours.map(({ name }) => kept?.usableAt.get(name) ?? Infinity),
  );
}

export function chooseCourse(target: Target, backends: Backends, now: number): Choice {
  const isUrgent = isLosingRequests(target, backends);
  const timeOf = (version: string): number => usableAt(version, target, backends);
  const blockedIn = (course: Course): string[] => versionsNamedBy(course).filter((one) => timeOf(one) === Infinity);

  const blocked = blockedIn(target.course);
  const isPartial = blocked.length > 0;
  const course = isPartial ? target.without(blocked) : target.course;
  // Before adoption the plain Service answers, and part of a split would be no better than that.
  const isAdopted = target.isAdopted || backends.stored.length > 0;
  if (isPartial && (!isAdopted || blockedIn(course).length > 0)) return { isUrgent };

  const early = versionsNamedBy(course).filter((version) => timeOf(version) > now);
  if (early.length === 0) return { course, isPartial, isUrgent };
  const waitUntil = Math.max(...early.map(timeOf));
  if (!isUrgent) return { waitUntil, isUrgent };

  // The wanted versions that are reachable already take over. Only if there are none is an early one the lesser harm.
  const meanwhile = target.without([...blocked, ...early]);
  const isSound = meanwhile.weights.every(
    ({ version }) => !early.includes(version) && course.weights.some((one) => one.version === version),
  );
  return isSound ? { course: meanwhile, waitUntil, isPartial, isUrgent } : { course, isPartial, isUrgent };
}
