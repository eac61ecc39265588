/** Plans and applies until nothing is left to do now. The controller and the plugin's --direct both run this. */

import { identityOf, isKind } from '../kube/objects.ts';
import { SPLITS } from '../model/split.ts';
import { earliest } from '../model/time.ts';
import { compareText } from '../model/weights.ts';
import { type Change, type Feedback, objectOf } from '../plan/index.ts';
import { type Applier, alwaysStale, apply, refresh, type WriteFailure } from './apply.ts';
import { computePlan } from './compute.ts';

/** Adoption takes four passes. The rest are for conflicts. */
const MOST_PASSES = 16;

const MOST_CONFLICTS = 5;

export interface Reconciler extends Omit<Applier, 'resources'> {
  /** Changes that it returns false for are left to someone else. */
  isMine?(change: Change): boolean;
  /** Awaited just before each snapshot is taken. */
  beforePass?(): Promise<void>;
  /** See `computePlan`. */
  onComputed?: () => void;
}

export interface Reconciled {
  failures: WriteFailure[];
  isWaiting: boolean;
  wakeAt?: number;
}

/** Counts each object's conflicts, and gives up on those that have had too many, so that the others are written. */
function hopelessAmong(stale: Change[], conflicts: Map<string, number>, now: number): WriteFailure[] {
  return stale.flatMap((change) => {
    const identity = identityOf(objectOf(change));
    const count = (conflicts.get(identity) ?? 0) + 1;
    conflicts.set(identity, count);
    // The Split is what people write, so a conflict on it is news to plan from, however often it comes.
    return count >= MOST_CONFLICTS && !isKind(objectOf(change), SPLITS) ? [alwaysStale(change, now)] : [];
  });
}

/** The status lists failures in this order, and must not change with the order in which they happened. */
function byObject(a: WriteFailure, b: WriteFailure): number {
  return compareText(a.object, b.object);
}

export async function reconcile(reconciler: Reconciler): Promise<Reconciled> {
  const { source } = reconciler;
  const failures: WriteFailure[] = [];
  const conflicts = new Map<string, number>();
  let isSplitFresh = false;
  // Each failure takes a pass of its own, and there are no more of them than objects.
  for (let pass = 0; pass < MOST_PASSES + failures.length; pass++) {
    await reconciler.beforePass?.();
    const snapshot = source.snapshot();
    const applier = { ...reconciler, resources: snapshot.resources, generation: snapshot.split?.metadata.generation };
    const feedback: Feedback = { ...source.feedback?.(), failures: failures.toSorted(byObject), isSplitFresh };
    const input = { snapshot, orders: source.orders, feedback };
    const planned = await computePlan(input, reconciler.now(), reconciler.onComputed);
    const changes = planned.changes.filter((change) => reconciler.isMine?.(change) ?? true);
    isSplitFresh = planned.isBehind === true;
    if (planned.isBehind && snapshot.split) {
      await refresh(applier, snapshot.split);
    } else if (changes.length > 0) {
      const applied = await apply(applier, changes);
      failures.push(...applied.failures, ...hopelessAmong(applied.stale, conflicts, reconciler.now()));
    } else {
      const wakeAt = earliest([planned.wakeAt, ...failures.map(({ retryAt }) => retryAt)]);
      return { failures, isWaiting: planned.isWaiting === true, wakeAt };
    }
  }
  return { failures, isWaiting: true, wakeAt: reconciler.now() + 100 };
}
