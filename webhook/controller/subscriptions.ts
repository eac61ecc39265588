/** Which Splits' last snapshots were made from which index keys, and so must be planned again when one changes. */
export class Subscriptions {
  readonly #keysOf = new Map<string, string[]>();
  readonly #subscribers = new Map<string, Set<string>>();

  replace(subscriber: string, used: string[]): void {
    const keys = used.filter((key) => key !== subscriber);
    for (const key of this.#keysOf.get(subscriber) ?? []) {
      const others = this.#subscribers.get(key);
      others?.delete(subscriber);
      if (others?.size === 0) this.#subscribers.delete(key);
    }
    for (const key of keys) this.#subscribers.set(key, (this.#subscribers.get(key) ?? new Set()).add(subscriber));
    if (keys.length > 0) this.#keysOf.set(subscriber, keys);
    else this.#keysOf.delete(subscriber);
  }

  of(key: string): Iterable<string> {
    return this.#subscribers.get(key) ?? [];
  }
}
