import { randomBytes } from 'node:crypto';
import { type Address, hasStatus, type KubeApi } from '../../shared/kube/api.ts';
import { pause, within } from '../../shared/kube/backoff.ts';
import type { Lease } from '../../shared/kube/objects.ts';
import { LEASES } from '../../shared/kube/resources.ts';

export interface LeaderOptions {
  namespace: string;
  name: string;
  /**
   * Something that no two live processes share, such as the host name and the listening port. A process that starts
   * and finds the Lease held under its own identity knows that the holder is dead, and takes over at once.
   */
  identity: string;
  onError: (error: unknown) => void;
  /** How long the others wait for a silent leader. 15 s by default. */
  leaseMs?: number;
  /** How long a leader goes on without a renewal. Two thirds of the lease by default; the rest is the safety margin. */
  renewDeadlineMs?: number;
  /** The time between renewals, 2 s by default. Candidates look twice as often. */
  retryMs?: number;
}

/** One unbroken spell as the leader. Once over, it never resumes. */
export interface Leadership {
  readonly signal: AbortSignal;
  /** Check before every write: a process that was frozen runs other callbacks before the timer that aborts `signal`. */
  readonly stillLeading: () => boolean;
  /** Throws unless still leading. Made to be a call's `beforeSend`. */
  readonly assertLeading: () => void;
}

/** The monotonic clock cannot be set back, but it stands still while a machine sleeps, so both clocks are read. */
interface Moment {
  monotonic: number;
  wall: number;
}

const RELEASE_TIMEOUT_MS = 3000;

/** Elects one leader among the processes that share a Lease. No process relies on another's clock. */
export class LeaderElection {
  /** The Lease's `holderIdentity` while this process leads: the identity, `_`, and a part unique to the process. */
  readonly holder: string;
  readonly #api: KubeApi;
  readonly #options: LeaderOptions;
  readonly #address: Address;
  readonly #leaseMs: number;
  readonly #renewDeadlineMs: number;
  readonly #retryMs: number;
  /** The record last read, and when it was first seen so. */
  #seen?: { record: string; holder?: string; leaseMs: number; since: number };
  /** The Lease as we last wrote it, which saves a read at each renewal. */
  #written?: Lease;
  /** Who held the Lease under our identity when we started. */
  #predecessor?: string;
  #hasLooked = false;
  #leadership?: Leadership;

  constructor(api: KubeApi, options: LeaderOptions) {
    this.#api = api;
    this.#options = options;
    this.#address = { resource: LEASES, namespace: options.namespace, name: options.name };
    this.holder = `${options.identity}_${randomBytes(4).toString('hex')}`;
    this.#leaseMs = options.leaseMs ?? 15_000;
    this.#renewDeadlineMs = options.renewDeadlineMs ?? (this.#leaseMs * 2) / 3;
    this.#retryMs = options.retryMs ?? Math.min(2000, this.#renewDeadlineMs / 5);
    if (!(this.#retryMs < this.#renewDeadlineMs && this.#renewDeadlineMs < this.#leaseMs)) {
      throw new RangeError('leader election needs retryMs < renewDeadlineMs < leaseMs');
    }
  }

  stillLeading(): boolean {
    return this.#leadership?.stillLeading() ?? false;
  }

  /**
   * Campaigns until `signal` aborts, and calls `lead` for each term won. `lead` must end when its term's signal aborts;
   * if it ends or fails sooner, so does the leadership. The Lease is handed over only after `lead` has ended. Never rejects.
   */
  async run(signal: AbortSignal, lead: (leadership: Leadership) => Promise<void>): Promise<void> {
    while (!signal.aborted) {
      const asked = now();
      const won = (await this.#tryToHold(signal)) === 'held';
      if (won) await this.#serve(asked, signal, lead);
      if (won || signal.aborted) await this.#release();
      // A former leader waits longer than the candidates, so that one of them gets its turn.
      await pause(won ? this.#retryMs : (this.#retryMs / 2) * (1 - Math.random() / 4), signal);
    }
  }

  async #serve(acquired: Moment, stop: AbortSignal, lead: (leadership: Leadership) => Promise<void>): Promise<void> {
    // Counted from when a renewal was asked for: the others may have seen it long before its reply reached us.
    let renewed = acquired;
    const over = new AbortController();
    const end = (why: string): void => over.abort(new Error(`no longer the leader: ${why}`));
    const expire = (): void => end('the Lease was not renewed in time');
    const shutDown = (): void => end('shutting down');
    const stillLeading = (): boolean => {
      if (!over.signal.aborted && elapsedSince(renewed) >= this.#renewDeadlineMs) expire();
      return !over.signal.aborted;
    };
    const assertLeading = (): void => {
      if (!stillLeading()) throw over.signal.reason;
    };
    if (stop.aborted || !stillLeading()) return;

    const leadership: Leadership = { signal: over.signal, stillLeading, assertLeading };
    this.#leadership = leadership;
    stop.addEventListener('abort', shutDown);
    const work = Promise.resolve(leadership)
      .then(lead)
      .catch((error: unknown) => {
        if (!over.signal.aborted) this.#options.onError(error);
      })
      .finally(() => end('the work has ended'));

    while (stillLeading()) {
      const deadline = setTimeout(expire, this.#renewDeadlineMs - elapsedSince(renewed));
      await pause(this.#retryMs, over.signal);
      const asked = now();
      const outcome = stillLeading() ? await this.#tryToHold(over.signal) : 'unknown';
      clearTimeout(deadline);
      if (outcome === 'taken') end(`${this.#seen?.holder} holds the Lease`);
      if (outcome === 'held' && stillLeading()) renewed = asked;
    }
    stop.removeEventListener('abort', shutDown);
    await work;
  }

  async #tryToHold(stop: AbortSignal): Promise<'held' | 'taken' | 'unknown'> {
    try {
      // Short enough that a call lost on a dead connection leaves time for another.
      return await within(this.#renewDeadlineMs / 2, stop, async (signal) => {
        const written = this.#written;
        this.#written = undefined;
        if (written && (await this.#write(written, signal))) return 'held';
        const lease = await this.#api.get<Lease>(this.#address, { signal });
        if (!this.#mayTake(lease)) return 'taken';
        return (await this.#write(lease, signal)) ? 'held' : 'unknown';
      });
    } catch (error) {
      if (!stop.aborted) this.#options.onError(error);
      return 'unknown';
    }
  }

  #mayTake(lease: Lease | undefined): boolean {
    const holder = lease?.spec?.holderIdentity;
    if (!this.#hasLooked && holder?.replace(/_[^_]*$/, '') === this.#options.identity) this.#predecessor = holder;
    this.#hasLooked = true;
    // A deleted Lease changes nothing here: its holder may not have noticed yet.
    if (lease) this.#observe(lease);
    const seen = this.#seen;
    if (!seen?.holder || seen.holder === this.holder || seen.holder === this.#predecessor) return true;
    return performance.now() - seen.since >= seen.leaseMs;
  }

  #observe({ spec = {} }: Lease): void {
    const record = JSON.stringify(spec);
    if (record === this.#seen?.record) return;
    const leaseMs = spec.leaseDurationSeconds ? spec.leaseDurationSeconds * 1000 : this.#leaseMs;
    this.#seen = { record, holder: spec.holderIdentity, leaseMs, since: performance.now() };
  }

  /** False if the Lease is no longer as given. */
  async #write(lease: Lease | undefined, signal: AbortSignal): Promise<boolean> {
    const { namespace, name } = this.#options;
    const time = microTime();
    const spec = { ...lease?.spec, renewTime: time, leaseDurationSeconds: Math.ceil(this.#leaseMs / 1000) };
    if (spec.holderIdentity !== this.holder) {
      spec.holderIdentity = this.holder;
      spec.acquireTime = time;
      spec.leaseTransitions = (spec.leaseTransitions ?? -1) + 1;
    }
    const fresh = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { namespace, name }, spec };
    try {
      this.#written = lease
        ? await this.#api.replace<Lease>(LEASES, { ...lease, spec }, { signal })
        : await this.#api.create<Lease>(LEASES, fresh, { signal });
    } catch (error) {
      if (hasStatus(error, 409) || (lease && hasStatus(error, 404))) return false;
      throw error;
    }
    this.#predecessor = undefined;
    this.#observe(this.#written);
    return true;
  }

  /** Reads afresh, and tries again on a conflict, since a renewal that was cut off may still be stored. */
  async #release(): Promise<void> {
    this.#written = undefined;
    const handOver = async (signal: AbortSignal): Promise<void> => {
      const lease = await this.#api.get<Lease>(this.#address, { signal });
      if (lease?.spec?.holderIdentity !== this.holder) return;
      const spec = { ...lease.spec, holderIdentity: '', leaseDurationSeconds: 1, renewTime: microTime() };
      try {
        await this.#api.replace(LEASES, { ...lease, spec }, { signal });
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
        await handOver(signal);
      }
    };
    await within(Math.min(RELEASE_TIMEOUT_MS, this.#renewDeadlineMs), undefined, handOver).catch(this.#options.onError);
  }
}

function now(): Moment {
  return { monotonic: performance.now(), wall: Date.now() };
}

function elapsedSince({ monotonic, wall }: Moment): number {
  return Math.max(performance.now() - monotonic, Date.now() - wall);
}

/** A Lease's times must have six fractional digits. */
function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}
