import { deployment, eventually, httpRoute, service, test, toYaml, virtualService } from '../support/cluster.ts';
import { routeSays, runningSplit, weightsIn } from '../support/routes.ts';

test('with the server down, only writes that would misroute traffic are refused, and --direct shifts it', async ({
  ns,
  newNamespace,
  sandbox,
  product,
  expect,
}) => {
  const doomed = await newNamespace();
  const routes = [httpRoute('web', ns.host), virtualService('web')];
  await ns.kubectl('apply --server-side -f -', { stdin: toYaml(...routes) }).ok();
  await Promise.all([runningSplit(ns, ['v1', 'v2'], virtualService('unrelated')), runningSplit(doomed, ['v1'])]);
  await ns.plugin('set web v2=20').ok();
  await product.stop('SIGKILL');
  await sandbox.kubectl(['delete', 'namespace', doomed.name, '--wait=false']).ok();

  const refused = async (command, object, webhook) => {
    const { code, stderr } = await ns.kubectl(`${command} -f -`, { stdin: toYaml(object) });
    expect([code, stderr]).toEqual([1, expect.stringContaining(webhook)]);
  };
  await refused('apply', deployment('web', 'v3'), 'keep-version-label');
  await refused('replace', deployment('web', 'v2'), 'keep-version-label');
  for (const command of ['apply --server-side', 'replace']) {
    await refused(command, routes[0], 'keep-gateway-api-weights');
    await refused(command, routes[1], 'keep-istio-weights');
  }

  const edit = (kind, op, path, value) =>
    ns.kubectl(['patch', kind, 'web', '--type=json', '-p', JSON.stringify([{ op, path, value }])]).ok();
  await ns.apply(deployment('other'), deployment('web', 'v4', { podLabels: { serviceVersion: 'v4' } }));
  await ns.kubectl('set image deployment/web-v4 app=web:newer').ok();
  await ns.kubectl('annotate httproute web note=fine').ok();
  await ns.kubectl('delete deployment web-v4').ok();

  const unanswered = await ns.plugin('set web v2=40 --timeout 1s');
  expect([unanswered.code, unanswered.stderr]).toEqual([3, expect.stringContaining('--direct')]);
  await ns.plugin('set web v2=50 --direct').ok();
  expect(weightsIn(await ns.get('VirtualService', 'web'))).toEqual({ v1: 50, v2: 50 });
  await ns.dividesAs({ v1: 50, v2: 50 });
  await edit('httproute', 'add', '/spec/hostnames/-', `www.${ns.host}`);
  await edit('virtualservice.networking.istio.io', 'add', '/spec/http/0/timeout', '3s');
  await edit('virtualservice.networking.istio.io', 'add', '/spec/http/0', {
    match: [{ uri: { prefix: '/old' } }],
    route: [{ destination: { host: 'legacy' } }],
  });
  await eventually(async () => expect(await sandbox.api.find('Namespace', doomed.name)).toBeUndefined());

  await product.start();
  await ns.plugin('set web v2=60').ok();
  const route = await routeSays(ns, 'VirtualService', 'web', { v1: 40, v2: 60 });
  expect(route.spec.http).toMatchObject([{ route: [{ destination: { host: 'legacy' } }] }, { timeout: '3s' }]);
});

test('the drain time survives a restart, and a restart on a converged cluster writes nothing', async ({
  ns,
  product,
  expect,
}) => {
  await product.launch({ flags: ['--drain-time', '6s'] });
  await runningSplit(ns, ['v1', 'v2']);
  await ns.delete('Deployment', 'web-v2');
  const backend = async () => (await ns.list('Service')).find(({ spec }) => spec.selector.serviceVersion === 'v2');
  const unusedSince = async () =>
    JSON.parse((await backend()).metadata.annotations['trafficsplit.dev/stamps'])[0].unusedSince;
  const stamp = await eventually(async () => (await unusedSince()) ?? false);
  const recording = await ns.record('Service', (await backend()).metadata.name);

  await product.stop('SIGKILL');
  await product.start();
  await eventually(async () => expect(await backend()).toBeUndefined());
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(stamp) + 6000);
  expect(await recording.stop()).toHaveLength(1);

  await eventually(async () => !JSON.stringify(await ns.list('HTTPRoute')).includes('v2'));
  await eventually(async () => !JSON.stringify(await ns.list('VirtualService')).includes('v2'));
  await product.stop();
  const before = (await ns.writes()).length;
  await product.start();
  await ns.apply(service('probe'), deployment('probe', 'v1'));
  await ns.splitIs('probe');
  expect((await ns.writes()).slice(before).filter(({ name }) => name?.startsWith('web'))).toEqual([]);
});
