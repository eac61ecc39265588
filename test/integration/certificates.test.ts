import { X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { trustedByAll } from '../../certs/bundle.ts';
import { ManagedCertificates } from '../../certs/managed.ts';
import { background, eventually, FakeApi, reply } from '../unit/kube/fake-api.ts';

vi.setConfig({ testTimeout: 40_000 });

const HOOKS = 'mutatingwebhookconfigurations';
const TRUST_DELAY_MS = 200;
const install = (api, url = 'https://127.0.0.1:8443') =>
  api.put(HOOKS, {
    metadata: { name: 'hooks' },
    webhooks: ['a', 'b'].map((name) => ({ name, clientConfig: { url } })),
  });
const bundleOf = (api) => trustedByAll(api.read(HOOKS, 'hooks'));
const verifies = (cert, bundle) =>
  bundle.some((ca) => new X509Certificate(cert).verify(new X509Certificate(ca).publicKey));
const editSecret = (api, data, metadata = {}) => {
  const secret = api.read('secrets', 'tls');
  return api.put('secrets', { metadata: { ...secret.metadata, ...metadata }, data: { ...secret.data, ...data } });
};

async function replica(api, options = {}) {
  const served = [];
  const errors = [];
  const source = new ManagedCertificates(await api.client(), {
    namespace: 'ours',
    secretName: 'tls',
    configurationName: 'hooks',
    trustDelayMs: TRUST_DELAY_MS,
    overlapMs: 1000,
    onError: (error) => errors.push(error.message),
    ...options,
  });
  background((signal) =>
    source.run(signal, ({ cert }) => served.push({ cert, at: performance.now(), bundle: bundleOf(api) })),
  );
  const ready = () => eventually(() => expect(source.problem()).toBeUndefined());
  const serves = (count) => eventually(() => expect(served).toHaveLength(count));
  return { source, served, errors, ready, serves };
}

async function running(options?) {
  const api = await FakeApi.start();
  install(api);
  const one = await replica(api, options);
  await eventually(() => expect(bundleOf(api)).toHaveLength(1));
  return { api, ...one };
}

function skipDays(days) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + days * 86_400_000 });
  onTestFinished(() => vi.useRealTimers());
}

test('replicas that start together agree on one certificate, and then write nothing', async () => {
  const api = await FakeApi.start();
  install(api);
  const all = await Promise.all([replica(api), replica(api)]);
  await Promise.all(all.map(({ ready }) => ready()));
  const writes = api.writes.length;
  all.push(await replica(api));
  await all[2].ready();
  expect(new Set(all.flatMap(({ served }) => served.map(({ cert }) => cert))).size).toBe(1);
  expect(verifies(all[0].served[0].cert, bundleOf(api))).toBe(true);
  expect([api.writes.length, all.flatMap(({ errors }) => errors)]).toEqual([writes, []]);
});

test.each([
  ['is deleted', (api) => api.remove('secrets', 'tls')],
  ['loses its CA key', (api) => editSecret(api, { 'ca.key': btoa('junk') })],
  ['holds an ageing CA', (api) => [skipDays(25), editSecret(api, {})]],
])('when the Secret %s, the new CA is trusted before use and the old one dropped after', async (_, fault) => {
  const { api, served, serves } = await running({ authorityLifetimeMs: 30 * 86_400_000 });
  const bundleWrites = [];
  api.intercept = ({ method, path }) => {
    if (method === 'PUT' && path.includes(HOOKS)) bundleWrites.push(performance.now());
  };
  fault(api);
  await serves(2);
  const [before, after] = served;
  expect([verifies(before.cert, after.bundle), verifies(after.cert, after.bundle)]).toEqual([true, true]);
  expect(after.at - bundleWrites[0]).toBeGreaterThanOrEqual(TRUST_DELAY_MS);
  await eventually(() => expect(bundleOf(api)).toHaveLength(1));
  expect([verifies(before.cert, bundleOf(api)), verifies(after.cert, bundleOf(api))]).toEqual([false, true]);
});

test('the certificate is renewed by itself before it expires, under the same CA', async () => {
  const { api, served } = await running({ servingLifetimeMs: 2000 });
  const bundle = bundleOf(api);
  await eventually(() => expect(served.length).toBeGreaterThan(1));
  expect([bundleOf(api), verifies(served[1].cert, bundle)]).toEqual([bundle, true]);
});

test('a re-apply that wipes the bundle and changes the host is followed', async () => {
  const { api, served, serves } = await running();
  const bundle = bundleOf(api);
  install(api, 'https://hook.test');
  await serves(2);
  await eventually(() => expect(bundleOf(api)).toEqual(bundle));
  expect(new X509Certificate(served[1].cert).subjectAltName).toBe('DNS:hook.test');
});

test('with no right to create the Secret, it says so, keeps its bundle, and fills an empty one', async () => {
  const { api, errors, serves } = await running();
  const bundle = bundleOf(api);
  api.intercept = ({ method }, response) => ['POST', 'PATCH'].includes(method) && reply(response, 403);
  api.remove('secrets', 'tls');
  install(api);
  await eventually(() => expect(errors[0]).toMatch(/kubectl create secret generic tls -n ours/));
  expect(bundleOf(api)).toEqual(bundle);
  api.put('secrets', { metadata: { namespace: 'ours', name: 'tls', labels: { kept: 'yes' } } });
  await serves(2);
  expect(api.read('secrets', 'tls').metadata).toMatchObject({
    labels: { kept: 'yes' },
    annotations: { 'trafficsplit.dev/format-version': '1' },
  });
});

test('a Secret in a newer format is never written', async () => {
  const { api, errors } = await running();
  const newer = editSecret(api, { 'tls.key': '' }, { annotations: { 'trafficsplit.dev/format-version': '2' } });
  await eventually(() => expect(errors[0]).toMatch(/newer version/));
  expect(api.read('secrets', 'tls')).toEqual(newer);
});

test('it is unready until the bundle trusts it, and stays ready through an outage', async () => {
  const api = await FakeApi.start();
  const { source, serves, ready } = await replica(api);
  await eventually(() => expect(source.problem()).toMatch(/hooks is missing/));
  api.intercept = ({ method }, response) => method === 'PUT' && reply(response, 403);
  install(api);
  await serves(1);
  await eventually(() => expect(source.problem()).toMatch(/403/));
  api.intercept = undefined;
  await ready();
  await api.stop();
  await sleep(200);
  expect(source.problem()).toBeUndefined();
});
