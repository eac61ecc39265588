/** The checks by name, and how often each applied. One that never applies would pass whatever the product did. */
export const CHECKS = [
  'valid objects',
  'named backend exists',
  'settled before named',
  'unsettled only if nothing has waited',
  'drained before removed',
  'no traffic unless given',
  'released only when due',
  'third party keeps its share',
  'still while suspended',
  'no gap in a rollout',
  're-apply moves nothing',
  'comes to rest',
  'shares as due',
  'shares as due in a relabel',
  'shares as due beside a refusal',
  'one version borrows',
  'edits survive',
  'status says what routes say',
  'not Ready while a share is lent',
  'refused route is named',
  'history keeps changes',
  'release leaves nothing',
] as const;

export type Check = (typeof CHECKS)[number];

export class Violation extends Error {
  readonly check: Check;

  constructor(check: Check, detail: string) {
    super(`${check}: ${detail}`);
    this.check = check;
  }
}

export class Tally {
  readonly #counts = new Map<string, number>();

  count(name: string): void {
    this.#counts.set(name, this.of(name) + 1);
  }

  of(name: string): number {
    return this.#counts.get(name) ?? 0;
  }

  check(check: Check, holds: boolean, detail: () => string): void {
    this.count(check);
    if (!holds) throw new Violation(check, detail());
  }
}
