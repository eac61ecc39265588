/** `npm run bench -- [single] [fleet] [scale] [limits] [verdicts] [--services N]`. Exits with 1 if a target is missed. */
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import type { Part } from '../sandbox/host.ts';
import { type Sandbox, startSandbox } from '../sandbox/sandbox.ts';
import { admissionThroughput } from './admission.ts';
import { commandTimes } from './commands.ts';
import { convergence } from './convergence.ts';
import { worstCases } from './limits.ts';
import { inTurns, Probe } from './probe.ts';
import { median, progress, Report } from './report.ts';
import { compareCosts, costsAt } from './scale.ts';
import { verdicts } from './verdicts.ts';

async function inSandbox<T>(parts: Part[], work: (sandbox: Sandbox, signal: AbortSignal) => Promise<T>): Promise<T> {
  const sandbox = await startSandbox({ parts });
  const ended = new AbortController();
  try {
    await sandbox.product.reset();
    return await work(sandbox, ended.signal);
  } finally {
    ended.abort();
    await sandbox.stop();
  }
}

function single(report: Report): Promise<void> {
  return inSandbox(['controllers'], async (sandbox, signal) => {
    const probe = await Probe.create(sandbox, signal, { hasPods: true });
    await admissionThroughput(sandbox, probe.namespace, report);
    const times = await inTurns(41, [() => probe.directPatch(), () => probe.shift(), () => probe.failover()]);
    const [value = NaN, shift = NaN, failover = NaN] = times.map(median);
    const common = { unit: 'ms', baseline: { what: 'a direct patch', value }, target: { atMost: 4 } };
    report.add({ what: "From a Split's change to the route's", ours: shift, ...common });
    report.add({ what: "From the last pod going unready to the route's change", ours: failover, ...common });
    await commandTimes(sandbox, probe.namespace, report);
  });
}

async function scale(report: Report, services: number): Promise<void> {
  const costs = (count: number, isCrowded: boolean) =>
    inSandbox([], (sandbox, signal) => costsAt(sandbox, count, isCrowded, signal));
  const [few, many] = [Math.ceil(services / 2), services * 5];
  const small = await costs(few, false);
  compareCosts(report, `${many} Services`, await costs(many, false), small, `${few} Services`);
  compareCosts(report, `${many} Services in one namespace`, await costs(many, true), small, `${few} Services`);
}

export async function main(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { services: { type: 'string', default: '1000' } },
  });
  const services = Number(values.services);
  const report = new Report();
  const sections: Record<string, () => Promise<void>> = {
    single: () => single(report),
    fleet: () => inSandbox([], (sandbox, signal) => convergence(sandbox, services, report, signal)),
    scale: () => scale(report, services),
    limits: async () => worstCases(report),
    verdicts: () => verdicts(report),
  };
  if (
    !(Number.isInteger(services) && services >= 10 && services <= 5000) ||
    !positionals.every((name) => name in sections)
  ) {
    throw new Error(`Usage: npm run bench -- [${Object.keys(sections).join('] [')}] [--services 10..5000]`);
  }
  console.log(`Node ${process.version}, ${cpus().length} cores (${cpus()[0]?.model})`);
  for (const name of positionals.length > 0 ? positionals : Object.keys(sections)) {
    progress(name);
    await sections[name]?.();
  }
  console.log(`${report.met} targets met, ${report.missed} missed`);
  return report.missed > 0 ? 1 : 0;
}
