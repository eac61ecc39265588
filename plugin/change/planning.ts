/** The plugin's way into the shared core, which is loaded only by the commands that get this far. */
import type { Split } from '../../shared/model/split.ts';
import type { Subject } from '../split/read.ts';
import type { ObjectChange } from '../view/diff.ts';

export interface Planner {
  /** What would come of the cluster as it was read, with `edited` in place of the stored Split. */
  preview(now: number, edited?: Split): Promise<{ split?: Split; changes: ObjectChange[] }>;
  /** Writes the routes, and the Split if there is none. `stored` is a Split written since the cluster was read. */
  reconcile(stored?: Split): Promise<Split | undefined>;
}

export async function openPlanner(_subject: Subject): Promise<Planner> {
  throw new Error('this build cannot plan routes');
}
