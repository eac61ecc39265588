import { describe, expect, test } from 'vitest';
import { contour, output, routing, twoWay } from './scripts.ts';

const to = (host, weight) => ({ destination: { host }, weight });
const beta = { name: 'beta', version: 'v2', match: { headers: [{ name: 'X-Beta', value: 'yes' }] } };

describe('a two-way script', () => {
  const spec = {
    hosts: ['web'],
    http: [{ name: 'web', route: [to('web.shop.svc')] }],
    tcp: [{ route: [to('web'), to('web.other')] }],
  };

  test('gets the older version as stable, and only destinations are pointed at it', async () => {
    expect(await output(twoWay, { spec, labels: { app: 'web' } }, routing({ v2: 70, v1: 30 }))).toEqual({
      data: {
        labels: { app: 'web' },
        spec: {
          hosts: ['web'],
          http: [{ name: 'web', route: [to('web-v2.shop.svc', 70), to('web-v1', 30)] }],
          tcp: [{ route: [to('web-v2'), to('web.other')] }],
        },
      },
      omissions: [],
    });
  });

  test.each([
    [
      'a stable backend in a field of its own',
      { host: 'web', to: { name: 'web' }, tls: { secretName: 'web' } },
      'spec.alternates = { { name = obj.canaryService } }',
      { host: 'web', to: { name: 'web-v1' }, tls: { secretName: 'web' }, alternates: [{ name: 'web-v2' }] },
    ],
    [
      'a root beside its backends',
      { service: 'web', backends: [{ service: 'web' }] },
      'table.insert(spec.backends, { service = obj.canaryService })',
      { service: 'web', backends: [{ service: 'web-v1' }, { service: 'web-v2' }] },
    ],
    [
      'a subset, which only the plain Service has',
      { to: [{ host: 'web', subset: 'base' }] },
      'table.insert(spec.to, { host = obj.canaryService })',
      { to: [{ host: 'web', subset: 'base' }, { host: 'web-v2' }] },
    ],
    [
      'fields that the script fills',
      { title: 'web' },
      'spec.a, spec.b = "http://" .. obj.stableService .. ":80/x", obj.canaryService',
      { title: 'web', a: 'http://web-v1:80/x', b: 'web-v2' },
    ],
  ])('%s', async (_name, before, change, after) => {
    const source = `local spec = obj.data.spec ${change} return obj.data`;
    expect((await output(source, { spec: before }, routing({ v1: 50, v2: 50 }))).data.spec).toEqual(after);
  });

  test('backends in an annotation that holds JSON', async () => {
    const source =
      'return { annotations = { to = json.encode({ { s = obj.stableService }, { s = obj.canaryService } }) } }';
    const { data } = await output(source, {}, routing({ v1: 50, v2: 50 }));
    expect(data.annotations).toEqual({ to: '[{"s":"web-v1"},{"s":"web-v2"}]' });
  });

  test('names no other version when one has everything', async () => {
    const { data } = await output(twoWay, { spec }, routing({ v2: 100 }));
    expect(data.spec.http[0].route).toEqual([to('web-v2.shop.svc', 100), to('web-v2', 0)]);
  });

  test.each([twoWay, 'return obj.data'])('is refused three versions', async (source) => {
    const { failure } = await output(source, { spec }, routing({ v1: 50, v2: 30, v3: 20 }));
    expect(failure.message).toMatch(/two-way script.*3 versions/);
  });

  test('carries a rule to the canary, but never at the cost of the weights', async () => {
    const alone = await output(twoWay, { spec }, routing({ v1: 100 }, { rules: [beta] }));
    expect(alone.data.spec.http).toEqual([
      { match: [{ headers: [{ type: 'Exact', name: 'x-beta', value: 'yes' }] }], route: [to('web-v2')] },
      { name: 'web', route: [to('web-v1.shop.svc')] },
    ]);
    const both = await output(twoWay, { spec }, routing({ v1: 80, v2: 20 }, { rules: [beta] }));
    expect(both.data.spec.http).toEqual([{ name: 'web', route: [to('web-v1.shop.svc', 80), to('web-v2', 20)] }]);
    expect(both.omissions).toEqual([expect.stringContaining('spec.rules is left out')]);
  });

  test('says what it cannot do', async () => {
    const more = { rules: [{ ...beta, version: 'v1' }], mirror: { version: 'v3', percent: 5 } };
    expect((await output(twoWay, { spec }, routing({ v1: 995, v2: 5 }, more))).omissions).toEqual([
      expect.stringContaining('spec.mirror is left out'),
      expect.stringContaining('beta of spec.rules is left out'),
      expect.stringContaining('v1=99 v2=1'),
    ]);
  });

  test('that finds no place for the canary is not taken to carry the split', async () => {
    const { omissions } = await output('return obj.data', { spec }, routing({ v1: 80, v2: 20 }));
    expect(omissions).toEqual([expect.stringContaining('gives version v2 nothing')]);
  });

  test.each([
    ['return obj', /no spec/],
    ['obj.data.labels = { weight = obj.canaryWeight } return obj.data', /labels\["weight"\] must be a string/],
  ])('%s fails', async (source, message) => {
    expect((await output(source, { spec }, routing({ v1: 100 }))).failure.message).toMatch(message);
  });
});

describe('the Contour script', () => {
  const entry = (name, weight, more) => ({ name, port: 80, weight, ...more });
  const three = routing({ v1: 70, v2: 20, v3: 10 });
  const routesAfter = async (routes, wanted) => (await output(contour, { spec: { routes } }, wanted)).data.spec.routes;

  test('divides routes and the TCP proxy, keeping every other field', async () => {
    const extra = { protocol: 'h2', requestHeadersPolicy: { set: [] } };
    const shadow = entry('web', undefined, { mirror: true });
    const other = { services: [entry('api')] };
    const spec = {
      routes: [{ timeoutPolicy: {}, services: [entry('web', undefined, extra), shadow] }, other],
      tcpproxy: { services: [entry('web')] },
    };
    const split = (more) => [entry('web-v1', 70, more), entry('web-v2', 20, more), entry('web-v3', 10, more)];
    expect(await output(contour, { spec }, three)).toEqual({
      data: {
        spec: {
          routes: [{ timeoutPolicy: {}, services: [...split(extra), shadow] }, other],
          tcpproxy: { services: split() },
        },
      },
      omissions: [],
    });
  });

  test.each([
    [
      [undefined, undefined],
      [70, 20, 10, 100],
    ],
    [
      [3, 1],
      [210, 60, 30, 100],
    ],
    [
      [undefined, 5],
      [0, 0, 0, 500],
    ],
  ])('another Service keeps its share of %j', async ([ours, theirs], expected) => {
    const [route] = await routesAfter([{ services: [entry('web', ours), entry('api', theirs)] }], three);
    expect(route.services.map(({ weight }) => weight)).toEqual(expected);
  });

  test('adds rules and a mirror', async () => {
    const wanted = routing({ v1: 100 }, { rules: [beta], mirror: { version: 'v3', percent: 5 } });
    expect(await routesAfter([{ conditions: [{ prefix: '/a' }], services: [entry('web')] }], wanted)).toEqual([
      {
        conditions: [{ prefix: '/a' }, { header: { name: 'x-beta', exact: 'yes' } }],
        services: [entry('web-v2', 100)],
      },
      { conditions: [{ prefix: '/a' }], services: [entry('web-v1', 100), entry('web-v3', 5, { mirror: true })] },
    ]);
  });

  test('leaves out a rule that Contour cannot hold, and says so', async () => {
    const routes = [{ conditions: [{ header: { name: 'X-BETA', exact: 'no' } }], services: [entry('web')] }];
    const { data, omissions } = await output(contour, { spec: { routes } }, routing({ v1: 100 }, { rules: [beta] }));
    expect(data.spec.routes).toHaveLength(1);
    expect(omissions).toEqual([expect.stringContaining('rule beta: a route has its own condition on x-beta')]);
  });
});
