/** Spaces out the attempts at a write that the API server refuses, or that something keeps undoing. */

import { LRUCache } from 'lru-cache';
import type { ApiError } from '../kube/api.ts';
import { identityOf } from '../kube/objects.ts';
import { fingerprint, sameJson } from '../model/json.ts';
import { RECORD_ANNOTATION } from '../model/labels.ts';
import { readRecord } from '../model/record.ts';
import type { Split } from '../model/split.ts';
import { isoTime } from '../model/time.ts';
import { type Change, objectOf } from '../plan/index.ts';

const REMEMBERED_OBJECTS = 1024;
const FREE_REPEATS = 4;
const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 60_000;
/** A write that has stood this long was not contested. */
const MEMORY_MS = 2 * LONGEST_DELAY_MS;

/** The same for two attempts at one outcome, although the stamps on a backend differ each time it is made. */
function outcomeOf(change: Change): string {
  const { spec, metadata } = objectOf(change);
  const isMetadataOnly = change.after !== undefined && sameJson(change.before?.spec, spec);
  // A record's serial differs each time too.
  const { services, edits } = readRecord(objectOf(change)) ?? {};
  const annotations = { ...metadata.annotations, [RECORD_ANNOTATION]: [services, edits] };
  return fingerprint([change.action, spec, isMetadataOnly ? [metadata.labels, annotations] : undefined]);
}

/** The first retry is quick, since a refusal may be that of an API server which has only just started. */
const FIRST_RETRY_MS = 250;
const RETRY_FACTOR = 4;
/** A server's own fault (5xx) passes by itself. A refusal lasts until a person acts. */
const LONGEST_RETRY_MS = { fault: 4000, refusal: 30_000 };

const REVERTED =
  'something keeps reverting our change, so we try less and less often. Find the other writer in its managedFields.';

/** Differs once we want something else, or someone has changed the object or the Split, and any of those may be the cure. */
function attemptOf(change: Change, generation: number | undefined): string {
  const object = objectOf(change);
  const { action, before } = change;
  return fingerprint([generation, action, object.spec, readRecord(object)?.services, before?.metadata.resourceVersion]);
}

export interface Hold {
  cause: string;
  until: number;
}

export class WriteBackoff {
  readonly #writes = new LRUCache<string, { outcome: string; repeats: number; at: number }>({
    max: REMEMBERED_OBJECTS,
  });
  readonly #refusals = new LRUCache<string, Hold & { attempt: string; repeats: number }>({ max: REMEMBERED_OBJECTS });
  readonly #unsaved = new LRUCache<string, Map<string, number>>({ max: REMEMBERED_OBJECTS });

  /** Why the change must wait. A different outcome never does, so a shift or a failover is not held up. */
  holdOn(change: Change, generation: number | undefined, now: number): Hold | undefined {
    const identity = identityOf(objectOf(change));
    const refusal = this.#refusals.get(identity);
    if (refusal && refusal.until > now && refusal.attempt === attemptOf(change, generation)) return refusal;
    const last = this.#writes.get(identity);
    if (!last || last.repeats < FREE_REPEATS || last.outcome !== outcomeOf(change)) return undefined;
    const until = last.at + Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 2 ** (last.repeats - FREE_REPEATS));
    return until > now ? { cause: REVERTED, until } : undefined;
  }

  /** Gives the time of the next attempt. */
  refuse(change: Change, generation: number | undefined, { status, message }: ApiError, now: number): number {
    const [identity, attempt] = [identityOf(objectOf(change)), attemptOf(change, generation)];
    const last = this.#refusals.get(identity);
    const repeats = last?.attempt === attempt ? last.repeats + 1 : 0;
    const longest = LONGEST_RETRY_MS[status >= 500 ? 'fault' : 'refusal'];
    const until = now + Math.min(longest, FIRST_RETRY_MS * RETRY_FACTOR ** repeats);
    this.#refusals.set(identity, { attempt, repeats, cause: message, until });
    return until;
  }

  /**
   * For a status that cannot be written: when each version in it was first seen ready. The next plan would otherwise
   * reckon its wait for endpoints from its own time, again and again. A version that is not ready has `Infinity`.
   */
  readySince(change: Change, now: number): Map<string, number> | undefined {
    if (change.action !== 'status') return undefined;
    const identity = identityOf(change.after);
    const earlier = this.#unsaved.get(identity);
    const times = new Map(
      ((change.after as Split).status?.versions ?? []).map(({ name, state, readySince = isoTime(0) }) => [
        name,
        state === 'Ready' ? Math.min(earlier?.get(name) ?? Date.parse(readySince), now) : Infinity,
      ]),
    );
    this.#unsaved.set(identity, times);
    return times;
  }

  record(change: Change, now: number): void {
    const identity = identityOf(objectOf(change));
    this.#refusals.delete(identity);
    this.#unsaved.delete(identity);
    if (change.action === 'status') return;
    const [last, outcome] = [this.#writes.get(identity), outcomeOf(change)];
    const repeats = last?.outcome === outcome && now - last.at < MEMORY_MS ? last.repeats + 1 : 1;
    this.#writes.set(identity, { outcome, repeats, at: now });
  }
}
