import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { deployWeb, refused } from '../e2e/plugin/web.ts';
import { eventually, httpRoute, productNamespace, test, toYaml } from '../support/cluster.ts';

/** A kubeconfig whose requests pass through here. `step` runs before the answer to each patch of an HTTPRoute. */
async function relay(sandbox, step: (contentType: string, forward: () => Promise<unknown>) => Promise<unknown>) {
  const server = createServer((request, response) => {
    const { method = '', url = '', headers } = request;
    const type = headers['content-type'];
    const forward = async () => sandbox.api.request(method, url, type ? await json(request) : undefined, type);
    void (method === 'PATCH' && url.includes('/httproutes/') ? step(type ?? '', forward) : forward()).then(
      (body) => response.end(JSON.stringify(body)),
      ({ status = 500, message }) => response.writeHead(status).end(JSON.stringify({ kind: 'Status', message })),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = mkdtempSync(join(tmpdir(), 'relay-'));
  onTestFinished(() => {
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });
  const cluster = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  const config = {
    'current-context': 'relay',
    clusters: [{ name: 'relay', cluster }],
    contexts: [{ name: 'relay', context: { cluster: 'relay' } }],
  };
  writeFileSync(join(folder, 'config'), JSON.stringify(config));
  return { env: { KUBECONFIG: join(folder, 'config') } };
}

const rulesManagers = async (ns) =>
  (await ns.get('HTTPRoute', 'web')).metadata.managedFields
    .filter(({ fieldsV1 }) => fieldsV1['f:spec']?.['f:rules'])
    .map(({ manager }) => manager);

test('a --direct write that is cut short finishes or says so, and later writes mend it', async ({
  ns,
  sandbox,
  product,
  expect,
}) => {
  const reapply = () => ns.kubectl('apply --server-side -f -', { stdin: toYaml(httpRoute('web', ns.host)) });
  await reapply().ok();
  await deployWeb(ns);
  await ns.plugin('set web v2=10').ok();
  await product.stop();

  const interrupting = await relay(sandbox, async (type, forward) => {
    const answer = await forward();
    if (type.includes('merge')) {
      command.child.kill('SIGINT');
      await eventually(() => command.output.stderr.includes('interrupted'));
    }
    return answer;
  });
  const command = ns.plugin('set web v2=20 --direct', interrupting);
  expect(await command).toMatchObject(refused(expect, 130, /interrupted: the change is stored/));
  expect(await rulesManagers(ns)).toEqual(['kubectl']);

  const failing = await relay(sandbox, (type, forward) =>
    type.includes('merge') ? forward() : Promise.reject(new Error('broken')),
  );
  const cutShort = async (share) => {
    expect((await ns.plugin(`set web v2=${share} --direct`, failing).ok()).stderr).toMatch(
      /HTTPRoute\/web .* was not finished/,
    );
    expect(await rulesManagers(ns)).toEqual(['trafficsplit-plugin']);
  };
  await cutShort(30);
  await ns.plugin('set web v2=40 --direct').ok();
  expect(await rulesManagers(ns)).toEqual([]);

  await cutShort(50);
  const { managedFields } = (await ns.get('HTTPRoute', 'web')).metadata;
  const asBefore = JSON.stringify(managedFields).replaceAll('trafficsplit-plugin', 'kubectl-trafficsplit');
  await ns.patch('HTTPRoute', 'web', { metadata: { managedFields: JSON.parse(asBefore) } });
  await product.start();
  expect(await reapply()).toMatchObject(refused(expect, 1, /conflict with "kubectl-trafficsplit"/));
  // A suspension changes nothing but the record.
  await ns.plugin('suspend web').ok();
  expect(await rulesManagers(ns)).toEqual([]);
  await ns.plugin('resume web').ok();
  await reapply().ok();
  await ns.dividesAs({ v1: 50, v2: 50 });
});

test("install drops the fields that it had set under the plugin's former name", async ({
  sandbox,
  product,
  expect,
}) => {
  const ours = sandbox.api.in(productNamespace);
  const read = () => ours.get('ConfigMap', 'trafficsplit-config');
  const { apiVersion, kind, metadata, data } = await read();
  const labels = { ...metadata.labels, dropped: 'yes' };
  const stdin = toYaml({
    apiVersion,
    kind,
    metadata: { name: metadata.name, namespace: productNamespace, labels },
    data,
  });
  // As after the earlier release alone, and then as after both in turn.
  for (const isAlone of [true, false]) {
    await sandbox.kubectl('apply --server-side --field-manager kubectl-trafficsplit -f -', { stdin }).ok();
    const managedFields = (await read()).metadata.managedFields.filter(
      ({ manager }) => !isAlone || manager !== 'trafficsplit-plugin',
    );
    await ours.patch(kind, metadata.name, { metadata: { managedFields } });
    await product.install();
    const after = (await read()).metadata;
    expect(after.labels).toEqual(metadata.labels);
    const managers = after.managedFields.map(({ manager }) => manager);
    expect(managers.filter((name) => /trafficsplit/.test(name))).toEqual(['trafficsplit-plugin']);
  }
});
