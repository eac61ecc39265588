/** Plans and applies until nothing is left to do now. The controller and the plugin's --direct both run this. */
import { type Change, earliest, objectOf } from '../plan/snapshot.ts';
import { type Applier, alwaysStale, apply, refresh, type WriteFailure } from './apply.ts';
import { computePlan } from './compute.ts';
import { identityOf, isKind } from '../kube/objects.ts';
import { SPLITS } from '../model/split.ts';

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

export async function reconcile(reconciler: Reconciler): Promise<Reconciled> {
  const { source } = reconciler;
  const failures: WriteFailure[] = [];
  let isSplitFresh = false;
  const conflicts: string[] = [];
  // Each failure takes a pass of its own, and there are no more of them than objects.
  for (let pass = 0; pass < MOST_PASSES + failures.length; pass++) {
    await reconciler.beforePass?.();
    const snapshot = source.snapshot();
    const applier = { ...reconciler, resources: snapshot.resources, generation: snapshot.split?.metadata.generation };
    const planned = await computePlan({ ...snapshot, failures, isSplitFresh }, reconciler.now(), reconciler.onComputed);
    const changes = planned.changes.filter((change) => reconciler.isMine?.(change) ?? true);
    isSplitFresh = planned.isBehind === true;
    if (planned.isBehind && snapshot.split) {
      await refresh(applier, snapshot.split);
    } else if (changes.length > 0) {
      const applied = await apply(applier, changes);
      // The Split is what people write, so a conflict on it is news to plan from, however often it comes.
      const stale = applied.stale.filter((change) => !isKind(objectOf(change), SPLITS));
      conflicts.push(...stale.map((change) => identityOf(objectOf(change))));
      const hopeless = stale.filter(
        (change) => conflicts.filter((one) => one === identityOf(objectOf(change))).length >= MOST_CONFLICTS,
      );
      failures.push(...applied.failures, ...hopeless.map((change) => alwaysStale(change, reconciler.now())));
    } else {
      const wakeAt = earliest([planned.wakeAt, ...failures.map(({ retryAt }) => retryAt)]);
      return { failures, isWaiting: planned.isWaiting === true, wakeAt };
    }
  }
  return { failures, isWaiting: true, wakeAt: reconciler.now() + 100 };
}
