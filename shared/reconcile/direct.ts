/** The plugin standing in for the controller. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../kube/api.ts';
import type { Split } from '../model/split.ts';
import { Contests } from './contests.ts';
import type { LiveSource } from './live.ts';
import { reconcile } from './reconcile.ts';
import type { Source } from './source.ts';

export interface DirectOptions {
  signal?: AbortSignal;
  /** Also wait out the drain time, and remove what has drained. */
  untilDrained?: boolean;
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
  const contests = new Contests();
  // A route of a kind that the caller may not read could still name a backend, so removals are left to the controller.
  const mayRemove = !source.unreadable?.length;
  const sleepUntil = (time: number): Promise<void> => sleep(Math.max(0, time - Date.now()), undefined, { signal });
  for (;;) {
    const { failures, isWaiting, wakeAt } = await reconcile({
      api,
      source,
      contests,
      call: { signal },
      viaAdmission: false,
      now: Date.now,
      isMine: (change) => mayRemove || !change.guard,
    });
    if (isWaiting && wakeAt !== undefined) {
      await sleepUntil(wakeAt);
      continue;
    }
    const { split } = source.snapshot();
    const untold = failures.find(
      ({ message }) => !split?.status?.findings?.some((one) => one.message.includes(message.slice(0, 200))),
    );
    if (untold) throw new Error(untold.message, { cause: untold.error });
    if (failures.length > 0 || wakeAt === undefined || !untilDrained) return split;
    await sleepUntil(wakeAt);
  }
}
