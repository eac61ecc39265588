/** Notices when something keeps undoing a write of ours, and spaces the next attempts out. */
import { identityOf } from '../kube/objects.ts';
import { fingerprint, sameJson } from '../model/json.ts';
import { type Change, objectOf } from '../plan/snapshot.ts';

const FREE_REPEATS = 4;
const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 60_000;
/** A write that has stood this long was not contested. */
const MEMORY_MS = 2 * LONGEST_DELAY_MS;

/** The same for two attempts at one outcome, although the stamps on a backend differ each time it is made. */
function outcomeOf(change: Change): string {
  const { spec, metadata } = objectOf(change);
  const isMetadataOnly = change.after !== undefined && sameJson(change.before?.spec, spec);
  return fingerprint([change.action, spec, isMetadataOnly ? [metadata.labels, metadata.annotations] : undefined]);
}

export class Contests {
  /** In the order of their last write. */
  readonly #writes = new Map<string, { outcome: string; repeats: number; at: number }>();

  /** When the change may be made. A different outcome never waits, so a shift or a failover is not held up. */
  allowedAt(change: Change): number {
    const last = this.#writes.get(identityOf(objectOf(change)));
    if (!last || last.repeats < FREE_REPEATS || last.outcome !== outcomeOf(change)) return 0;
    return last.at + Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 2 ** (last.repeats - FREE_REPEATS));
  }

  record(change: Change, now: number): void {
    for (const [identity, { at }] of this.#writes) {
      if (at > now - MEMORY_MS) break;
      this.#writes.delete(identity);
    }
    if (change.action === 'status') return;
    const [identity, outcome] = [identityOf(objectOf(change)), outcomeOf(change)];
    const last = this.#writes.get(identity);
    this.#writes.delete(identity);
    this.#writes.set(identity, { outcome, repeats: last?.outcome === outcome ? last.repeats + 1 : 1, at: now });
  }
}
