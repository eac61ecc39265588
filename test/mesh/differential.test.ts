import { istio as reader } from '../contract/meshes/istio.ts';
import { gatewayApi, istio } from '../differential/apis.ts';
import { playDifferential, TIMEOUT_MS } from '../differential/referee.ts';
import type { Json } from '../sandbox/kinds.ts';
import { refusalOf, sharedGateway, test } from '../support/mesh.ts';

const options = { timeout: TIMEOUT_MS, concurrent: true };

test('Envoy answers for random HTTPRoutes as it did before opt-in', options, ({ ns, expect }) =>
  playDifferential({ ns, expect, api: gatewayApi }, 5),
);

test('so it does for random VirtualServices, and as the contract suite reads them', options, async ({ ns, expect }) => {
  const written = new Set<Json>();
  const witness = (objects, host, request, { status, image, version, path }) => {
    const read = reader.read(objects, {
      ...request,
      caller: 'ingress',
      host,
      namespace: ns.name,
      from: sharedGateway.namespace,
    });
    const app = image?.split(':')[0];
    const about = `${host} ${JSON.stringify(request)}`;
    const answered = status === 200 ? [app, `${app}/${version}`] : [String(status)];
    expect(
      Object.keys(read.shares).filter((to) => answered.includes(to)),
      about,
    ).toHaveLength(1);
    expect(read.path, about).toBe(path?.split('?')[0]);
    for (const object of objects) if (object.kind !== 'Service') written.add(object);
  };
  await playDifferential({ ns, expect, api: istio, witness }, 5);
  for (const object of written) expect(await refusalOf(object), JSON.stringify(object)).toBeUndefined();
});
