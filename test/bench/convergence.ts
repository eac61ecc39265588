/** A thousand Services among five thousand unrelated Deployments: convergence, memory, restart, and work amid a resync. */
import type { Json } from '../sandbox/kinds.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { sleep } from '../sandbox/wait.ts';
import type { Write } from '../support/audit.ts';
import { admissionLatencies, ourReviewer } from './admission.ts';
import { createNamespaces, inParallel, seed } from './fleet.ts';
import { inTurns, Probe } from './probe.ts';
import { median, progress, quantile, type Report } from './report.ts';
import { cpuSeconds, residentMiB, spanOf, untilIdle, watchReadiness, writesSince } from './server.ts';

/** As many as the controller gives to bulk work. */
const BULK_WORKERS = 6;
const WEBHOOK_TIMEOUT_MS = 5000;
const HEADLESS = { clusterIP: 'None' };

interface Effort {
  writes: Write[];
  /** Of the reviews that were sent meanwhile. */
  latencies: number[];
}

async function latenciesDuring(review: () => Promise<void>, work: Promise<void>): Promise<number[]> {
  let isDone = false;
  const [latencies] = await Promise.all([
    admissionLatencies(review, () => isDone),
    work.finally(() => (isDone = true)),
  ]);
  return latencies;
}

/** Makes each Split's writes again, under the server's account and in other namespaces, with the server there only to admit them. */
async function replay(sandbox: Sandbox, review: () => Promise<void>): Promise<Effort> {
  const kinds = ['Split', 'DestinationRule', 'VirtualService', 'Event'];
  const bySplit = new Map<string, Json[]>();
  for (const object of (await Promise.all(kinds.map((kind) => sandbox.api.list(kind)))).flat()) {
    const { name, namespace, labels, annotations } = object.metadata;
    const app = /^app\d+/.exec(name)?.[0];
    if (!app) continue;
    const copy: Json = { ...object, metadata: { name, namespace: `copy-${namespace}`, labels, annotations } };
    if (copy.involvedObject) copy.involvedObject = { ...copy.involvedObject, namespace: copy.metadata.namespace };
    bySplit.set(app, [...(bySplit.get(app) ?? []), copy]);
  }
  await createNamespaces(
    sandbox,
    [...bySplit.values()].map(([split]) => split?.metadata.namespace),
  );
  await inParallel([...bySplit.values()], BULK_WORKERS, async ([split = {}]) => {
    const { name, namespace } = split.metadata;
    await sandbox.api.create({ apiVersion: 'v1', kind: 'Service', metadata: { name, namespace }, spec: HEADLESS });
  });
  await sandbox.product.launch({ flags: ['--watch-namespaces', 'default'] });
  for (let count = 0; count < 200; count++) await review();
  const api = sandbox.apiAs('server');
  const began = Date.now();
  const writing = inParallel([...bySplit.values()], BULK_WORKERS, async ([split = {}, ...others]) => {
    const created = await api.create({ ...split, status: undefined });
    const { name, namespace } = created.metadata;
    const path = `/apis/${split.apiVersion}/namespaces/${namespace}/splits/${name}/status`;
    const seen = await api.request('PUT', path, { ...created, status: { versions: split.status.versions } });
    for (const object of others) await api.create(object);
    await api.request('PUT', path, { ...seen, status: split.status });
    await api.in(namespace).patch('Service', name, { metadata: { annotations: { copy: JSON.stringify(split.spec) } } });
  });
  const latencies = await latenciesDuring(review, writing);
  return { writes: await writesSince(sandbox, began), latencies };
}

/** A wildcard rule in the root namespace bears on every Split, so changing it makes the controller plan them all. */
async function amidResync(sandbox: Sandbox, probe: Probe, rewrites: boolean): Promise<number[][]> {
  const touch = (round: number): Promise<unknown> =>
    sandbox.api.in('istio-system').apply({
      apiVersion: 'networking.istio.io/v1',
      kind: 'DestinationRule',
      metadata: { name: 'default', annotations: { round: String(round) } },
      spec: {
        host: '*.local',
        trafficPolicy: rewrites ? { connectionPool: { tcp: { maxConnections: 100 + round } } } : undefined,
      },
    });
  let round = 0;
  const amid = (measure: () => Promise<number>) => async (): Promise<number> => {
    await touch(++round);
    await sleep(30);
    return measure();
  };
  const times = await inTurns(15, [amid(() => probe.shift()), amid(() => probe.failover())]);
  await untilIdle(sandbox);
  return times;
}

export async function convergence(
  sandbox: Sandbox,
  services: number,
  report: Report,
  signal: AbortSignal,
): Promise<void> {
  const probe = await Probe.create(sandbox, signal);
  const review = await ourReviewer(sandbox, probe.namespace);
  await sandbox.product.stop();
  progress(`making ${services} Services and ${services * 5} unrelated Deployments`);
  await seed(sandbox, { services, unrelated: services * 5, namespaceOf: (index) => `team${Math.floor(index / 10)}` });
  await createNamespaces(sandbox, ['istio-system']);
  const untilReady = await watchReadiness(sandbox, signal);

  progress('converging');
  const began = Date.now();
  await sandbox.product.start();
  const cpuWhenListed = await cpuSeconds(sandbox);
  const whileBusy = await latenciesDuring(review, untilReady(services + 1));
  report.add({
    what: "The server's processor time in converging",
    ours: (await cpuSeconds(sandbox)) - cpuWhenListed,
    unit: 's',
  });
  await untilIdle(sandbox);
  const writes = await writesSince(sandbox, began);
  const whileIdle = await admissionLatencies(review, (count) => count >= 1000);
  const idleP99 = { what: 'idle', value: quantile(whileIdle, 0.99) };
  report.add({
    what: 'Admission p99 while converging',
    ours: quantile(whileBusy, 0.99),
    unit: 'ms',
    baseline: idleP99,
    target: { atMost: 5 },
  });
  report.add({
    what: 'Slowest admission while converging',
    ours: Math.max(...whileBusy),
    unit: 'ms',
    target: { atMost: WEBHOOK_TIMEOUT_MS / 10 },
  });
  report.add({
    what: 'Resident memory, converged',
    ours: await residentMiB(sandbox),
    unit: 'MiB',
    target: { atMost: 200 },
  });
  report.add({
    what: 'Resident memory, at its peak',
    ours: await residentMiB(sandbox, 'VmHWM'),
    unit: 'MiB',
    target: { atMost: 200 },
  });

  progress('restarting');
  await sandbox.product.stop();
  const restarted = Date.now();
  await sandbox.product.start();
  report.add({ what: 'From start to ready', ours: (Date.now() - restarted) / 1000, unit: 's' });
  await untilIdle(sandbox);
  await sleep(5000);
  report.add({
    what: 'Restart and idling',
    ours: (await writesSince(sandbox, restarted)).length,
    unit: 'writes',
    target: { atMost: 0 },
  });

  progress('changing one Split amid resyncs');
  const idle = (await inTurns(25, [() => probe.shift(), () => probe.failover()])).map(median);
  for (const rewrites of [false, true]) {
    const amid = (await amidResync(sandbox, probe, rewrites)).map(median);
    for (const [index, change] of ["A Split's change", 'A failover'].entries()) {
      const what = `${change} amid a resync${rewrites ? ' that rewrites every Split' : ''}`;
      const baseline = { what: 'idle', value: idle[index] ?? NaN };
      report.add({ what, ours: amid[index] ?? NaN, unit: 'ms', baseline, target: { atMost: 3 } });
    }
  }

  progress('making the same writes with a bare client');
  const bare = await replay(sandbox, review);
  const floor = quantile(bare.latencies, 0.99);
  report.add({ what: 'Admission p99 while only the bare client writes', ours: floor, unit: 'ms', baseline: idleP99 });
  report.add({
    what: `First convergence (${writes.length} writes)`,
    ours: spanOf(writes) / 1000,
    unit: 's',
    baseline: { what: `a bare client (${bare.writes.length} writes)`, value: spanOf(bare.writes) / 1000 },
    target: { atMost: 1.5 },
  });
}
