import { setTimeout as sleep } from 'node:timers/promises';

/** The wait after so many failures in a row: it doubles up to a limit, less a random part so that peers drift apart. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(longestMs, firstMs * 2 ** (failures - 1)) * (1 - Math.random() / 4);
}

/** Waits, but no longer than until `signal` aborts. Never rejects. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(Math.max(0, ms), undefined, { signal }).catch(() => {});
}
