import { consistently, service, test } from '../support/cluster.ts';
import { generatedIn, runningSplit } from '../support/routes.ts';

// Here, because the shared server's drain time is shorter than one deletion can take on a busy API server.
test('replacing the Service, deleting the Split, or both at once, loses nothing', async ({ ns, product, expect }) => {
  await product.launch({ flags: ['--drain-time', '5s'] });
  await runningSplit(ns, ['v1', 'v2']);
  await ns.plugin('set web v2=30').ok();
  const generated = await generatedIn(ns);
  const staysWhole = (ms) => consistently(async () => expect(await generatedIn(ns)).toEqual(generated), ms);
  const recording = await ns.record('HTTPRoute', 'web');

  for (const kinds of [['Service'], ['Split'], ['Service', 'Split']]) {
    const before = await ns.splitIs('web');
    for (const kind of kinds) await ns.delete(kind, 'web');
    await staysWhole(500);
    if (kinds.includes('Service')) await ns.create(service('web'));
    const after = await ns.splitIs('web');
    expect([after.spec, after.metadata.uid !== before.metadata.uid]).toEqual([before.spec, kinds.includes('Split')]);
  }
  await staysWhole(5500);
  const revisions = (await recording.stop()).map(({ metadata, spec }) => JSON.stringify([metadata.annotations, spec]));
  expect(new Set(revisions).size).toBe(1);
});
