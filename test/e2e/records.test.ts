/** No edit to a route, or to its record, changes the split or takes the route out of it. */
import type { Json } from '../sandbox/kinds.ts';
import { httpRoute, service, type TestNamespace, test, toYaml } from '../support/cluster.ts';
import { routeSays, weightsIn } from '../support/routes.ts';
import { annotate, exported, RECORD, shift, splitAt } from './web-split.ts';

function applyFile(ns: TestNamespace, object: Json): Promise<{ stderr: string }> {
  return ns.kubectl('apply -f -', { stdin: toYaml(object) }).ok();
}

/** An export at 50/50, whose record has been through more changes than a new route's. */
async function exportAfterShifts(ns: TestNamespace): Promise<Json> {
  await splitAt(ns, { v1: 90, v2: 10 }, httpRoute('web', ns.host));
  for (const v2 of [20, 30, 40, 50]) await shift(ns, { v1: 100 - v2, v2 });
  return exported(await ns.get('HTTPRoute', 'web'));
}

/** Applies the export over a route at v1=100, and gives the weights of every revision and the requests meanwhile. */
async function applyOver(ns: TestNamespace, copy: Json): Promise<Json> {
  await routeSays(ns, 'HTTPRoute', 'web', { v1: 100 });
  await ns.dividesAs({ v1: 100 });
  const [recording, load] = [await ns.record('HTTPRoute', 'web'), ns.load()];
  await applyFile(ns, copy);
  await ns.splitIs('web');
  await ns.dividesAs({ v1: 100 });
  const stored = (await recording.stop()).map((route) => JSON.stringify(weightsIn(route)));
  const { versions, failures } = await load.stop();
  return { stored: [...new Set(stored)], reached: Object.keys(versions), failures };
}

const UNMOVED = { stored: ['{"v1":100}'], reached: ['v1'], failures: [] };

test('an export applied over a recreated route brings no old weights back', async ({ ns, expect }) => {
  const copy = await exportAfterShifts(ns);
  await shift(ns, { v1: 100 });
  await ns.delete('HTTPRoute', 'web');
  await ns.apply(httpRoute('web', ns.host));
  expect(await applyOver(ns, copy)).toEqual(UNMOVED);
});

test("another namespace's export brings no weights with it", async ({ ns, newNamespace, expect }) => {
  const [copy] = await Promise.all([
    newNamespace().then(exportAfterShifts),
    splitAt(ns, { v1: 100, v2: 0 }, httpRoute('web', ns.host)),
  ]);
  expect(await applyOver(ns, { ...copy, spec: { ...copy.spec, hostnames: [ns.host] } })).toEqual(UNMOVED);
  await shift(ns, { v2: 100 });
  await ns.dividesAs({ v2: 100 });
});

test('a taken-over route goes on carrying the split when its file names only one version', async ({ ns, expect }) => {
  const file = (...versions: string[]): Json => {
    const backendRefs = versions.map((version) => ({ name: `web-${version}`, port: 80 }));
    return httpRoute('web', ns.host, { rules: [{ backendRefs }] });
  };
  for (const serviceVersion of ['v1', 'v2', 'v3']) {
    await ns.apply(service('web', { name: `web-${serviceVersion}`, selector: { app: 'web', serviceVersion } }));
  }
  await applyFile(ns, file('v2', 'v3'));
  await splitAt(ns, { v1: 0, v2: 0, v3: 100 });
  await ns.dividesAs({ v3: 100 });
  const load = ns.load();

  await applyFile(ns, file('v3'));
  await ns.splitIs('web');
  expect((await applyFile(ns, file('v1'))).stderr).toContain('the weights of web stay at v3=100');
  await ns.dividesAs({ v3: 100 });
  const { versions, total } = await load.stop();
  expect(versions).toEqual({ v3: total });

  await ns.plugin('set web v1=30').ok();
  await ns.dividesAs({ v1: 30, v3: 70 });
  await ns.plugin('rollback web --to v1').ok();
  await ns.dividesAs({ v1: 100 });
});

const SPOILT_RECORDS = {
  emptied: '{}',
  'replaced by a blank one': JSON.stringify({ format: 1, serial: 999, edits: {}, services: [] }),
};

for (const [how, record] of Object.entries(SPOILT_RECORDS)) {
  test(`a route whose record is ${how} while one version has everything still rolls back`, async ({ ns, expect }) => {
    await splitAt(ns, { v1: 0, v2: 100 }, httpRoute('web', ns.host));
    await annotate(ns, 'HTTPRoute', 'web', { [RECORD]: record });
    await ns.dividesAs({ v2: 100 });
    await ns.plugin('rollback web --to v1').ok();
    await ns.dividesAs({ v1: 100 });
    const { routes } = (await ns.splitIs('web')).status;
    expect(routes).toContainEqual(expect.objectContaining({ kind: 'HTTPRoute', role: 'adopted' }));
  });
}
