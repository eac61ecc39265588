const RECHECK_MS = 5;
/** Bounds the wait, so that a stream of urgent work slows bulk work down and never stops it. */
const LONGEST_WAIT_MS = 100;

/** Lets one step of bulk work through in each turn of the event loop, so that a review never waits behind several. */
export class BulkPacer {
  #last: Promise<void> = Promise.resolve();

  /** Waits while `mustGiveWay`, and then for its turn. */
  async pass(mustGiveWay: () => boolean): Promise<void> {
    for (let waited = 0; waited < LONGEST_WAIT_MS && mustGiveWay(); waited += RECHECK_MS) {
      await new Promise((resolve) => setTimeout(resolve, RECHECK_MS));
    }
    this.#last = this.#last.then(() => new Promise((resolve) => setImmediate(resolve)));
    return this.#last;
  }
}
