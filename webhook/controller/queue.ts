import { backoffMs } from '../../shared/kube/backoff.ts';
import { BulkPacer } from './bulk-pacer.ts';

/** Urgent: a person's change or a failover. Bulk: a resync, or anything else that nobody is waiting for. */
export type Priority = 'urgent' | 'bulk';

export interface Run {
  signal: AbortSignal;
  /**
   * To be awaited before each look at the state. In bulk work it gives way to what cannot wait. Whatever the key was
   * added for until then is served by this run, if it succeeds.
   */
  turn(): Promise<void>;
}

export interface QueueOptions {
  /** Brings one key up to date. If it rejects, the key is tried again after a back-off. */
  handler: (key: string, run: Run) => Promise<void>;
  /** `failures` counts this key's failures in a row. */
  onError: (key: string, error: unknown, failures: number) => void;
  /** 8 by default. */
  workers?: number;
  /** How many of the workers never take bulk work. A quarter by default. */
  urgentWorkers?: number;
  /** Back-off after failures: 100 ms, doubling up to 30 s, by default. */
  firstRetryMs?: number;
  longestRetryMs?: number;
  /** A key may run `burst` times at will, then once in `intervalMs`. By default 50 times, then twice a second. */
  rate?: { burst: number; intervalMs: number };
}

interface Item {
  readonly key: string;
  /** Set while the key has to run (again). */
  wanted?: Priority;
  /** Its place in a line, while it has one. */
  ticket?: Ticket;
  running: boolean;
  failures: number;
  /** Until when bulk work on it is held back after a failure. */
  retryAt: number;
  /** The line that it returns to after that, so that a failover that failed once does not wait behind a resync. */
  retryAs?: Priority;
  /** When its allowance of runs will be whole again. */
  restedAt: number;
  /** Ends a back-off or a throttle, or drops the item once it is idle and rested. */
  timer?: NodeJS.Timeout;
  alarm?: { at: number; timer: NodeJS.Timeout };
}

interface Ticket {
  item: Item;
  priority: Priority;
  next?: Ticket;
}

/** First in, first out. A ticket that its item no longer holds is skipped, which makes promotion O(1). */
class Line {
  #first?: Ticket;
  #last?: Ticket;

  push(ticket: Ticket): void {
    if (this.#first && this.#last) this.#last.next = ticket;
    else this.#first = ticket;
    this.#last = ticket;
  }

  shift(): Ticket | undefined {
    while (this.#first) {
      const ticket = this.#first;
      this.#first = ticket.next;
      if (ticket.item.ticket === ticket) return ticket;
    }
    return undefined;
  }
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** After this many urgent keys in a row, one bulk key goes first, so that a busy cluster cannot starve a resync. */
const URGENT_STREAK = 16;
/** A key that has failed more often than this is no longer worth an urgent worker. */
const URGENT_RETRIES = 3;

/**
 * Keys that need work. A key waits at most once however often it is added, and is never in two workers at once: added
 * while it runs, it runs again afterwards. Keys may be added before `run`; a queue that has stopped stays stopped.
 */
export class WorkQueue {
  readonly #options: QueueOptions;
  readonly #workers: number;
  readonly #bulkWorkers: number;
  readonly #rate: { burst: number; intervalMs: number };
  readonly #items = new Map<string, Item>();
  readonly #lines = { urgent: new Line(), bulk: new Line() };
  readonly #running = { urgent: 0, bulk: 0 };
  readonly #pacer = new BulkPacer();
  #depth = 0;
  #streak = 0;
  #signal?: AbortSignal;
  #dispatchQueued = false;
  #onDrained?: () => void;

  constructor(options: QueueOptions) {
    this.#options = options;
    this.#workers = options.workers ?? 8;
    this.#bulkWorkers = Math.max(1, this.#workers - (options.urgentWorkers ?? Math.ceil(this.#workers / 4)));
    this.#rate = options.rate ?? { burst: 50, intervalMs: 500 };
  }

  /** Keys that have to run, those held back included. A key that only has an `addAfter` pending does not count. */
  get depth(): number {
    return this.#depth;
  }

  /** Keys that are in a worker now. */
  get active(): number {
    return this.#running.urgent + this.#running.bulk;
  }

  /** An urgent add also cuts a back-off short, since the change may be the cure. Nothing lifts the rate limit. */
  add(key: string, priority: Priority = 'bulk'): void {
    if (this.#signal?.aborted) return;
    const item = this.#itemFor(key);
    if (item.wanted === 'urgent' || item.wanted === priority) return;
    this.#want(item, priority);
    if (!item.running) this.#place(item);
  }

  /** Adds the key later. Of several pending times, only the earliest is kept. */
  addAfter(key: string, delayMs: number, priority: Priority = 'bulk'): void {
    if (this.#signal?.aborted) return;
    const item = this.#itemFor(key);
    const at = performance.now() + delayMs;
    if (item.alarm && item.alarm.at <= at) return;
    clearTimeout(item.alarm?.timer);
    const ring = (): void => {
      item.alarm = undefined;
      this.add(key, priority);
    };
    item.alarm = { at, timer: setTimeout(ring, Math.min(Math.max(0, Math.ceil(delayMs)), LONGEST_TIMER_MS)) };
  }

  /** Works until `signal` aborts, then drops what waits and resolves once the handlers in flight have ended. */
  async run(signal: AbortSignal): Promise<void> {
    this.#signal = signal;
    this.#dispatch();
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }));
    for (const item of this.#items.values()) {
      clearTimeout(item.timer);
      clearTimeout(item.alarm?.timer);
    }
    this.#items.clear();
    this.#depth = 0;
    if (this.active === 0) return;
    await new Promise<void>((resolve) => {
      this.#onDrained = resolve;
    });
  }

  #itemFor(key: string): Item {
    let item = this.#items.get(key);
    if (!item) {
      item = { key, running: false, failures: 0, retryAt: 0, restedAt: 0 };
      this.#items.set(key, item);
    }
    return item;
  }

  #want(item: Item, priority: Priority): void {
    if (!item.wanted) this.#depth++;
    item.wanted = priority;
  }

  /** Puts an item that is not running where it belongs: in a line, on hold, or on its way out. */
  #place(item: Item): void {
    clearTimeout(item.timer);
    item.ticket = undefined;
    const now = performance.now();
    const priority = item.wanted;
    if (!priority) {
      const drop = (): void => {
        if (!item.alarm) this.#items.delete(item.key);
      };
      item.timer = setTimeout(drop, Math.max(0, item.restedAt - now));
      return;
    }
    const throttleMs = item.restedAt - (this.#rate.burst - 1) * this.#rate.intervalMs - now;
    const holdMs = Math.max(throttleMs, priority === 'bulk' ? item.retryAt - now : 0);
    const line = item.retryAs === 'urgent' ? 'urgent' : priority;
    if (holdMs <= 0) return this.#enqueue(item, line);
    item.timer = setTimeout(() => this.#enqueue(item, line), Math.ceil(holdMs));
  }

  #enqueue(item: Item, priority: Priority): void {
    item.ticket = { item, priority };
    this.#lines[priority].push(item.ticket);
    this.#dispatchSoon();
  }

  /**
   * Not at once: a batch of events that lead to one key then costs one run, and admission requests get their turn
   * even if no handler ever waits for I/O.
   */
  #dispatchSoon(): void {
    if (this.#dispatchQueued) return;
    this.#dispatchQueued = true;
    setImmediate(() => {
      this.#dispatchQueued = false;
      this.#dispatch();
    });
  }

  #dispatch(): void {
    const signal = this.#signal;
    while (signal && !signal.aborted && this.active < this.#workers) {
      const ticket = this.#next();
      if (!ticket) return;
      void this.#work(ticket, signal);
    }
  }

  #next(): Ticket | undefined {
    const overdue = this.#streak >= URGENT_STREAK && this.#running.bulk === 0 ? this.#lines.bulk.shift() : undefined;
    const ticket =
      overdue ??
      this.#lines.urgent.shift() ??
      (this.#running.bulk < this.#bulkWorkers ? this.#lines.bulk.shift() : undefined);
    this.#streak = ticket?.priority === 'urgent' ? this.#streak + 1 : 0;
    return ticket;
  }

  async #work({ item, priority }: Ticket, signal: AbortSignal): Promise<void> {
    const { handler, onError, firstRetryMs = 100, longestRetryMs = 30_000 } = this.#options;
    item.ticket = undefined;
    item.wanted = undefined;
    item.retryAs = undefined;
    item.running = true;
    item.restedAt = Math.max(item.restedAt, performance.now()) + this.#rate.intervalMs;
    this.#depth--;
    this.#running[priority]++;
    let served: Priority | undefined;
    const isUrgent = (): boolean => [priority, served, item.wanted].includes('urgent');
    const turn = async (): Promise<void> => {
      if (!isUrgent()) await this.#pacer.pass(() => this.#running.urgent > 0 && !isUrgent());
      if (!item.wanted || signal.aborted) return;
      if (served !== 'urgent') served = item.wanted;
      item.wanted = undefined;
      this.#depth--;
    };
    try {
      await handler(item.key, { signal, turn });
      item.failures = 0;
      item.retryAt = 0;
    } catch (error) {
      if (signal.aborted) return;
      item.retryAt = performance.now() + backoffMs(++item.failures, firstRetryMs, longestRetryMs);
      if (item.failures <= URGENT_RETRIES) item.retryAs = priority;
      this.#want(item, served === 'urgent' ? served : (item.wanted ?? 'bulk'));
      onError(item.key, error, item.failures);
    } finally {
      item.running = false;
      this.#running[priority]--;
      if (!signal.aborted) {
        this.#place(item);
        this.#dispatchSoon();
      } else if (this.active === 0) this.#onDrained?.();
    }
  }
}
