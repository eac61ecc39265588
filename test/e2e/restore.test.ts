/** A split comes back from a backup in any order, and outlives a gap in its Service. */
import { ApiError } from '../sandbox/api.ts';
import type { Json } from '../sandbox/kinds.ts';
import { deployment, eventually, httpRoute, service, split, type TestNamespace, test } from '../support/cluster.ts';
import { rampIs, twoVersions } from '../support/ramps.ts';
import { routeSays, weightsIn } from '../support/routes.ts';
import { exported, OURS, outlastDrainTime, shift, splitAt, statusWith, versionsReady } from './web-split.ts';

const KINDS = ['HTTPRoute', 'VirtualService', 'Deployment', 'Service', 'DestinationRule', 'Split'];

type Part = 'routes' | 'Deployments' | 'Service' | 'backends' | 'Split';
/** A part of the backup to create, or something to wait for. */
type Step = Part | ((ns: TestNamespace) => Promise<unknown>);

function partOf({ kind, metadata }: Json): Part {
  if (kind === 'Split') return 'Split';
  if (kind === 'Deployment') return 'Deployments';
  if (kind === 'HTTPRoute' || kind === 'VirtualService') return 'routes';
  return metadata.labels?.[OURS] ? 'backends' : 'Service';
}

async function contentsOf(ns: TestNamespace): Promise<Json[]> {
  return (await Promise.all(KINDS.map((kind) => ns.list(kind)))).flat();
}

async function backUp(ns: TestNamespace): Promise<Json[]> {
  return (await contentsOf(ns)).map(exported);
}

async function loseEverything(ns: TestNamespace): Promise<void> {
  await eventually(
    async () => {
      const left = await contentsOf(ns);
      await ns.clear();
      await ns.delete('DestinationRule', 'web-trafficsplit');
      return left.length === 0;
    },
    { interval: 500 },
  );
}

/** As `kubectl create` and backup tools do, this passes over an object whose name is taken. */
async function restore(ns: TestNamespace, backup: Json[], steps: Step[]): Promise<void> {
  const create = (object: Json): Promise<unknown> =>
    ns.create(object).catch((error: unknown) => {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
    });
  for (const step of steps) {
    if (typeof step === 'function') await step(ns);
    else await Promise.all(backup.filter((object) => partOf(object) === step).map(create));
  }
}

const splitIsReady = (ns: TestNamespace): Promise<Json> => ns.splitIs('web');

async function splitWaits(ns: TestNamespace): Promise<void> {
  await outlastDrainTime();
  await ns.splitIs('web', 'Pending');
}

const ORDERS: Record<string, Step[]> = {
  'the routes last': ['Service', 'Deployments', splitIsReady, 'backends', 'Split', 'routes'],
  'the routes first, and long alone': ['routes', outlastDrainTime, 'Service', 'Deployments', splitIsReady, 'Split'],
  'the Split first, and the Service late': ['Split', 'Deployments', splitWaits, 'Service', 'backends', 'routes'],
  'the Split last': ['Deployments', 'Service', 'backends', 'routes', splitIsReady, 'Split'],
};

const choices = {
  rules: [{ name: 'qa', version: 'v1', match: { headers: [{ name: 'x-qa', value: '1' }] } }],
  sticky: { cookie: 'seat' },
};

for (const [order, steps] of Object.entries(ORDERS)) {
  test(`weights, rules and stickiness are restored with ${order}`, async ({ ns, expect }) => {
    await splitAt(ns, { v1: 100, v2: 0 }, httpRoute('web', ns.host));
    await shift(ns, { v2: 100 }, choices);
    const backup = await backUp(ns);
    await loseEverything(ns);

    const recording = await ns.record('HTTPRoute', 'web');
    await restore(ns, backup, steps);
    await versionsReady(ns, 'v1', 'v2');
    await eventually(async () => {
      expect(await ns.splitIs('web')).toMatchObject({ spec: choices, status: { traffic: 'v2=100' } });
    });
    await ns.dividesAs({ v2: 100 }, { count: 40 });
    await ns.dividesAs({ v1: 100 }, { count: 40, headers: { 'x-qa': '1' } });
    expect(String((await ns.send()).responseHeaders['set-cookie'])).toMatch(/^seat=/);
    expect((await recording.stop()).map(weightsIn).filter((weights) => 'v1' in weights)).toEqual([]);
  });
}

for (const order of ['the routes last', 'the routes first, and long alone']) {
  test(`a Service with only a generated route is restored with ${order}`, async ({ ns, expect }) => {
    await splitAt(ns, { v1: 0, v2: 100 });
    const backup = await backUp(ns);
    await loseEverything(ns);
    await restore(ns, backup, ORDERS[order] ?? []);
    await routeSays(ns, 'VirtualService', 'web-trafficsplit', { v2: 100 });
    expect((await ns.splitIs('web')).status.traffic).toBe('v2=100');
  });
}

test('a ramp that was rolled back stays so, whether its Split is restored first or last', async ({ ns, expect }) => {
  await twoVersions(ns, { errorRate: 1 });
  const load = ns.load();
  const steps = [{ percent: 50, duration: '4s' }, { percent: 100 }];
  const ramp = { version: 'v2', steps, interval: '4s', checks: ['error-rate<1%'], minRequests: 5 };
  await ns.apply(split('web', { v1: 100 }, { ramp }));
  await rampIs(ns, { phase: 'RolledBack' });
  await load.stop();
  const backup = await backUp(ns);

  const orders: Step[][] = [
    ['Split', 'Service', 'Deployments', splitIsReady, 'backends', 'routes'],
    ['Service', 'Deployments', splitIsReady, 'backends', 'routes', 'Split'],
  ];
  for (const order of orders) {
    await loseEverything(ns);
    const recording = await ns.record('HTTPRoute', 'web');
    await restore(ns, backup, order);
    await versionsReady(ns, 'v1', 'v2');
    await eventually(async () => {
      const { status } = await ns.get('Split', 'web');
      expect(status).toMatchObject({ traffic: 'v1=100', ramp: { phase: 'RolledBack' } });
    });
    await ns.dividesAs({ v1: 100 }, { count: 40 });
    expect((await recording.stop()).map(weightsIn).filter((weights) => 'v2' in weights)).toEqual([]);
  }
});

const GAPS: Record<string, (ns: TestNamespace) => Promise<unknown>> = {
  'a typo in its selector': (ns) => ns.apply(service('web', { selector: { app: 'wbe' } })),
  'its deletion': (ns) => ns.delete('Service', 'web'),
};

for (const [gap, begin] of Object.entries(GAPS)) {
  test(`a Service's last weights return after ${gap} has outlasted the drain time`, async ({ ns, expect }) => {
    await splitAt(ns, { v1: 0, v2: 100 }, httpRoute('web', ns.host));
    const recording = await ns.record('HTTPRoute', 'web');
    await begin(ns);
    // The routes are released after one drain time, and their backends go after another.
    await outlastDrainTime();
    await outlastDrainTime();
    await ns.apply(service('web'));
    expect((await ns.splitIs('web')).status.traffic).toBe('v2=100');
    await ns.dividesAs({ v2: 100 });
    expect((await recording.stop()).map(weightsIn).filter((weights) => 'v1' in weights)).toEqual([]);
  });
}

test('a new Deployment takes no traffic although the versions with weight went long ago', async ({ ns }) => {
  await splitAt(ns, { v1: 0, v2: 100 }, httpRoute('web', ns.host));
  for (const name of ['web-v1', 'web-v2']) await ns.delete('Deployment', name);
  await routeSays(ns, 'HTTPRoute', 'web', { plain: 1 });
  await outlastDrainTime();
  await ns.apply(deployment('web', 'v3'));
  await routeSays(ns, 'HTTPRoute', 'web', { v3: 100 });
  await ns.apply(deployment('web', 'v4'));
  await versionsReady(ns, 'v4');
  await ns.dividesAs({ v3: 100 });
});

test("the status says so when the Service's selector no longer selects a version", async ({ ns, expect }) => {
  await splitAt(ns, { v1: 50, v2: 50 }, httpRoute('web', ns.host));
  await ns.apply(service('web', { selector: { app: 'web', deployment: 'web-v1' } }));
  await ns.dividesAs({ v1: 100 });
  const { phase, message } = await statusWith(ns, /v2/);
  expect(message).not.toContain('has no Deployment');
  expect([phase, message]).toEqual(['Degraded', expect.stringMatching(/selector.*web-v2|web-v2.*selector/)]);
});
