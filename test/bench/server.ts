/** Looking at the running server from outside. */
import { readFileSync } from 'node:fs';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { eventually, sleep } from '../sandbox/wait.ts';
import { auditedWrites, type Write } from '../support/audit.ts';

const LONGEST_WAIT_MS = 20 * 60_000;

export async function residentMiB(sandbox: Sandbox, field: 'VmRSS' | 'VmHWM' = 'VmRSS'): Promise<number> {
  const [replica] = await sandbox.product.replicas();
  const status = readFileSync(`/proc/${replica?.pid}/status`, 'utf8');
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) / 1024;
}

/** The server's writes, but for its Lease. */
export async function writesSince(sandbox: Sandbox, since: number): Promise<Write[]> {
  return (await auditedWrites(sandbox, { since })).filter(({ resource }) => resource !== 'leases');
}

export function spanOf(writes: Write[]): number {
  const times = writes.map(({ at }) => at).sort((a, b) => a - b);
  return (times.at(-1) ?? 0) - (times[0] ?? 0);
}

/** Follows the Splits, and gives a wait for `count` of them to be Ready. */
export async function watchReadiness(sandbox: Sandbox, signal: AbortSignal): Promise<(count: number) => Promise<void>> {
  const ready = new Set<string>();
  await sandbox.api.watch('Split', signal, ({ object }) => {
    if (object.status?.phase === 'Ready') ready.add(object.metadata.uid);
  });
  return async (count) => {
    await eventually(() => ready.size >= count, { timeout: LONGEST_WAIT_MS, interval: 50 });
  };
}

async function metric(sandbox: Sandbox, name: string): Promise<number> {
  const [replica] = await sandbox.product.replicas();
  const metrics = await (await fetch(`${replica?.healthUrl}/metrics`)).text();
  return Number(new RegExp(`^${name} (.+)`, 'm').exec(metrics)?.[1]);
}

export const cpuSeconds = (sandbox: Sandbox): Promise<number> => metric(sandbox, 'process_cpu_seconds_total');

export async function untilIdle(sandbox: Sandbox): Promise<void> {
  await sleep(500);
  await eventually(async () => (await metric(sandbox, 'trafficsplit_queue_depth')) === 0, {
    timeout: LONGEST_WAIT_MS,
    interval: 1000,
  });
  await sleep(500);
}
