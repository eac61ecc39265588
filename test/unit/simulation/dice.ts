/** Marsaglia's xorshift, so that a seed always gives the same story. */
export class Dice {
  #state: number;

  constructor(...seeds: number[]) {
    this.#state = seeds.reduce((state, seed) => Math.imul(state ^ (state >>> 15) ^ (seed + 1), 0x9e3779b1), 1) || 1;
    this.below(1);
  }

  below(limit: number): number {
    for (const shift of [13, -17, 5]) this.#state ^= shift > 0 ? this.#state << shift : this.#state >>> -shift;
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * limit);
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<T>(items: readonly [T, ...T[]]): T;
  pick<T>(items: readonly T[]): T | undefined;
  pick<T>(items: readonly T[]): T | undefined {
    return items[this.below(items.length)];
  }

  shuffled<T>(items: readonly T[]): T[] {
    const ranked = items.map((item) => ({ item, rank: this.below(2 ** 30) }));
    return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
  }
}
