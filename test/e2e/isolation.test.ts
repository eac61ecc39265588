/** A fault reaches only the object that has it. */
import type { Json } from '../sandbox/kinds.ts';
import {
  deployment,
  eventually,
  httpRoute,
  ingressRoute,
  sleep,
  type TestNamespace,
  test,
  virtualService,
} from '../support/cluster.ts';
import { weightsIn } from '../support/routes.ts';
import { annotate, RECORD, splitAt, statusWith, trafficIs, versionsReady } from './web-split.ts';

/** Leaves no room for another Service, and deploys a v3 that needs one. */
async function deployPastQuota(ns: TestNamespace): Promise<Json> {
  const services = String((await ns.list('Service')).length);
  await ns.create({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'full' },
    spec: { hard: { services } },
  });
  await eventually(async () => (await ns.get('ResourceQuota', 'full')).status?.used?.services === services);
  await ns.apply(deployment('web', 'v3'));
  await versionsReady(ns, 'v3');
  return statusWith(ns, /Service\/web-v3.*exceeded quota: full/);
}

test('a backend that a quota refuses stops no rollback, and is retried slowly', async ({ ns, expect }) => {
  const other = { host: `other.${ns.host}` };
  await splitAt(ns, { v1: 50, v2: 50 }, httpRoute('web', ns.host), ingressRoute('web', other.host));
  expect(await deployPastQuota(ns)).toMatchObject({ traffic: 'v1=50 v2=50' });

  await ns.plugin('rollback web --to v1').ok();
  await Promise.all([ns.dividesAs({ v1: 100 }), ns.dividesAs({ v1: 100 }, other)]);
  await ns.plugin('rollback web --to v2 --direct').ok();
  await Promise.all([ns.dividesAs({ v2: 100 }), ns.dividesAs({ v2: 100 }, other)]);
  await trafficIs(ns, 'v2=100');

  const since = Date.now();
  await sleep(3000);
  expect((await ns.writes({ since })).filter(({ code }) => code === 403).length).toBeLessThanOrEqual(3);
});

test('a backend that a quota refuses stops no failover, and takes no traffic until it is made', async ({
  ns,
  expect,
}) => {
  await splitAt(ns, { v1: 50, v2: 50 }, httpRoute('web', ns.host));
  await deployPastQuota(ns);
  await ns.setPods('web-v2', { ready: false });
  await ns.dividesAs({ v1: 100 });
  await trafficIs(ns, 'v1=100');

  expect(await ns.plugin('set web v1=50 v2=0 v3=50')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('exceeded quota: full'),
  });
  expect((await ns.sendMany(100)).versions).toEqual({ v1: 100 });

  await ns.delete('ResourceQuota', 'full');
  await ns.plugin('set web v1=40 v2=0 v3=60').ok();
  await ns.dividesAs({ v1: 40, v3: 60 });
});

interface Obstacle {
  /** A pattern for the cause that the status must give. */
  cause: string;
  /** Makes the API server refuse changes to the HTTPRoute `first`, and gives the way to end that. */
  raise(ns: TestNamespace): Promise<() => Promise<void>>;
}

const ANNOTATIONS_LIMIT = 256 * 1024;

const OBSTACLES: Record<string, Obstacle> = {
  'an admission policy': {
    cause: 'this route is frozen',
    async raise(ns) {
      const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: ns.name } };
      const rule = { apiGroups: ['gateway.networking.k8s.io'], apiVersions: ['*'], resources: ['httproutes'] };
      const matchConstraints = {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } },
        resourceRules: [{ ...rule, operations: ['UPDATE'], resourceNames: ['first'] }],
      };
      const validations = [{ expression: 'false', message: 'this route is frozen' }];
      const policy = { ...common, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints, validations } };
      const spec = { policyName: ns.name, validationActions: ['Deny'] };
      const binding = { ...common, kind: 'ValidatingAdmissionPolicyBinding', spec };
      const isRefused = (): Promise<boolean> =>
        annotate(ns, 'HTTPRoute', 'first', { probe: String(Date.now()) }).then(
          () => false,
          (error: Error) => error.message.includes('this route is frozen'),
        );
      await ns.sandbox.api.apply(policy, binding);
      await eventually(isRefused);
      return async () => {
        for (const object of [binding, policy]) await ns.sandbox.api.delete(object, ns.name);
        await eventually(async () => !(await isRefused()));
      };
    },
  },
  'full annotations': {
    cause: 'annotations .* Kubernetes allows 256 KiB',
    async raise(ns) {
      const { annotations } = (await ns.get('HTTPRoute', 'first')).metadata;
      const used = Buffer.byteLength(
        Object.entries({ ...annotations, notes: '' })
          .flat()
          .join(''),
      );
      await annotate(ns, 'HTTPRoute', 'first', { notes: 'x'.repeat(ANNOTATIONS_LIMIT - used) });
      return () => annotate(ns, 'HTTPRoute', 'first', { notes: null });
    },
  },
};

for (const [name, obstacle] of Object.entries(OBSTACLES)) {
  test(`only the route with ${name} is stuck, and it is named`, async ({ ns, expect }) => {
    const first = { host: `first.${ns.host}` };
    const routes = [httpRoute('web', first.host, { name: 'first' }), httpRoute('web', ns.host, { name: 'second' })];
    await splitAt(ns, { v1: 100, v2: 0 }, ...routes);
    const lift = await obstacle.raise(ns);

    const { code, stderr } = await ns.plugin('set web v2=50');
    await ns.dividesAs({ v1: 50, v2: 50 });
    await ns.dividesAs({ v1: 100 }, first);
    expect([code, stderr]).toEqual([1, expect.stringContaining('HTTPRoute/first')]);
    const status = await statusWith(ns, new RegExp(`HTTPRoute/first.*${obstacle.cause}`));
    expect(status.phase).toBe('Degraded');
    expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Applied', status: 'False' }));
    expect(JSON.stringify(status.findings)).not.toContain('HTTPRoute/second');

    await lift();
    await ns.plugin('set web v2=60').ok();
    await ns.dividesAs({ v1: 40, v2: 60 }, first);
  });
}

test('malformed records in another namespace stop no shift, rollback, failover or doctor', async ({
  ns,
  newNamespace,
  expect,
}) => {
  await splitAt(ns, { v1: 100, v2: 0 }, httpRoute('web', ns.host));
  const elsewhere = await newNamespace();
  const faults = [{ aliases: {} }, { aliases: [null] }, { plain: 7 }, { rules: {} }, { split: { spec: null } }];
  for (const [index, fault] of faults.entries()) {
    const services = [{ namespace: ns.name, service: 'web', weights: [], backends: [], ...fault }];
    const annotations = { [RECORD]: JSON.stringify({ format: 1, serial: 1, edits: {}, services }) };
    await elsewhere.create(virtualService(`unrelated-${index}`, { annotations }));
  }

  await ns.plugin('set web v2=50').ok();
  await ns.dividesAs({ v1: 50, v2: 50 });
  await ns.setPods('web-v1', { ready: false });
  await ns.dividesAs({ v2: 100 });
  await ns.setPods('web-v1', { ready: true });
  await trafficIs(ns, 'v1=50 v2=50');
  await ns.plugin('rollback web --to v1 --direct').ok();
  expect(weightsIn(await ns.get('HTTPRoute', 'web'))).toEqual({ v1: 100 });
  await ns.dividesAs({ v1: 100 });
  await ns.splitIs('web');
  expect(await ns.plugin('doctor web')).toMatchObject({ code: 0, stderr: '' });
});
