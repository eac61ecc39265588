/** What one Service, and one change, cost in a fleet of some size. */
import type { Sandbox } from '../sandbox/sandbox.ts';
import { seed } from './fleet.ts';
import { inTurns, Probe } from './probe.ts';
import { median, progress, type Report } from './report.ts';
import { residentMiB, spanOf, untilIdle, watchReadiness, writesSince } from './server.ts';

export interface Costs {
  msPerService: number;
  /** Beyond what the server holds with no fleet. */
  kibPerService: number;
  changeMs: number;
}

export async function costsAt(
  sandbox: Sandbox,
  services: number,
  isCrowded: boolean,
  signal: AbortSignal,
): Promise<Costs> {
  progress(`${services} Services, ${isCrowded ? 'in one namespace' : 'ten to a namespace'}`);
  const probe = await Probe.create(sandbox, signal);
  const empty = await residentMiB(sandbox);
  await sandbox.product.stop();
  await seed(sandbox, {
    services,
    unrelated: 0,
    namespaceOf: (index) => (isCrowded ? probe.namespace : `team${Math.floor(index / 10)}`),
  });
  const untilReady = await watchReadiness(sandbox, signal);
  const began = Date.now();
  await sandbox.product.start();
  await untilReady(services + 1);
  await untilIdle(sandbox);
  const msPerService = spanOf(await writesSince(sandbox, began)) / services;
  const resident = await residentMiB(sandbox);
  progress(`${Math.round(resident)} MiB resident`);
  const kibPerService = ((resident - empty) * 1024) / services;
  const [changes = []] = await inTurns(41, [() => probe.shift()]);
  return { msPerService, kibPerService, changeMs: median(changes) };
}

export function compareCosts(report: Report, label: string, large: Costs, small: Costs, smallLabel: string): void {
  const lines = [
    ['Time per Service', 'msPerService', 'ms'],
    ['Memory per Service', 'kibPerService', 'KiB'],
    ['One change', 'changeMs', 'ms'],
  ] as const;
  for (const [what, field, unit] of lines) {
    report.add({
      what: `${what}, ${label}`,
      ours: large[field],
      unit,
      baseline: { what: smallLabel, value: small[field] },
      target: { atMost: 1.5 },
    });
  }
}
