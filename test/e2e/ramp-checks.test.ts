/** Ramps under load, judged by the real Prometheus scraping the real Traefik. */
import {
  consistently,
  deployment,
  eventually,
  httpRoute,
  ingressRoute,
  productNamespace,
  service,
  split,
  type TestNamespace,
  test,
} from '../support/cluster.ts';
import { rampIs, sharesOfV2, twoVersions } from '../support/ramps.ts';

const pace = '--interval 4s --min-requests 5';

/** Makes a Service for each version, as a user would, and gives the entries of a route that splits between them. */
async function ownServices(ns: TestNamespace) {
  const entries = [100, 0].map((weight, index) => ({ name: `web-v${index + 1}`, port: 80, weight }));
  await ns.apply(
    ...entries.map(({ name }) => service('web', { name, selector: { app: 'web', serviceVersion: name.slice(4) } })),
  );
  return entries;
}

test('a healthy version reaches 100%, and no request fails', async ({ ns, expect }) => {
  await twoVersions(ns);
  const load = ns.load();
  const routes = await ns.record('HTTPRoute', 'web');
  const checks = '--check error-rate<1% --check p99<5s --check error-rate<2x';
  const { stdout } = await ns.plugin(`ramp web v2 --steps 25,50,100 ${pace} ${checks}`).ok();

  expect(stdout).toMatch(/step 2 of 3: v2 at 50%\n.* \ds left/);
  expect(stdout).toMatch(/error-rate<1% ok: 0%, as 0 of \d+ requests failed/);
  expect(sharesOfV2(await routes.stop())).toEqual([25, 50, 100]);
  await ns.dividesAs({ v2: 100 });
  expect((await load.stop()).failures).toEqual([]);

  const { spec, status } = await ns.get('Split', 'web');
  expect(spec.weights).toEqual([{ version: 'v1', weight: 100 }]);
  const history = status.history.map(({ summary }: { summary: string }) => summary).join('\n');
  expect(history).toMatch(/started[^]*step 1 of 3[^]*step 2 of 3[^]*step 3 of 3[^]*completed/);
  await eventually(async () => {
    const reasons = (await ns.list('Event')).map(({ reason }) => reason);
    expect(reasons).toEqual(expect.arrayContaining(['RampStarted', 'RampStep', 'RampCompleted']));
  });
});

test('a version that answers 500s is rolled back, and the command says why', async ({ ns, expect }) => {
  const backendRefs = await ownServices(ns);
  await twoVersions(ns, { errorRate: 0.5 }, (name, host) => httpRoute(name, host, { rules: [{ backendRefs }] }));
  ns.load();
  const routes = await ns.record('HTTPRoute', 'web');
  const { code, stderr } = await ns.plugin(`ramp web v2 --steps 25,100 ${pace} --check error-rate<1%`);
  expect(stderr).toMatch(/rolled back at step 1 of 2: error-rate<1% failed with [\d.]+%/);
  expect(code).toBe(4);
  expect(sharesOfV2(await routes.stop())).toEqual([25, 0]);
  await ns.dividesAs({ v1: 100 });
});

test('a version that never answers is rolled back, and doctor and kubectl show that', async ({ ns, expect }) => {
  await twoVersions(ns, { delay: 20_000 });
  ns.load({ patience: 1000 });
  const { code, stderr } = await ns.plugin('ramp web v2 --steps 50,100 --interval 10s --check success-rate>99%');
  expect(stderr).toMatch(/rolled back at step 1 of 2: success-rate>99% failed with 0%, as (\d+) of \1 requests failed/);
  expect(code).toBe(4);
  expect((await ns.plugin('doctor web')).stdout).toMatch(/warning .*rolled back at step 1/);
  expect((await ns.kubectl('get splits').ok()).stdout).toMatch(/RAMP[^]*v2 RolledBack/);
});

test('a version with 0.2% errors, one of them early, completes', async ({ ns, expect }) => {
  await twoVersions(ns, { errorRate: 0.002 });
  // Until the gateway has the adopted route, v2 gets requests too.
  await ns.dividesAs({ v1: 100 });
  await ns.setPods('web-v2', { earlyError: ((await ns.received()).v2 ?? 0) + 8 });
  const load = ns.load({ rate: 60 });
  const { stdout } = await ns.plugin(`ramp web v2 --steps 25,50,100 ${pace} --check error-rate<1%`).ok();
  expect(stdout).toMatch(/error-rate<1% not sure yet: [\d.]+%, as 1 of \d+ requests failed/);
  expect((await load.stop()).failures.length).toBeGreaterThan(0);
});

test('a healthy gRPC version completes', async ({ ns, expect }) => {
  const ports = { grpc: 9090 };
  const { spec } = httpRoute('web', ns.host);
  await ns.apply(
    split('web', { v1: 100 }),
    service('web', { ports: [{ name: 'grpc', port: 80, targetPort: 'grpc', appProtocol: 'kubernetes.io/h2c' }] }),
    { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'GRPCRoute', metadata: { name: 'web' }, spec },
    ...['v1', 'v2'].map((version) => deployment('web', version, { ports })),
  );
  await ns.rolledOut();
  await ns.splitIs('web');
  const call = { path: '/shop.Cart/Get', grpc: true };
  await ns.reachable(call);
  const load = ns.load({ rate: 20, ...call });
  const { stdout } = await ns.plugin(`ramp web v2 --steps 50,100 ${pace} --check error-rate<1%`).ok();
  expect(stdout).toMatch(/ok: 0%, as 0 of [1-9]\d* requests failed/);
  expect((await load.stop()).failures).toEqual([]);
});

test("a stream's lifetime is no latency", async ({ ns, expect }) => {
  await twoVersions(ns);
  ns.load({ rate: 20 });
  const streams = ns.load({ rate: 10, headers: { accept: 'text/event-stream' } });
  await ns.plugin('ramp web v2 --steps 100 --interval 6s --check p90<1s').ok();
  expect((await streams.stop()).versions.v2).toBeGreaterThan(20);
});

test('a slow version behind an IngressRoute is rolled back unattended', async ({ ns, expect }) => {
  await twoVersions(ns, { delay: 600 }, ingressRoute);
  ns.load();
  await ns.plugin(`ramp web v2 --steps 25,100 ${pace} --check p99<500ms --detach`).ok();
  const { ramp } = await rampIs(ns, { phase: 'RolledBack', step: 1 });
  expect(ramp.message).toMatch(
    /^p99<500ms failed with .*, as (\d+) of \1 requests were slower than the limit \(a version/,
  );
  await ns.dividesAs({ v1: 100 });
});

test("a split written into an IngressRoute is still measured at 100%, under the route's name", async ({
  ns,
  expect,
}) => {
  const services = await ownServices(ns);
  await twoVersions(ns, {}, (name, host) =>
    ingressRoute(name, host, { routes: [{ kind: 'Rule', match: `Host(\`${host}\`)`, services }] }),
  );
  ns.load();
  await ns.plugin(`ramp web v2 --steps 50,100 ${pace} --check error-rate<1% --no-data-limit 30s`).ok();
  expect((await ns.get('IngressRoute', 'web')).spec.routes[0].services).toMatchObject([
    { name: expect.stringMatching(/^web-v2/) },
  ]);
});

test('with no traffic the ramp never advances, and is rolled back at the limit', async ({ ns, expect }) => {
  await twoVersions(ns);
  const routes = await ns.record('HTTPRoute', 'web');
  const flags = '--interval 1s --check error-rate<1% --no-data-limit 6s';
  const { code, stderr } = await ns.plugin(`ramp web v2 --steps 25,100 ${flags}`);
  expect(stderr).toContain('at step 1 of 2: no data for 6s: 0 of 20 requests');
  expect(code).toBe(4);
  expect(sharesOfV2(await routes.stop())).toEqual([25, 0]);
  expect(JSON.parse((await ns.plugin('get web -o json')).stdout).status.ramp.reason).toBe('NoData');
});

test("an operator's query decides a ramp, and one that cannot run moves nothing", async ({ ns, sandbox, expect }) => {
  const requests =
    'sum(increase(traefik_service_requests_total{service=~"{{namespace}}-{{backends}}-.*"}[{{window}}]))';
  const data = { served: requests, broken: 'sum(' };
  await sandbox.api.in(productNamespace).patch('ConfigMap', 'trafficsplit-checks', { data });
  await twoVersions(ns);
  const routes = await ns.record('HTTPRoute', 'web');
  for (const [check, cause] of [
    ['broken<1', 'parse error'],
    ['unheard-of<1', 'trafficsplit-checks'],
  ]) {
    const result = await ns.plugin(`ramp web v2 --steps 50 --check ${check} --detach`);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(cause!) });
  }
  expect(sharesOfV2(await routes.stop())).toEqual([]);

  ns.load();
  await ns.plugin('ramp web v2 --steps 50 --interval 4s --check served>0 --failure-limit 100').ok();
  const failing = await ns.plugin('ramp web v2 --steps 60 --interval 4s --check served<=0');
  expect(failing).toMatchObject({ code: 4, stderr: expect.stringContaining('back at v1=50 v2=50') });
});

test('get shows measured shares and error rates, which steady traffic does not rewrite', async ({ ns, expect }) => {
  await twoVersions(ns, { errorRate: 0.5 });
  await ns.plugin('set web v2=50').ok();
  await eventually(async () => (await ns.send()).version === 'v2');
  ns.load();
  const near = (value: number) => expect.toSatisfy((seen: number) => Math.abs(seen - value) < 12);
  const measured = await eventually(
    async () => {
      const { status } = await ns.get('Split', 'web');
      expect(status.measured.versions).toEqual([
        { name: 'v1', share: near(50), errorRate: 0 },
        { name: 'v2', share: near(50), errorRate: near(50) },
      ]);
      return status.measured;
    },
    { timeout: 120_000 },
  );
  const { stdout } = await ns.plugin('get web').ok();
  expect(stdout).toMatch(/WEIGHT +MEASURED +ERRORS[^]*v1 +1\/1 +50% +[\d.]+% +0% /);
  await consistently(async () => expect((await ns.get('Split', 'web')).status.measured).toEqual(measured), 11_000);
});
