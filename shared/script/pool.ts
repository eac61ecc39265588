/** Shares a few Lua threads among scripts, so that one that loops leaves threads for the others. */
import { SCRIPT_LIMITS, type ScriptJob, type ScriptOutcome } from './job.ts';
import { LuaThread } from './thread.ts';

const THREADS = 4;
/** For any one script, and for all that have overrun lately taken together. */
const THREADS_PER_LANE = 2;
const SUSPECT_LANE = Symbol('scripts that have overrun');
const SUSPECT_MS = 300_000;
const IDLE_MS = 30_000;

function sizeFault({ source, obj }: ScriptJob): string | undefined {
  const limit = `larger than ${SCRIPT_LIMITS.textBytes / 1024} KiB`;
  if (Buffer.byteLength(source) > SCRIPT_LIMITS.textBytes) return `the script is ${limit}`;
  if (Buffer.byteLength(JSON.stringify(obj)) > SCRIPT_LIMITS.textBytes) return `its input is ${limit}`;
  return undefined;
}

/** Threads start on demand and end when idle. They never keep the process alive, so there is nothing to close. */
export class ScriptPool {
  readonly #idle = new Map<LuaThread, NodeJS.Timeout>();
  readonly #suspects = new Set<string>();
  readonly #running = new Set<{ source: string }>();
  readonly #waiting = new Set<{ source: string; start: () => void }>();

  /** Never rejects: whatever goes wrong is the outcome's `failure`. */
  async run(job: ScriptJob): Promise<ScriptOutcome> {
    const fault = sizeFault(job);
    if (fault) return { failure: { message: fault } };

    const turn = { source: job.source, start: (): void => {} };
    await new Promise<void>((start) => {
      this.#waiting.add(Object.assign(turn, { start }));
      this.#dispatch();
    });
    try {
      const thread = this.#take();
      const outcome = await thread.run(job);
      if (thread.isUsable) this.#keep(thread);
      else this.#suspect(job.source);
      return outcome;
    } finally {
      this.#running.delete(turn);
      this.#dispatch();
    }
  }

  #dispatch(): void {
    const laneOf = ({ source }: { source: string }): unknown => (this.#suspects.has(source) ? SUSPECT_LANE : source);
    for (const turn of this.#waiting) {
      if (this.#running.size >= THREADS) return;
      if ([...this.#running].filter((other) => laneOf(other) === laneOf(turn)).length >= THREADS_PER_LANE) continue;
      this.#waiting.delete(turn);
      this.#running.add(turn);
      turn.start();
    }
  }

  #take(): LuaThread {
    for (const [thread, timer] of this.#idle) {
      clearTimeout(timer);
      this.#idle.delete(thread);
      if (thread.isUsable) return thread;
    }
    return new LuaThread();
  }

  #keep(thread: LuaThread): void {
    const retire = (): void => {
      this.#idle.delete(thread);
      thread.stop();
    };
    this.#idle.set(thread, setTimeout(retire, IDLE_MS).unref());
  }

  #suspect(source: string): void {
    if (this.#suspects.has(source)) return;
    this.#suspects.add(source);
    setTimeout(() => this.#suspects.delete(source), SUSPECT_MS).unref();
  }
}
