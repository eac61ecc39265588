// The access layer against the real API server, in this process. The product's own server plays no part.
import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import { trustedByAll } from '../../certs/bundle.ts';
import { ManagedCertificates } from '../../certs/managed.ts';
import { connect } from '../../shared/kube/client.ts';
import { discover } from '../../shared/kube/discovery.ts';
import { Informer } from '../../shared/kube/informer.ts';
import {
  CLUSTER_ROLE_BINDINGS,
  CLUSTER_ROLES,
  CONFIG_MAPS,
  CRDS,
  LEASES,
  MUTATING_WEBHOOKS,
  ROLE_BINDINGS,
  ROLES,
  SECRETS,
} from '../../shared/kube/resources.ts';
import { LeaderElection } from '../../webhook/controller/leader.ts';
import { eventually, minimalCrd, test as base } from '../support/cluster.ts';
import https from 'node:https';

const test = base.extend({
  /** Makes clients: the admin, or whom the options say to impersonate. */
  newClient: async ({ sandbox }, use) => {
    const clients = [];
    await use(async (options) => {
      const kubeconfig = sandbox.workspace.kubeconfig('admin');
      clients.push(await connect({ kubeconfig, userAgent: 'test', fieldManager: 'access', ...options }));
      return clients.at(-1);
    });
    for (const client of clients) client.close();
  },
  admin: async ({ newClient }, use) => use(await newClient()),
  /** Starts a loop that takes a signal, and returns what stops it. */
  background: async ({ newClient: _closedAfterwards }, use) => {
    const stops = [];
    await use((loop) => {
      const controller = new AbortController();
      const done = loop(controller.signal);
      stops.push(() => {
        controller.abort();
        return done;
      });
      return stops.at(-1);
    });
    await Promise.all(stops.map((stop) => stop()));
  },
});

const configMap = (ns, name, data = {}, labels = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace: ns.name, name, labels },
  data,
});

test('every verb does what it says, and a dry run nothing', async ({ ns, admin, newClient, expect }) => {
  const address = { resource: CONFIG_MAPS, namespace: ns.name, name: 'a' };
  await admin.create(CONFIG_MAPS, configMap(ns, 'a'), { dryRun: true });
  expect(await admin.get(address)).toBeUndefined();

  const first = await admin.create(CONFIG_MAPS, configMap(ns, 'a', { a: '€' }));
  await admin.patch(address, { type: 'merge', body: { data: { b: '2' } } });
  await admin.patch(address, { type: 'json', body: [{ op: 'add', path: '/data/c', value: '3' }] });
  await admin.patch(address, { type: 'apply', body: configMap(ns, 'a', { b: 'forced' }) });
  await expect(admin.replace(CONFIG_MAPS, first)).rejects.toMatchObject({ status: 409, reason: 'Conflict' });
  await expect(admin.delete(address, { preconditions: { uid: 'other' } })).rejects.toMatchObject({ status: 409 });
  await admin.delete(address, { dryRun: true });
  const { items } = await admin.list(CONFIG_MAPS, { namespace: ns.name, fieldSelector: 'metadata.name=a' });
  expect(items).toMatchObject([{ kind: 'ConfigMap', data: { a: '€', b: 'forced', c: '3' } }]);

  const warnings = [];
  const warned = await newClient({ onWarning: (warning) => warnings.push(warning) });
  await warned.replace(CONFIG_MAPS, { ...items[0], typo: 1 });
  expect(warnings).toEqual(['unknown field "typo"']);

  const stranger = await newClient({ as: 'zoë', asGroups: ['one', 'two'] });
  await expect(stranger.get(address)).rejects.toMatchObject({ status: 403, message: expect.stringContaining('zoë') });
  const review = await stranger.request('/apis/authentication.k8s.io/v1/selfsubjectreviews', {
    method: 'POST',
    body: {},
  });
  expect(review.status.userInfo.groups).toEqual(['one', 'two', 'system:authenticated']);

  await admin.delete(address);
  expect(await ns.find('ConfigMap', 'a')).toBeUndefined();
});

test('a kind is discovered and followed when its CRD arrives, and emptied when it goes', async ({
  ns,
  admin,
  background,
  expect,
}) => {
  const crd = minimalCrd(`${ns.name}.test`, 'Widget', ['v1beta1']);
  const kind = { group: crd.spec.group, kind: 'Widget', plural: 'widgets' };
  const resource = { ...kind, version: 'v1beta1', namespaced: true };
  const discovered = () =>
    discover(admin, [
      { ...kind, versions: ['v1', 'v1beta1'] },
      { ...SECRETS, versions: ['v1'] },
    ]).then(({ served }) => served);
  const errors = [];
  const informer = new Informer(admin, {
    resource,
    labelSelector: 'wanted',
    longestBackoffMs: 300,
    onChange: () => {},
    onError: (error) => errors.push(error.status),
  });
  const names = () => [...informer.values()].map(({ metadata }) => metadata.name);
  background((signal) => informer.run(signal));
  await informer.synced;
  expect([await discovered(), errors[0]]).toEqual([[SECRETS], 404]);

  await admin.create(CRDS, crd);
  await eventually(async () => expect(await discovered()).toEqual([resource, SECRETS]));
  const create = (name) =>
    admin.create(resource, {
      apiVersion: `${kind.group}/v1beta1`,
      kind: 'Widget',
      metadata: { namespace: ns.name, name, labels: { wanted: '' } },
    });
  const a = await eventually(() => create('a'));
  await eventually(() => expect(names()).toEqual(['a']));
  informer.remember(await create('b'));
  expect(names()).toEqual(['a', 'b']);
  informer.remember(await admin.replace(resource, { ...a, metadata: { ...a.metadata, labels: {} } }));
  await eventually(() => expect(names()).toEqual(['b']));

  errors.length = 0;
  await admin.delete({ resource: CRDS, name: crd.metadata.name });
  await eventually(async () => expect([names(), errors.at(-1), await discovered()]).toEqual([[], 404, [SECRETS]]));
});

test('one of two candidates leads, and the other takes over at its shutdown', async ({
  ns,
  admin,
  background,
  expect,
}) => {
  const errors = [];
  const candidates = ['a', 'b'].map((identity) => {
    const election = new LeaderElection(admin, {
      namespace: ns.name,
      name: 'lock',
      identity,
      leaseMs: 600_000,
      retryMs: 200,
      onError: (error) => errors.push(error),
    });
    return { election, stop: background((signal) => election.run(signal, (term) => once(term.signal, 'abort'))) };
  });
  const leaders = () => candidates.filter(({ election }) => election.stillLeading());
  const spec = async () => (await admin.get({ resource: LEASES, namespace: ns.name, name: 'lock' })).spec;
  await eventually(() => spec().then(({ acquireTime, renewTime }) => renewTime > acquireTime));
  expect(leaders()).toHaveLength(1);
  await leaders()[0].stop();
  await eventually(() => leaders().length === 1);
  expect(await spec()).toMatchObject({ holderIdentity: leaders()[0].election.holder, leaseTransitions: 1 });
  expect(errors).toEqual([]);
});

test('with rights on two names only, a lost CA is replaced and no admission fails', async ({
  ns,
  admin,
  newClient,
  background,
  expect,
  onTestFinished,
  sandbox,
}) => {
  const { name } = ns;
  const createForTest = async (resource, fields) => {
    const apiVersion = resource.group ? `${resource.group}/v1` : 'v1';
    const api = resource.namespaced ? ns : sandbox.api;
    await api.create({ apiVersion, kind: resource.kind, metadata: { name }, ...fields });
    onTestFinished(() => api.delete({ apiVersion, kind: resource.kind }, name));
  };
  for (const [role, binding, { group, plural }] of [
    [ROLES, ROLE_BINDINGS, SECRETS],
    [CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS, MUTATING_WEBHOOKS],
  ]) {
    const verbs = ['get', 'list', 'watch', 'update'];
    await createForTest(role, { rules: [{ apiGroups: [group], resources: [plural], resourceNames: [name], verbs }] });
    await createForTest(binding, { roleRef: { kind: role.kind, name }, subjects: [{ kind: 'User', name }] });
  }

  // Each review gets a new connection, and so a new check of the certificate, at the next replica in turn.
  const certificates = [];
  let reviews = 0;
  const server = https.createServer((request, response) => {
    void json(request).then(({ apiVersion, kind, request: { uid } }) => {
      server.setSecureContext(certificates[++reviews % 2]);
      response.writeHead(200, { 'Content-Type': 'application/json', Connection: 'close' });
      response.end(JSON.stringify({ apiVersion, kind, response: { uid, allowed: true } }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  await createForTest(SECRETS, {});
  await createForTest(MUTATING_WEBHOOKS, {
    webhooks: [
      {
        name: `${name}.access.test`,
        clientConfig: { url: `https://127.0.0.1:${server.address().port}` },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] }],
        objectSelector: { matchLabels: { probe: name } },
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy: 'Fail',
        timeoutSeconds: 30,
      },
    ],
  });

  const client = await newClient({ as: name });
  await eventually(() => client.get({ resource: MUTATING_WEBHOOKS, name }));
  const errors = [];
  const sources = [0, 1].map((replica) => {
    const source = new ManagedCertificates(client, {
      namespace: name,
      secretName: name,
      configurationName: name,
      trustDelayMs: 2000,
      overlapMs: 5000,
      onError: (error) => errors.push(error),
    });
    background((signal) => source.run(signal, (certificate) => (certificates[replica] = certificate)));
    return source;
  });
  await eventually(() => sources.every((source) => source.problem() === undefined));
  expect(certificates[1]).toEqual(certificates[0]);
  server.setSecureContext(certificates[0]);
  const admit = () => admin.create(CONFIG_MAPS, configMap(ns, 'probe', {}, { probe: name }), { dryRun: true });
  await eventually(() => admit().then(() => reviews > 0));

  const bundle = async () => trustedByAll(await admin.get({ resource: MUTATING_WEBHOOKS, name }));
  const [oldAuthority] = await bundle();
  const failures = [];
  await ns.patch('Secret', name, { data: { 'ca.key': btoa('junk') } });
  const rotated = async () => {
    await admit().catch((error) => failures.push(error.message));
    return !(await bundle()).includes(oldAuthority);
  };
  await eventually(rotated, { interval: 30 });
  await admit();
  expect({ failures, errors }).toEqual({ failures: [], errors: [] });
  expect(reviews).toBeGreaterThan(3);
  expect(await bundle()).toHaveLength(1);
});
