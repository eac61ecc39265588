import { isTerminating, type KubeObject, type ObjectMeta } from './objects.ts';

/** An object as last seen. `value` is absent if it was trimmed away. */
export interface Sighting<T> {
  value?: T;
  uid?: string;
  version: string;
  terminating: boolean;
}

/** A write of our own that the watch has yet to show. */
interface OwnWrite {
  version: string;
  /** Set for a deletion, whose own resourceVersion the API server does not tell us. */
  deletedUid?: string;
  /** Made before the list now being read began, which therefore shows it. */
  predatesList?: boolean;
}

export function keyOf({ namespace, name }: Pick<ObjectMeta, 'namespace' | 'name'>): string {
  return `${namespace ?? ''}/${name}`;
}

export function sightingOf<T>(object: KubeObject, value: T | undefined): Sighting<T> {
  const { uid, resourceVersion = '' } = object.metadata;
  return { value, uid, version: resourceVersion, terminating: isTerminating(object) };
}

/** Within one kind, resourceVersions are decimal numbers that only grow, and may be too long for a double. */
function isNewer(a: string, b: string): boolean {
  return a.length === b.length ? a > b : a.length > b.length;
}

/** The objects of one watch, merged from lists, events and our own writes so that none goes back in time. */
export class WatchCache<T> {
  /** How far the list and the events have got. */
  version = '';
  readonly #objects = new Map<string, Sighting<T>>();
  readonly #ownWrites = new Map<string, OwnWrite>();
  readonly #onChange: (before: T | undefined, after: T | undefined) => void;

  constructor(onChange: (before: T | undefined, after: T | undefined) => void) {
    this.#onChange = onChange;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key)?.value;
  }

  *values(): IterableIterator<T> {
    for (const { value } of this.#objects.values()) yield value as T;
  }

  beginList(): void {
    for (const write of this.#ownWrites.values()) write.predatesList = true;
  }

  /** The list replaces everything, except writes that we made while it was being read and that it misses. */
  endList(listed: Map<string, Sighting<T>>, version: string): void {
    this.version = version;
    for (const [key, write] of this.#ownWrites) {
      const missed = isNewer(write.version, version) || precedesDeletion(listed.get(key), write);
      if (write.predatesList || !missed) this.#ownWrites.delete(key);
    }
    // Handlers run only once the whole list is in, so that they never read half of it.
    const changes = [...new Set([...this.#objects.keys(), ...listed.keys()])]
      .filter((key) => !this.#ownWrites.has(key))
      .map((key) => this.#store(key, listed.get(key)));
    for (const change of changes) if (change) this.#onChange(...change);
  }

  clear(): void {
    this.beginList();
    this.endList(new Map(), '');
  }

  observe(key: string, sighting: Sighting<T>, deleted: boolean): void {
    this.version = sighting.version;
    const write = this.#ownWrites.get(key);
    if (write && (isNewer(write.version, sighting.version) || (!deleted && precedesDeletion(sighting, write)))) return;
    this.#ownWrites.delete(key);
    this.#put(key, deleted ? undefined : sighting);
  }

  /** A write that the watch has passed without showing lies outside its selectors, and is dropped. */
  bookmark(version: string): void {
    this.version = version;
    for (const [key, write] of this.#ownWrites) {
      if (write.deletedUid !== undefined || isNewer(write.version, version)) continue;
      this.#ownWrites.delete(key);
      this.#put(key, undefined);
    }
  }

  remember(key: string, sighting: Sighting<T>): void {
    const write = this.#ownWrites.get(key);
    if (!isNewer(sighting.version, this.version)) return;
    if (write && (!isNewer(sighting.version, write.version) || precedesDeletion(sighting, write))) return;
    this.#ownWrites.set(key, { version: sighting.version });
    this.#put(key, sighting);
  }

  forget(key: string, { uid, resourceVersion = '' }: ObjectMeta): void {
    const held = this.#objects.get(key);
    // What we hold is a successor of the deleted object, or the watch has shown the deletion already.
    const overtaken = held ? uid !== undefined && held.uid !== uid : !isNewer(resourceVersion, this.version);
    if (overtaken) return;
    this.#ownWrites.set(key, { version: held?.version ?? resourceVersion, deletedUid: held?.uid ?? uid });
    this.#put(key, undefined);
  }

  #put(key: string, next: Sighting<T> | undefined): void {
    const change = this.#store(key, next);
    if (change) this.#onChange(...change);
  }

  #store(key: string, next: Sighting<T> | undefined): [T | undefined, T | undefined] | undefined {
    const held = this.#objects.get(key);
    if (next?.value === undefined) return this.#objects.delete(key) ? [held?.value, undefined] : undefined;
    if (held?.version === next.version && held.uid === next.uid) return undefined;
    this.#objects.set(key, next);
    return [held?.value, next.value];
  }
}

/** An object that a finalizer holds back is news from after the deletion, and is shown again. */
function precedesDeletion(sighting: Sighting<unknown> | undefined, { deletedUid }: OwnWrite): boolean {
  return deletedUid !== undefined && sighting?.uid === deletedUid && !sighting.terminating;
}
