import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Informer } from '../../shared/kube/informer.ts';
import { SERVICES } from '../../shared/kube/resources.ts';
import { background, eventually, FakeApi, reply } from '../unit/kube/fake-api.ts';

const service = (name, spec) => ({ metadata: { name, namespace: 'shop' }, spec });

async function setUp(options = {}) {
  const api = await FakeApi.start();
  const put = (name, spec) => api.put('services', service(name, spec));
  const a = put('a', 1);
  put('b', 1);
  const changes = [];
  const errors = [];
  const informer = new Informer(await api.client(), {
    resource: SERVICES,
    trim: ({ metadata, spec }) => (spec === 'dull' ? undefined : metadata.name + spec),
    onChange: (before, after) => changes.push(`${before ?? ''}>${after ?? ''}`),
    onError: (error) => errors.push(error),
    longestBackoffMs: 100,
    ...options,
  });
  background((signal) => informer.run(signal));
  await informer.synced;
  await eventually(() => expect(api.openWatches).toBe(1));
  changes.length = 0;
  const holds = (...values) =>
    eventually(() => expect([...informer.values()].sort((x, y) => x.localeCompare(y))).toEqual(values));
  const lists = () => api.requests.filter(({ query }) => !query.watch).length;
  return { api, informer, a, put, changes, errors, holds, lists };
}

test('each change is reported once, trimmed', async () => {
  const { api, informer, put, changes } = await setUp();
  put('a', 2);
  put('c', 'dull');
  put('a', 'dull');
  api.remove('services', 'b');
  put('c', 1);
  await eventually(() => expect(changes).toEqual(['a1>a2', 'a2>', 'b1>', '>c1']));
  expect(informer.get('shop', 'c')).toBe('c1');
});

test('a watch that ends is resumed from the last bookmark, with no list', async () => {
  const { api, lists } = await setUp();
  api.emit({ type: 'BOOKMARK', object: { metadata: { resourceVersion: '99' } } });
  api.endWatches();
  await eventually(() => expect(api.requests.at(-1).query.resourceVersion).toBe('99'));
  expect(lists()).toBe(1);
});

test('a watch that goes silent is replaced', async () => {
  const { api, put, holds, errors } = await setUp({ watchSeconds: 1 });
  api.lagging = true;
  put('a', 2);
  api.intercept = () => void (api.lagging = false);
  await holds('a2', 'b1');
  expect(errors[0].message).toMatch(/did not answer/);
  await eventually(() => expect(api.openWatches).toBe(1));
});

const refuseTwice = (status) => (api) => {
  let left = 2;
  api.intercept = (_, response) => left-- > 0 && reply(response, status, undefined, { 'Retry-After': '0.05' });
  api.endWatches();
};

test.each([
  ['a 410 inside the stream', (api) => api.emit({ type: 'ERROR', object: { code: 410 } })],
  ['a 410', refuseTwice(410)],
  ['a 429', refuseTwice(429)],
  ['a 500', refuseTwice(500)],
  [
    'a restart',
    (api) =>
      api
        .stop()
        .then(() => sleep(250))
        .then(() => api.listen()),
  ],
])('after %s, what happened in the gap is noticed and one watch runs', async (_, fault) => {
  const { api, put, holds, changes } = await setUp();
  api.lagging = true;
  api.remove('services', 'a');
  put('c', 1);
  api.lagging = false;
  await Promise.resolve(fault(api));
  await holds('b1', 'c1');
  expect(changes).toEqual(['a1>', '>c1']);
  await eventually(() => expect(api.openWatches).toBe(1));
});

test('a server that closes every watch at once is not hammered', async () => {
  const { api } = await setUp();
  api.intercept = (_, response) => response.end();
  const began = performance.now();
  api.endWatches();
  await eventually(() => expect(api.requests.length).toBeGreaterThanOrEqual(7));
  expect(performance.now() - began).toBeGreaterThan(250);
});

test('a kind that is removed is reported and emptied, and filled when it returns', async () => {
  const { api, holds, errors } = await setUp();
  api.intercept = (_, response) => reply(response, 404);
  api.endWatches();
  await holds();
  expect(errors[0].status).toBe(404);
  api.intercept = undefined;
  await holds('a1', 'b1');
});

test('handlers that throw end nothing, and lose no object', async () => {
  const fail = () => {
    throw new Error('bug');
  };
  const trim = ({ metadata, spec }) => (spec === 'odd' ? fail() : `${metadata.name}${spec}`);
  const { put, holds } = await setUp({ onChange: fail, onError: fail, trim });
  put('a', 'odd');
  put('b', 2);
  await holds('a1', 'b2');
});

test('late events roll back neither our write nor our deletion', async () => {
  const { api, informer, put, changes } = await setUp();
  api.lagging = true;
  put('a', 2);
  informer.remember(put('a', 3));
  const b = put('b', 2);
  api.remove('services', 'b');
  informer.forget(b);
  expect([...informer.values()]).toEqual(['a3']);
  put('b', 9);
  api.catchUp();
  await eventually(() => expect(changes).toEqual(['a1>a3', 'b1>', '>b9']));
});

test('a late reply does not undo what the watch has since shown', async () => {
  const { api, informer, a, put, holds } = await setUp();
  const b = put('b', 2);
  api.remove('services', 'b');
  api.remove('services', 'a');
  put('a', 5);
  await holds('a5');
  informer.remember(b);
  informer.forget(a);
  expect([...informer.values()]).toEqual(['a5']);
});

test('an object that a finalizer holds back is shown again', async () => {
  const { api, informer, a, holds } = await setUp();
  informer.forget(a);
  api.put('services', { metadata: { ...a.metadata, deletionTimestamp: 'now' }, spec: 2 });
  await holds('a2', 'b1');
});

test('a list heals whatever was wrongly remembered or forgotten', async () => {
  const { api, informer, a, holds } = await setUp();
  informer.forget(a);
  informer.remember({ metadata: { name: 'ghost', namespace: 'shop', resourceVersion: '9999' }, spec: 1 });
  await holds('b1', 'ghost1');
  api.emit({ type: 'ERROR', object: { code: 410 } });
  await holds('a1', 'b1');
});

test('a write made while a list is on its way outlives that list', async () => {
  const { api, informer, put, changes, holds, lists } = await setUp();
  const items = ['a', 'b'].map((name) => api.read('services', name));
  api.intercept = ({ query }, response) => {
    if (query.watch) return false;
    informer.remember(put('a', 2));
    put('c', 1);
    return reply(response, 200, { items, metadata: { resourceVersion: items[1].metadata.resourceVersion } });
  };
  api.emit({ type: 'ERROR', object: { code: 410 } });
  await holds('a2', 'b1', 'c1');
  expect([lists(), changes]).toEqual([2, ['a1>a2', '>c1']]);
});

test('a remembered object outside the selectors goes at the next bookmark', async () => {
  const { api, informer, put, holds } = await setUp();
  api.lagging = true;
  const outsider = put('c', 1);
  informer.remember(outsider);
  await holds('a1', 'b1', 'c1');
  api.emit({ type: 'BOOKMARK', object: outsider });
  await holds('a1', 'b1');
});
