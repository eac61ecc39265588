import { setTimeout as sleep } from 'node:timers/promises';

/** Longer waits overflow a timer. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The wait after so many failures in a row: it doubles up to a limit, less a random part so that peers drift apart. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(longestMs, firstMs * 2 ** (failures - 1)) * (1 - Math.random() / 4);
}

/** Waits, but no longer than until `signal` aborts. Never rejects. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(Math.max(0, ms), undefined, { signal }).catch(() => {});
}

/** Runs `work` with a signal that aborts after `ms`, or when `parent` does. */
export async function within<T>(
  ms: number,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // On Node 20, AbortSignal.any leaks through a long-lived parent, and may lose an AbortSignal.timeout to the collector.
  const limit = new AbortController();
  const follow = (): void => limit.abort(parent?.reason);
  const timer = setTimeout(() => limit.abort(new Error(`no answer in ${ms / 1000}s`)), ms);
  if (parent?.aborted) follow();
  parent?.addEventListener('abort', follow);
  try {
    return await work(limit.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener('abort', follow);
  }
}
