/** `plan` is pure, so it names the scripts that it needs run. This runs them, and plans again. */

import { earliest } from '../model/time.ts';
import { type Plan, type PlanInput, plan } from '../plan/index.ts';
import { keyOf, type ScriptOutcome } from '../script/job.ts';
import type { Outcomes } from '../script/outcomes.ts';

/** One for the process, loaded by the first Split that has a script to run. */
let shared: Promise<Outcomes> | undefined;

/**
 * A plan that needs nothing more. With `onComputed` it does not wait for a script: it gives an empty plan, and calls
 * back when planning again will get further. That keeps a slow script from occupying the controller's workers.
 */
export async function computePlan(input: PlanInput, now: number, onComputed?: () => void): Promise<Plan> {
  const scripts = new Map<string, ScriptOutcome>();
  let retryAt: number | undefined;
  for (;;) {
    const planned = plan({ ...input, feedback: { ...input.feedback, scripts } }, now);
    // One at a time, so that a Split with many targets takes no more than its share of the script workers.
    const [job] = planned.scripts ?? [];
    if (!job) return { ...planned, wakeAt: earliest([planned.wakeAt, retryAt]) };
    shared ??= import('../script/outcomes.ts').then(({ Outcomes }) => new Outcomes());
    const run = (await shared).of(job);
    if (onComputed && !run.outcome) {
      void run.done.then(onComputed);
      return { changes: [], isWaiting: true };
    }
    scripts.set(keyOf(job), await run.done);
    retryAt = earliest([retryAt, run.retryAt]);
  }
}
