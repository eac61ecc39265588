/** The controller's work queue. What a person is waiting for goes ahead of a resync, and has workers of its own. */
import { backoffMs, LONGEST_TIMER_MS } from '../../shared/kube/backoff.ts';

/** Urgent: a person's change or a failover. Bulk: a resync, or anything else that nobody is waiting for. */
export type Priority = 'urgent' | 'bulk';

export interface Run {
  signal: AbortSignal;
  /** To be awaited before each look at the state. In bulk work it gives way to what cannot wait. */
  giveWay(): Promise<void>;
}

export interface QueueOptions {
  /** Brings one key up to date. If it rejects, the key is tried again after a back-off. */
  handler: (key: string, run: Run) => Promise<void>;
  /** `failures` counts this key's failures in a row. */
  onError: (key: string, error: unknown, failures: number) => void;
  /** 8 by default. A quarter of them never take bulk work. */
  workers?: number;
}

const RETRY_MS = { first: 100, longest: 30_000 };
const RECHECK_MS = 5;
/** Bounds how long bulk work gives way, so that a stream of urgent work slows it down and never stops it. */
const LONGEST_WAIT_MS = 100;

/** A key waits at most once however often it is added, and is never in two workers: added while it runs, it runs again. */
export class WorkQueue {
  readonly #options: Required<QueueOptions>;
  readonly #waiting = { urgent: new Set<string>(), bulk: new Set<string>() };
  readonly #running = new Map<string, { priority: Priority; done: Promise<void> }>();
  readonly #failures = new Map<string, number>();
  readonly #timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  #signal?: AbortSignal;
  #willDispatch = false;
  #lastBulkStep = Promise.resolve();

  constructor(options: QueueOptions) {
    this.#options = { workers: 8, ...options };
  }

  /** Keys that wait for a worker. */
  get depth(): number {
    return this.#waiting.urgent.size + this.#waiting.bulk.size;
  }

  add(key: string, priority: Priority = 'bulk'): void {
    if (this.#signal?.aborted || this.#waiting.urgent.has(key)) return;
    if (priority === 'urgent') this.#waiting.bulk.delete(key);
    this.#waiting[priority].add(key);
    this.#dispatchSoon();
  }

  /** Adds the key later. Of several pending times, only the earliest is kept. */
  addAfter(key: string, delayMs: number, priority: Priority = 'bulk'): void {
    const [at, pending] = [performance.now() + delayMs, this.#timers.get(key)];
    if (this.#signal?.aborted || (pending && pending.at <= at)) return;
    clearTimeout(pending?.timer);
    const ring = (): void => {
      this.#timers.delete(key);
      this.add(key, priority);
    };
    this.#timers.set(key, { at, timer: setTimeout(ring, Math.min(Math.ceil(delayMs), LONGEST_TIMER_MS)) });
  }

  /** Works until `signal` aborts, then drops what waits and resolves once the handlers in flight have ended. */
  async run(signal: AbortSignal): Promise<void> {
    this.#signal = signal;
    this.#dispatchSoon();
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }));
    for (const { timer } of this.#timers.values()) clearTimeout(timer);
    for (const waiting of Object.values(this.#waiting)) waiting.clear();
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  #runningAs(priority: Priority): number {
    return [...this.#running.values()].filter((run) => run.priority === priority).length;
  }

  /** Not at once: a batch of events that lead to one key then costs one run, and admission gets its turn. */
  #dispatchSoon(): void {
    if (this.#signal?.aborted || this.#willDispatch) return;
    this.#willDispatch = true;
    setImmediate(() => {
      this.#willDispatch = false;
      this.#start('urgent', this.#options.workers);
      this.#start('bulk', Math.max(1, Math.floor(this.#options.workers * 0.75)));
    });
  }

  #start(priority: Priority, most: number): void {
    const [signal, { workers }] = [this.#signal, this.#options];
    for (const key of this.#waiting[priority]) {
      if (!signal || this.#running.size >= workers || this.#runningAs(priority) >= most) return;
      if (this.#running.has(key)) continue;
      this.#waiting[priority].delete(key);
      const done = Promise.resolve().then(() => this.#work(key, priority, signal));
      this.#running.set(key, { priority, done });
    }
  }

  /** Waits for urgent work, and then takes one turn of the event loop, so that a review never waits behind several steps. */
  async #giveWay(isUrgent: () => boolean): Promise<void> {
    const mustWait = (): boolean => !isUrgent() && this.#runningAs('urgent') > 0;
    for (let waited = 0; waited < LONGEST_WAIT_MS && mustWait(); waited += RECHECK_MS) {
      await new Promise((resolve) => setTimeout(resolve, RECHECK_MS));
    }
    if (isUrgent()) return;
    this.#lastBulkStep = this.#lastBulkStep.then(() => new Promise((resolve) => setImmediate(resolve)));
    await this.#lastBulkStep;
  }

  async #work(key: string, priority: Priority, signal: AbortSignal): Promise<void> {
    const isUrgent = (): boolean => priority === 'urgent' || this.#waiting.urgent.has(key);
    try {
      await this.#options.handler(key, { signal, giveWay: () => this.#giveWay(isUrgent) });
      this.#failures.delete(key);
    } catch (error) {
      if (signal.aborted) return;
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      this.addAfter(key, backoffMs(failures, RETRY_MS.first, RETRY_MS.longest), priority);
      this.#options.onError(key, error, failures);
    } finally {
      this.#running.delete(key);
      this.#dispatchSoon();
    }
  }
}
