import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

export interface Patience {
  /** Milliseconds until the last failure is thrown. */
  timeout?: number;
  interval?: number;
}

/** Runs `attempt` until it neither throws nor returns `false`, and gives its result. */
export async function eventually<T>(attempt: () => T | Promise<T>, patience: Patience = {}): Promise<T> {
  const { timeout = 60_000, interval = 150 } = patience;
  const deadline = Date.now() + timeout;
  const stillFalse = new Error(`Still false after ${timeout} ms: ${attempt.toString()}`);
  for (;;) {
    try {
      const result = await attempt();
      if (result === false) throw stillFalse;
      return result;
    } catch (error) {
      if (Date.now() >= deadline) throw error;
    }
    await sleep(interval);
  }
}

/** Runs `check` again and again for `duration` milliseconds, and fails as soon as it throws or returns `false`. */
export async function consistently(check: () => unknown, duration: number): Promise<void> {
  const deadline = Date.now() + duration;
  do {
    if ((await check()) === false) throw new Error(`Became false: ${check.toString()}`);
    await sleep(150);
  } while (Date.now() < deadline);
}
