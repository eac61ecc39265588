/** The present server takes over from a public release. test/support/upgrade/README.md says what that release had stored. */
import { pathOf } from '../sandbox/kinds.ts';
import {
  auditedWrites,
  eventually,
  httpRoute,
  productNamespace,
  sleep,
  TestNamespace,
  test,
} from '../support/cluster.ts';
import { putInEtcd, storedBy } from '../support/upgrade/stored.ts';

const { namespace, certificate, objects } = storedBy('f40265e');
const splits = objects.filter(({ kind }) => kind === 'Split');
const isOurs = ({ metadata }) => 'trafficsplit.dev/service' in (metadata.labels ?? {});
const usersServices = objects.filter((object) => object.kind === 'Service' && !isOurs(object));

/** How requests divide, for each Service that Traefik serves. */
const SHARES = {
  'gateway-adopted': { v1: 80, v2: 20 },
  'gateway-generated': { v1: 80, v2: 20 },
  'traefik-adopted': { v1: 80, v2: 20 },
  'traefik-generated': { v1: 80, v2: 20 },
  'taken-over': { v1: 80, v2: 20 },
  relabelled: { v3: 80, v2: 20 },
  'ramp-completed': { v2: 100 },
  'ramp-removed': { v2: 100 },
  'ramp-rolled-back': { v1: 100 },
  suspended: { v1: 80, v2: 20 },
};
const hostOf = (name: string) => `${name}.${namespace}.test`;

/** Longer than a new backend's propagation delay and an unused one's drain time together. */
const LATE_WRITES_MS = 3500;

/** What a Split's status says that an upgrade must not change. */
function decisionsIn({ metadata, status }) {
  return {
    name: metadata.name,
    weights: status.versions.map(({ name, weight, effectiveWeight }) => ({ name, weight, effectiveWeight })),
    ramp: status.ramp?.phase,
    history: status.history.map(({ revision, summary }) => `${revision} ${summary}`),
  };
}

/** Cuts the certificate Secret down to what the release would have put in it. The recording holds no keys. */
async function useReleasedLayout(ours) {
  const secret = await ours.get('Secret', 'trafficsplit-tls');
  return ours.replace({
    ...secret,
    metadata: { ...secret.metadata, annotations: certificate.annotations },
    data: Object.fromEntries(certificate.fields.map((field) => [field, secret.data[field]])),
  });
}

/** Gives each Service one more pod. A status that counts it shows that the server has planned for that Split. */
async function everySplitIsPlanned(ns: TestNamespace, expect) {
  for (const { metadata } of splits) await ns.patch('Deployment', `${metadata.name}-v1`, { spec: { replicas: 2 } });
  await eventually(async () => {
    const waiting = (await ns.list('Split')).filter(({ status }) => !status.versions.some(({ ready }) => ready === 2));
    expect(waiting.map(({ metadata }) => metadata.name)).toEqual([]);
  });
}

async function removeAll(ns: TestNamespace) {
  ns.end();
  await ns.clear();
  for (const path of new Set(objects.map((object) => pathOf(object, namespace)))) await ns.request('DELETE', path);
}

test('an upgrade writes no route, backend or certificate and fails no request, and set still works', async ({
  sandbox,
  product,
  expect,
  onTestFinished,
}) => {
  const ns = await TestNamespace.create(sandbox, namespace);
  onTestFinished(() => removeAll(ns));
  const ours = sandbox.api.in(productNamespace);
  const divides = (name, shares = SHARES[name]) => ns.dividesAs(shares, { host: hostOf(name), count: 100 });
  await product.stop();
  const secret = await useReleasedLayout(ours);
  await putInEtcd(sandbox, objects);
  await ns.rolledOut();
  for (const name of Object.keys(SHARES)) await divides(name);
  const loads = Object.keys(SHARES).map((name) => [name, ns.load({ host: hostOf(name), rate: 10 })] as const);

  const since = Date.now();
  await product.start();
  await everySplitIsPlanned(ns, expect);
  await sleep(LATE_WRITES_MS);

  const isAllowed = ({ resource, name }) =>
    ['splits/status', 'events', 'leases'].includes(resource) ||
    (resource === 'services' && usersServices.some(({ metadata }) => metadata.name === name));
  const writes = (await auditedWrites(sandbox, { since })).filter((write) =>
    [namespace, productNamespace, undefined].includes(write.namespace),
  );
  expect(writes.filter((write) => !write.dryRun && !isAllowed(write))).toEqual([]);
  for (const { metadata, spec } of usersServices) {
    expect((await ns.get('Service', metadata.name)).spec).toMatchObject(spec);
  }
  expect((await ours.get('Secret', 'trafficsplit-tls')).data).toEqual(secret.data);
  expect((await ns.list('Split')).map(decisionsIn)).toEqual(splits.map(decisionsIn));
  for (const [name, load] of loads) {
    const { failures, versions } = await load.stop();
    expect(failures, name).toEqual([]);
    expect(Object.keys(versions).sort(), name).toEqual(Object.keys(SHARES[name]).sort());
    await divides(name);
  }

  const reapplied = await ns.apply(httpRoute('gateway-adopted', hostOf('gateway-adopted')));
  const stored = objects.find(({ kind, metadata }) => kind === 'HTTPRoute' && metadata.name === 'gateway-adopted');
  expect(reapplied.spec).toEqual(stored.spec);

  // One Service for each provider. Its route is the user's, so the change passes through admission too.
  const routes = {
    'istio-adopted': 'VirtualService',
    'gateway-adopted': 'HTTPRoute',
    'traefik-adopted': 'IngressRoute',
    'gloo-adopted': 'RouteTable',
    'smi-adopted': 'TrafficSplit',
    scripted: { apiVersion: 'projectcontour.io/v1', kind: 'HTTPProxy' },
  };
  const during = ['gateway-adopted', 'traefik-adopted', 'relabelled'].map((name) => ns.load({ host: hostOf(name) }));
  await Promise.all([...Object.keys(routes), 'relabelled'].map((name) => ns.plugin(`set ${name} v2=37`).ok()));
  for (const [name, kind] of Object.entries(routes)) {
    // Traefik's weights are in the relay, and requests show them below.
    if (kind !== 'IngressRoute') expect(JSON.stringify((await ns.get(kind, name)).spec), name).toMatch(/"weight":37\b/);
  }
  await divides('gateway-adopted', { v1: 63, v2: 37 });
  await divides('traefik-adopted', { v1: 63, v2: 37 });
  await divides('relabelled', { v3: 63, v2: 37 });
  for (const load of during) expect((await load.stop()).failures).toEqual([]);
});
