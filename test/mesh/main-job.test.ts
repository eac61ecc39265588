import { exposedVirtualService, test } from '../support/mesh.ts';
import { runningSplit } from '../support/routes.ts';

test('three versions divide as set, by sidecar and by gateway', async ({ ns, sidecar, gateway, expect }) => {
  await runningSplit(ns, ['v1', 'v2', 'v3'], exposedVirtualService('web', ns.host));
  for (const proxy of [sidecar, gateway]) await proxy.dividesAs({ v1: 100 });

  await ns.plugin('set web v1=60 v2=30 v3=10').ok();
  for (const proxy of [sidecar, gateway]) {
    await proxy.dividesAs({ v1: 60, v2: 30, v3: 10 }, { count: 500 });
    expect(await proxy.count(new RegExp(`subset-v3.web.${ns.name}.*upstream_rq_total$`))).toBeGreaterThan(0);
    expect(JSON.stringify(await proxy.configDump('dynamic_route_configs'))).toContain(`subset-v3|web.${ns.name}`);
    expect(await proxy.count(/update_rejected$/)).toBe(0);
  }
});
