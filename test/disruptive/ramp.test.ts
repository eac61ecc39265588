import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Json } from '../sandbox/kinds.ts';
import { consistently, eventually, productNamespace, sleep, test } from '../support/cluster.ts';
import { rampIs, shareOfV2, sharesOfV2, twoVersions } from '../support/ramps.ts';

const checks = '--interval 3s --min-requests 5 --check error-rate<1%';

test('killing the server mid-ramp neither skips nor repeats a step', async ({ ns, product, expect }) => {
  await product.launch({ flags: ['--lease-duration', '3s'] });
  await twoVersions(ns);
  ns.load();
  const routes = await ns.record('HTTPRoute', 'web');
  const attached = ns.plugin(`ramp web v2 --steps 20,40,60,100 ${checks}`, { timeout: 200_000 });
  await rampIs(ns, { step: 2 });
  await product.stop('SIGKILL');
  // Longer than the steps that are left would take, were the time made up for.
  await sleep(6000);
  await product.start();

  await attached.ok();
  expect(sharesOfV2(await routes.stop())).toEqual([20, 40, 60, 100]);
  const history: Json[] = (await ns.get('Split', 'web')).status.history;
  expect(history.flatMap(({ summary }) => /step (\d)/.exec(summary)?.[1] ?? [])).toEqual(['1', '2', '3', '4']);
});

test('with Prometheus stopped the ramp never advances, and with the server stopped too it can be aborted', async ({
  ns,
  sandbox,
  product,
  expect,
}) => {
  await twoVersions(ns);
  ns.load();
  await ns.plugin(`ramp web v2 --steps 20:pause,100 ${checks} --detach`).ok();
  await eventually(async () => (await ns.get('Split', 'web')).status.rampProgress.checks[0].verdict === 'Pass');
  await sandbox.prometheus.stop();
  await eventually(async () => (await ns.plugin('get web')).stdout.includes('no data: cannot reach Prometheus'));
  await ns.plugin('resume web').ok();
  await consistently(async () => expect(shareOfV2(await ns.get('HTTPRoute', 'web'))).toBe(20), 5000);

  await product.stop();
  await ns.plugin('abort web --direct').ok();
  expect(shareOfV2(await ns.get('HTTPRoute', 'web'))).toBe(0);
  await product.start();
  await rampIs(ns, { phase: 'Aborted' });
});

// The receiver is set for the whole installation, so it would hear of other tests' ramps.
test('a receiver hears of each step in order, and holds nothing up by not answering', async ({
  ns,
  sandbox,
  expect,
}) => {
  const heard: Json[] = [];
  const held: (() => unknown)[] = [];
  let isAnswering = false;
  const receiver = createServer((request, response) => {
    void json(request).then((body) => {
      heard.push(body as Json);
      if (isAnswering) response.end();
      else held.push(() => response.end());
    });
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const system = sandbox.api.in(productNamespace);
  onTestFinished(async () => {
    receiver.close().closeAllConnections();
    await system.delete('Secret', 'trafficsplit-notify');
  });
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/hook`;
  await system.apply({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'trafficsplit-notify' },
    stringData: { url },
  });

  await twoVersions(ns);
  await ns.plugin('ramp web v2 --steps 10:0s,100').ok();
  isAnswering = true;
  for (const answer of held) answer();
  await eventually(() => heard.at(-1)?.event === 'RampCompleted');
  // One that was not answered in time comes again.
  const events = [...new Set(heard.map(({ event, step }) => (event === 'RampStep' ? step : event)))];
  expect(events).toEqual(['RampStarted', 1, 2, 'RampCompleted']);
  expect(heard.at(-1)).toMatchObject({ namespace: ns.name, service: 'web', weights: [{ version: 'v2', weight: 100 }] });
});
