/** Leaves things out, in turn, until a route is within its limits. The weights must go on whatever else does not. */
import { type KubeObject, withMetadata } from '../../kube/objects.ts';
import { type RouteRecord, type Routing, serviceIdOf } from '../../model/record.ts';
import { type Feature, RewriteError, type Rewritten } from '../provider.ts';
import { withBoundedEffort } from './effort.ts';
import {
  ANNOTATION_BYTES,
  annotationBytes,
  bytesOf,
  kibibytes,
  NoRoom,
  remedyFor,
  reserveFor,
  ROUTE_BYTES,
  ruleless,
  shortened,
  TooLarge,
} from './size-limits.ts';

const FEATURES: Feature[] = ['sticky', 'rules', 'mirror'];

interface Fallback {
  without: Feature[];
  /** The rules are not kept in the record either. */
  isRuleless?: true;
}

/** A record that has lost its rules is rewritten again as one that never had any, and must give the same result. */
const FALLBACKS: Fallback[] = [
  { without: [] },
  { without: ['sticky'] },
  { without: ['sticky', 'rules'] },
  { without: ['rules'], isRuleless: true },
  { without: ['sticky', 'rules'], isRuleless: true },
  { without: FEATURES, isRuleless: true },
];

/** Stickiness in a companion adds no rules, so it goes only with the companion itself. */
const FALLBACKS_WITH_COMPANIONS: Fallback[] = [
  { without: [] },
  { without: ['rules'] },
  { without: ['rules'], isRuleless: true },
  { without: FEATURES, isRuleless: true },
];

type Attempt = (without: Feature[]) => Rewritten;

function featuresOf({ services }: RouteRecord): Feature[] {
  return FEATURES.filter((feature) => services.some((routing) => routing[feature]));
}

/** Runs each distinct attempt once: leaving out what no Service uses makes no difference. */
function remembered(attempt: Attempt, used: Feature[]): Attempt {
  const outcomes = new Map<string, Rewritten | NoRoom>();
  return (without) => {
    const key = used.filter((feature) => without.includes(feature)).join();
    try {
      const run = (): Rewritten => attempt(without);
      if (!outcomes.has(key)) outcomes.set(key, withBoundedEffort(run));
    } catch (error) {
      if (!(error instanceof NoRoom)) throw error;
      outcomes.set(key, error);
    }
    const outcome = outcomes.get(key) as Rewritten | NoRoom;
    if (outcome instanceof NoRoom) throw outcome;
    return outcome;
  };
}

function overflow(bytes: number): string {
  return `its annotations would take ${kibibytes(bytes)} with our record, and Kubernetes allows ${kibibytes(ANNOTATION_BYTES)}`;
}

/** The size of the route itself is the API server's to judge if only weights are in it: etcd may have been given more. */
function requireRoom({ route, record }: Pick<Rewritten, 'route' | 'record'>, hasFeatures: boolean): void {
  if (record.services.length === 0) return;
  const bytes = annotationBytes(route, record);
  if (bytes > ANNOTATION_BYTES) throw new NoRoom(overflow(bytes));
  if (hasFeatures && bytes + bytesOf(withMetadata(route, { annotations: undefined })) > ROUTE_BYTES)
    throw new TooLarge();
}

function withRefusals(rewritten: Rewritten, routings: Routing[], without: Feature[], cause: string): Rewritten {
  const refusals = routings.flatMap((routing) =>
    without
      .filter((feature) => routing[feature] && !routing.leave)
      .map((feature) => ({
        service: serviceIdOf(routing),
        message: `spec.${feature} is left out: ${cause}. Remove a rule or stickiness, or divide the route`,
        finding: { severity: 'Degraded', reason: 'Unsupported' } as const,
      })),
  );
  return { ...rewritten, omissions: [...rewritten.omissions, ...refusals] };
}

/** The weights alone, and the shortest record. */
function barest(route: KubeObject, attempt: Attempt): Rewritten {
  const rewritten = attempt(FEATURES);
  return { ...rewritten, record: shortened(ruleless(rewritten.record, route)) };
}

function firstThatFits(route: KubeObject, record: RouteRecord, fallbacks: Fallback[], attempt: Attempt): Rewritten {
  const used = featuresOf(record);
  const staying = { ...record, services: record.services.filter(({ leave }) => !leave), edits: {} };
  let cause = '';
  for (const { without, isRuleless } of fallbacks) {
    try {
      // Where the rules alone overfill the record, there is no need to apply them first.
      if (!isRuleless) requireRoom({ route, record: staying }, false);
      const whole = attempt(without);
      const rewritten = isRuleless ? { ...whole, record: ruleless(whole.record, route) } : whole;
      requireRoom(rewritten, !used.every((feature) => without.includes(feature)));
      return withRefusals(rewritten, record.services, without, cause);
    } catch (error) {
      if (!(error instanceof NoRoom)) throw error;
      cause = error.message;
    }
  }
  return withRefusals(barest(route, attempt), record.services, FEATURES, cause);
}

/**
 * A rule of the user's is taken on only while any later weights would still fit, with all else left out. Once it has
 * been, that reserve may be used, so that nothing stops a rollback.
 */
function withReserve(route: KubeObject, before: RouteRecord, rewritten: Rewritten, attempt: Attempt): Rewritten {
  const { services, edits } = rewritten.record;
  const reserve = reserveFor(edits);
  const bytes = annotationBytes(route, rewritten.record);
  if (services.length === 0 || bytes + reserve <= ANNOTATION_BYTES) return rewritten;
  if (bytes > ANNOTATION_BYTES) throw new RewriteError(`${overflow(bytes)}. ${remedyFor(route)}`);
  const least = annotationBytes(route, barest(route, attempt).record);
  if (least + reserve <= ANNOTATION_BYTES) return rewritten;
  const message = `${overflow(least)}, of which ${kibibytes(reserve)} must stay free for changes of weights. ${remedyFor(route)}`;
  if ((edits.slots?.length ?? 0) > (before.edits.slots?.length ?? 0)) throw new RewriteError(message);
  const finding = { severity: 'Warning', reason: 'RouteLimit' } as const;
  const warnings = services.map((routing) => ({ service: serviceIdOf(routing), message, finding }));
  return { ...rewritten, omissions: [...rewritten.omissions, ...warnings] };
}

/** `rewrite` applies the record to the route, less some features. It may throw `NoRoom`. */
export function asMuchAsFits(
  { route, record, hasCompanions }: { route: KubeObject; record: RouteRecord; hasCompanions: boolean },
  rewrite: Attempt,
): Rewritten {
  const attempt = remembered(rewrite, featuresOf(record));
  const rewritten = firstThatFits(route, record, hasCompanions ? FALLBACKS_WITH_COMPANIONS : FALLBACKS, attempt);
  return withReserve(route, record, rewritten, attempt);
}
