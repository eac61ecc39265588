/** `plan` is pure, so it names the scripts that it needs run. This runs them, and plans again. */
import { plan } from '../plan/plan.ts';
import { earliest, type Plan, type Snapshot } from '../plan/snapshot.ts';
import { keyOf, type ScriptOutcome } from '../script/job.ts';
import type { Outcomes } from '../script/outcomes.ts';

/** One for the process, loaded by the first Split that has a script to run. */
let shared: Promise<Outcomes> | undefined;

/**
 * A plan that needs nothing more. With `onComputed` it does not wait for a script: it gives an empty plan, and calls
 * back when planning again will get further. That keeps a slow script from occupying the controller's workers.
 */
export async function computePlan(snapshot: Snapshot, now: number, onComputed?: () => void): Promise<Plan> {
  const outcomes = new Map<string, ScriptOutcome>();
  let retryAt: number | undefined;
  for (;;) {
    const planned = plan({ ...snapshot, outcomes }, now);
    if (!planned.needs) return { ...planned, wakeAt: earliest([planned.wakeAt, retryAt]) };
    shared ??= import('../script/outcomes.ts').then(({ Outcomes }) => new Outcomes());
    const run = (await shared).of(planned.needs);
    if (onComputed && !run.outcome) {
      void run.done.then(onComputed);
      return { changes: [], isWaiting: true };
    }
    outcomes.set(keyOf(planned.needs), await run.done);
    retryAt = earliest([retryAt, run.retryAt]);
  }
}
