/** What we generate is mended when its labels or annotations are lost or wrong. */
import type { Json } from '../sandbox/kinds.ts';
import { eventually, httpRoute, ingressRoute, type TestNamespace, test } from '../support/cluster.ts';
import { routeSays } from '../support/routes.ts';
import { annotate, OURS, RECORD, STAMPS, splitAt } from './web-split.ts';

async function generated(ns: TestNamespace): Promise<Json[]> {
  const kinds = ['Service', 'TraefikService', 'DestinationRule', 'VirtualService'];
  return (await Promise.all(kinds.map((kind) => ns.list(kind, OURS)))).flat();
}

/** Each object's identity, and which of our labels and annotations it has. */
function marksOf(objects: Json[]): string[][] {
  return objects.map(({ kind, metadata: { name, uid, labels, annotations } }) => [
    `${kind}/${name} ${uid}`,
    ...Object.keys({ ...labels, ...annotations })
      .filter((key) => key.startsWith('trafficsplit.dev/'))
      .sort(),
  ]);
}

const LOSSES = {
  'stamps and records': { annotations: { [STAMPS]: null, [RECORD]: null } },
  labels: { labels: { [OURS]: null } },
};

for (const [marks, metadata] of Object.entries(LOSSES)) {
  test(`generated objects get their ${marks} back, and go on following the split`, async ({ ns, expect }) => {
    await splitAt(ns, { v1: 80, v2: 20 }, ingressRoute('web', ns.host));
    await eventually(async () => (await ns.get('IngressRoute', 'web')).spec.routes[0].services.length === 1);
    await ns.dividesAs({ v1: 80, v2: 20 });
    const before = await generated(ns);
    expect(new Set(before.map(({ kind }) => kind)).size).toBe(4);
    const load = ns.load({ rate: 20 });

    for (const object of before) await ns.patch(object, object.metadata.name, { metadata });
    await eventually(async () => expect(marksOf(await generated(ns))).toEqual(marksOf(before)));
    await ns.plugin('rollback web --to v1').ok();
    await routeSays(ns, 'VirtualService', 'web-trafficsplit', { v1: 100 });
    expect((await load.stop()).failures).toEqual([]);
    await ns.dividesAs({ v1: 100 });
    await ns.splitIs('web');
  });
}

test('a backend stamped an hour in the future takes traffic all the same', async ({ ns }) => {
  await splitAt(ns, { v1: 100, v2: 0 }, httpRoute('web', ns.host));
  const madeAt = new Date(Date.now() + 3_600_000).toISOString();
  for (const object of await generated(ns)) {
    const stamps: Json[] = JSON.parse(object.metadata.annotations[STAMPS] ?? '[]');
    if (stamps.length === 0) continue;
    const early = JSON.stringify(stamps.map((stamp) => ({ ...stamp, madeAt })));
    await annotate(ns, object, object.metadata.name, { [STAMPS]: early });
  }
  await ns.plugin('set web v2=50').ok();
  await ns.dividesAs({ v1: 50, v2: 50 });
  await routeSays(ns, 'VirtualService', 'web-trafficsplit', { v1: 50, v2: 50 });
});
