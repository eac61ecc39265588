import { expect, test } from 'vitest';
import { InputError } from '../../../shared/errors.ts';
import { ConnectionError } from '../../../shared/kube/api.ts';
import { discover } from '../../../shared/kube/discovery.ts';
import { SERVICES } from '../../../shared/kube/resources.ts';
import { eventually, FakeApi, reply } from './fake-api.ts';

const web = { resource: SERVICES, namespace: 'shop', name: 'web' };

async function setUp(options?) {
  const api = await FakeApi.start();
  api.put('services', { metadata: { name: 'web', namespace: 'shop' } });
  return { api, client: await api.client(options) };
}

test('calls share one connection', async () => {
  const { api, client } = await setUp();
  for (let i = 0; i < 10; i++) await client.get(web);
  expect(api.connections).toBe(1);
});

test('only a 404 means absent', async () => {
  const { api, client } = await setUp();
  expect(await client.get({ ...web, name: 'other' })).toBeUndefined();
  await client.delete({ ...web, name: 'other' });
  for (const status of [301, 403, 500]) {
    api.intercept = (_, response) => reply(response, status);
    await expect(client.get(web)).rejects.toMatchObject({ status, message: `refused with ${status}` });
    await expect(client.delete(web)).rejects.toMatchObject({ status });
  }
});

test('a name cannot leave its place in the URL', async () => {
  const { api, client } = await setUp();
  await client.get({ ...web, name: 'a?b#c é' });
  for (const name of ['', '..', 'web/status', 'a%2Fb']) {
    await expect(client.delete({ ...web, name })).rejects.toThrow(InputError);
    await expect(client.list(SERVICES, { namespace: name })).rejects.toThrow(InputError);
  }
  expect(api.requests.map(({ path }) => path)).toEqual(['/api/v1/namespaces/shop/services/a%3Fb%23c%20%C3%A9']);
});

test('a server behind a path prefix is reached under it', async () => {
  const api = await FakeApi.start();
  api.intercept = ({ path }, response) => reply(response, 200, { path });
  const client = await api.client({ cluster: { server: `${api.url}/k8s/c-1/` } });
  expect(await client.request('/version')).toEqual({ path: '/k8s/c-1/version' });
});

test('a list is read in pages, and begun again if its snapshot expires', async () => {
  const { api, client } = await setUp();
  for (let i = 0; i < 1100; i++) api.put('services', { metadata: { name: `s${i}` } });
  api.intercept = (_, response) => api.requests.length === 2 && reply(response, 410);
  const { items } = await client.list(SERVICES, { labelSelector: 'a in (b,c),d!=e' });
  expect(items).toHaveLength(1101);
  expect(items[1100]).toMatchObject({ apiVersion: 'v1', kind: 'Service' });
  expect(api.requests.map(({ query }) => query.labelSelector)).toEqual(Array(5).fill('a in (b,c),d!=e'));
});

test('a 429 is retried after Retry-After, unless that is past the deadline', async () => {
  const { api, client } = await setUp();
  api.intercept = (_, response) => api.requests.length === 1 && reply(response, 429, {}, { 'Retry-After': '0.2' });
  const began = performance.now();
  expect(await client.get(web)).toBeDefined();
  expect(performance.now() - began).toBeGreaterThan(190);
  api.intercept = (_, response) => reply(response, 429, {}, { 'Retry-After': '3600' });
  await expect(client.get(web)).rejects.toMatchObject({ status: 429 });
});

test('beforeSend can stop a retry', async () => {
  const { api, client } = await setUp();
  api.intercept = (_, response) => reply(response, 429, {}, { 'Retry-After': '0.01' });
  const beforeSend = () => {
    if (api.requests.length > 0) throw new Error('deposed');
  };
  await expect(client.patch(web, { type: 'merge', body: {} }, { beforeSend })).rejects.toThrow('deposed');
  expect(api.requests).toHaveLength(1);
});

test.each([
  ['a read', (client) => client.get(web), true],
  ['a merge patch', (client) => client.patch(web, { type: 'merge', body: {} }), true],
  ['a JSON patch', (client) => client.patch(web, { type: 'json', body: [{ op: 'add', path: '/a/-' }] }), false],
  ['a create with no name', (client) => client.create(SERVICES, { metadata: { generateName: 'a' } }), false],
])('%s on a stale connection is repeated only if that is safe', async (_, call, repeated) => {
  const { api, client } = await setUp();
  await client.get(web);
  api.intercept = ({ socket }) => api.requests.length === 2 && socket.destroy();
  expect(await call(client).then(Boolean, () => false)).toBe(repeated);
  expect(api.requests).toHaveLength(repeated ? 3 : 2);
});

test('a reply that stalls midway meets the deadline', async () => {
  const { api, client } = await setUp({ requestTimeoutMs: 100 });
  api.intercept = (_, response) => response.write('{"a":');
  await expect(client.get(web)).rejects.toThrow(/did not answer in 0.1s/);
});

test('a signal, or closing the client, ends a call in flight', async () => {
  const { api, client } = await setUp();
  api.intercept = () => true;
  const controller = new AbortController();
  const calls = Promise.allSettled([client.get(web, { signal: controller.signal }), client.get(web)]);
  await eventually(() => expect(api.requests).toHaveLength(2));
  controller.abort('enough');
  client.close();
  expect((await calls).map(({ reason }) => reason)).toEqual(['enough', expect.any(ConnectionError)]);
});

test('a server that is down, or is something else, is named', async () => {
  const { api, client } = await setUp();
  api.intercept = (_, response) => response.end('<html>');
  await expect(client.get(web)).rejects.toThrow(`${api.url} did not answer in JSON`);
  await api.stop();
  await expect(client.get(web)).rejects.toThrow(
    `cannot reach the API server at ${api.url}: the connection was refused`,
  );
});

test('warnings are passed on as they were written', async () => {
  const warnings = [];
  const { api, client } = await setUp({ onWarning: (warning) => warnings.push(warning) });
  const Warning = ['299 - "starts at 0%, see \\"web\\""', Buffer.from('299 - "é"').toString('latin1')];
  api.intercept = (_, response) => response.writeHead(200, { Warning }).end(Buffer.from('{}'));
  await client.get(web);
  expect(warnings).toEqual(['starts at 0%, see "web"', 'é']);
});

test('watch events survive being cut at any byte', async () => {
  const { api, client } = await setUp();
  const sent = [
    { type: 'ADDED', object: { text: '€' } },
    { type: 'DELETED', object: {} },
  ];
  api.intercept = (_, response) => {
    for (const byte of Buffer.from(sent.map((event) => `${JSON.stringify(event)}\n`).join('')))
      response.write(Buffer.of(byte));
    return response.end();
  };
  const events = [];
  await client.watch(SERVICES, {}, (event) => events.push(event));
  expect(events).toEqual(sent);
});

const KINDS = [
  { group: 'mesh.test', kind: 'Route', plural: 'routes', versions: ['v1', 'v1beta1'] },
  { group: 'mesh.test', kind: 'Rule', plural: 'rules', versions: ['v1', 'v1beta1'] },
  { group: 'absent.test', kind: 'Thing', plural: 'things', versions: ['v1'] },
];
const SERVED = { v1beta1: ['routes', 'rules'], v1: ['routes'] };
const aggregated = (freshness) => ({
  items: [
    {
      metadata: { name: 'mesh.test' },
      versions: Object.entries(SERVED).map(([version, plurals]) => ({
        version,
        freshness,
        resources: freshness === 'Stale' ? [] : plurals.map((resource) => ({ resource, scope: 'Namespaced' })),
      })),
    },
  ],
});
const unaggregated = {
  groups: [{ name: 'mesh.test', versions: Object.keys(SERVED).map((version) => ({ version })) }],
};

test.each([
  ['aggregated', aggregated('Current'), 1],
  ['stale', aggregated('Stale'), 3],
  ['unaggregated', unaggregated, 3],
])('%s discovery finds each kind at its own best version', async (_, index, requests) => {
  const { api, client } = await setUp();
  api.intercept = ({ path }, response) =>
    reply(
      response,
      200,
      path === '/apis' ? index : { resources: SERVED[path.split('/')[3]].map((name) => ({ name, namespaced: true })) },
    );
  expect((await discover(client, KINDS)).served).toEqual([
    { group: 'mesh.test', version: 'v1', kind: 'Route', plural: 'routes', namespaced: true },
    { group: 'mesh.test', version: 'v1beta1', kind: 'Rule', plural: 'rules', namespaced: true },
  ]);
  expect(api.requests).toHaveLength(requests);
});

test('discovery does not take an outage for absence', async () => {
  const { api, client } = await setUp();
  const groupsAnswer =
    (status) =>
    ({ path }, response) =>
      path === '/apis' ? reply(response, 200, unaggregated) : reply(response, status);
  api.intercept = groupsAnswer(404);
  expect(await discover(client, KINDS)).toEqual({ served: [], failed: [] });
  api.intercept = groupsAnswer(503);
  const { served, failed } = await discover(client, KINDS);
  expect([served, failed[0].error.status]).toEqual([[], 503]);
});
