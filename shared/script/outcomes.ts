/** Remembers what scripts have returned, so that planning the same thing again runs nothing. */

import { LRUCache } from 'lru-cache';
import { keyOf, type ScriptJob, type ScriptOutcome } from './job.ts';
import { ScriptPool } from './pool.ts';

const KEEP_MS = 600_000;
const RETRY_MS = 30_000;
const MOST_KEPT = 4096;

export interface Run {
  done: Promise<ScriptOutcome>;
  /** Set once `done` has resolved. */
  outcome?: ScriptOutcome;
  /** When a transient failure is forgotten, so that the job is tried again. */
  retryAt?: number;
}

export class Outcomes {
  readonly #pool = new ScriptPool();
  readonly #runs = new LRUCache<string, Run>({ max: MOST_KEPT, ttl: KEEP_MS, ttlAutopurge: true });

  /** Starts the job, unless it is running or has run lately. */
  of(job: ScriptJob): Run {
    const key = keyOf(job);
    const known = this.#runs.get(key);
    if (known && Date.now() < (known.retryAt ?? Infinity)) return known;
    const run: Run = {
      done: this.#pool.run(job).then(({ printed: _printed, ...outcome }) => {
        run.outcome = outcome;
        run.retryAt = outcome.failure?.transient && Date.now() + RETRY_MS;
        return outcome;
      }),
    };
    this.#runs.set(key, run);
    return run;
  }
}
