/** The plugin standing in for the controller. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../kube/api.ts';
import { identityOf } from '../kube/objects.ts';
import { hasFinding } from '../model/findings.ts';
import type { Split } from '../model/split.ts';
import type { WriteFailure } from './apply.ts';
import type { LiveSource } from './live.ts';
import { reconcile } from './reconcile.ts';
import type { Source } from './source.ts';
import { WriteBackoff } from './write-backoff.ts';

export interface DirectOptions {
  signal?: AbortSignal;
  /** Also wait out the drain time, and remove what has drained. */
  untilDrained?: boolean;
}

/** A failure that the status does not report, because there is none or it could not be written. */
function untoldAmong(failures: WriteFailure[], split: Split | undefined): WriteFailure | undefined {
  if (!split) return failures[0];
  const isTold = hasFinding(split, 'WriteFailed');
  return failures.find(({ object }) => object === identityOf(split)) ?? (isTold ? undefined : failures[0]);
}

/**
 * Resolves with the Split, if there is one, once the routes are written. A provider's failure is in its status; any
 * other failure is thrown.
 */
export async function reconcileDirectly(
  api: KubeApi,
  source: Source & Partial<Pick<LiveSource, 'unreadable'>>,
  { signal, untilDrained }: DirectOptions = {},
): Promise<Split | undefined> {
  const backoff = new WriteBackoff();
  // A route of a kind that the caller may not read could still name a backend, so removals are left to the controller.
  const mayRemove = !source.unreadable?.length;
  const sleepUntil = (time: number): Promise<void> => sleep(Math.max(0, time - Date.now()), undefined, { signal });
  for (;;) {
    const { failures, isWaiting, wakeAt } = await reconcile({
      api,
      source,
      backoff,
      call: { signal },
      isController: false,
      now: Date.now,
      isMine: (change) => mayRemove || !change.guard,
    });
    if (isWaiting && wakeAt !== undefined) {
      await sleepUntil(wakeAt);
      continue;
    }
    const { split } = source.snapshot();
    const untold = untoldAmong(failures, split);
    if (untold) throw new Error(untold.message, { cause: untold.error });
    if (failures.length > 0 || wakeAt === undefined || !untilDrained) return split;
    await sleepUntil(wakeAt);
  }
}
