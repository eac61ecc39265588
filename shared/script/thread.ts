/** One worker thread, and the deadline on it. Ending the thread is the only way to stop every script. */
import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../errors.ts';
import { formatDuration } from '../model/duration.ts';
import { PROGRESS, SCRIPT_LIMITS, type ScriptJob, type ScriptOutcome } from './job.ts';

/** Beside the bundle; or, when this runs from source, where the build puts it. */
const WORKER_FILE = join(import.meta.dirname, import.meta.url.endsWith('.ts') ? '../../dist' : '.', 'lua-worker.cjs');

const CHECK_INTERVAL_MS = 50;
const STARVED_LIMIT_MS = 5 * SCRIPT_LIMITS.timeMs;

/** A second in which the whole process hardly got a CPU is not held against a script, up to a point. */
function startClock(): () => boolean {
  const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
  return () => {
    const elapsed = performance.now() - began;
    const { user, system } = process.cpuUsage(cpuBefore);
    const wasStarved = (user + system) / 1000 < SCRIPT_LIMITS.timeMs / 2;
    return elapsed >= (wasStarved ? STARVED_LIMIT_MS : SCRIPT_LIMITS.timeMs);
  };
}

export class LuaThread {
  readonly #progress = new Int32Array(new SharedArrayBuffer(PROGRESS.cells * Int32Array.BYTES_PER_ELEMENT));
  readonly #worker = new Worker(WORKER_FILE, { workerData: this.#progress, env: {}, execArgv: [] });
  readonly #ready = once(this.#worker, 'message');
  #isUsable = true;

  constructor() {
    this.#worker.on('error', () => this.stop());
  }

  get isUsable(): boolean {
    return this.#isUsable;
  }

  /** One job at a time. Never rejects. The thread's own start does not count against the script. */
  async run(job: ScriptJob): Promise<ScriptOutcome> {
    const deadline = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    this.#worker.ref();
    try {
      await this.#ready;
      Atomics.store(this.#progress, PROGRESS.line, 0);
      Atomics.store(this.#progress, PROGRESS.busy, 1);
      this.#worker.postMessage(job);
      const isOverdue = startClock();
      timer = setInterval(() => {
        // If this thread was the slow one, the outcome is already waiting.
        if (isOverdue() && Atomics.load(this.#progress, PROGRESS.busy) === 1) deadline.abort();
      }, CHECK_INTERVAL_MS);
      const [outcome] = await once(this.#worker, 'message', { signal: deadline.signal });
      return outcome as ScriptOutcome;
    } catch (error) {
      this.stop();
      const message = deadline.signal.aborted
        ? `it ran for more than ${formatDuration(SCRIPT_LIMITS.timeMs)} and was stopped`
        : `the Lua engine failed: ${messageOf(error)}`;
      return { failure: { message, line: Atomics.load(this.#progress, PROGRESS.line) || undefined, transient: true } };
    } finally {
      clearInterval(timer);
      this.#worker.unref();
    }
  }

  stop(): void {
    this.#isUsable = false;
    void this.#worker.terminate();
  }
}
