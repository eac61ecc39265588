/** The contract suite's readers and validators are its judges, so here they meet routes that are known to be wrong. */
import { describe, expect, test } from 'vitest';
import { gatewayRow, glooRow, istioRow, ROWS, scriptRow, smiRow, traefikRow } from '../../contract/rows.ts';
import { PLAIN, SITE, shop } from '../plan/world.ts';

const own = (version, weight) => ({ service: 'shop', version, weight });
const written = (row, ...rules) => shop(row, rules).put(...row.ownBackends('shop', ['v1', 'v2'], SITE));

describe.for(ROWS)('the reader for $provider', (row) => {
  test('tells versions from the plain Service, and finds nothing wrong with a sound route', () => {
    const world = written(row, { to: [own('v1', 5), own('v2', 2), { service: 'shop', weight: 1 }] });
    expect([world.shares(), world.problems()]).toEqual([{ v1: 62.5, v2: 25, shop: 12.5 }, []]);
  });

  test('rejects a backend that does not exist, and a negative weight', () => {
    expect(written(row, { to: [own('v1', 1), own('v9', 1)] }).problems()).toEqual([
      expect.stringMatching(/v9 is named/),
    ]);
    expect(written(row, { to: [own('v1', 5), own('v2', -1)] }).problems()).toEqual([
      expect.stringContaining('bad weight'),
    ]);
  });

  test.skipIf(row === scriptRow)('rejects weights that are all 0', () => {
    expect(written(row, { to: [own('v1', 0), own('v2', 0)] }).problems()).toEqual([
      expect.stringMatching(/weight.* 0/),
    ]);
  });
});

const UNSTATED = [{ to: [own('v1'), own('v2', 3)] }];
const CATCH_ALL_FIRST = [{ to: [own('v1')] }, { header: 'x-a', to: [own('v2')] }];
const ONE_MISSING = [{ to: [own('v1', 1), own('v9', 0)] }];

test.for(
  [
    [istioRow, UNSTATED, { v2: 100 }],
    [glooRow, UNSTATED, { v2: 100 }],
    [scriptRow, UNSTATED, { v2: 100 }],
    [gatewayRow, UNSTATED, { v1: 25, v2: 75 }],
    [traefikRow, UNSTATED, { v1: 25, v2: 75 }],
    [istioRow, CATCH_ALL_FIRST, { v1: 100 }],
    [glooRow, CATCH_ALL_FIRST, { v1: 100 }],
    [gatewayRow, CATCH_ALL_FIRST, { v2: 100 }],
    [traefikRow, CATCH_ALL_FIRST, { v2: 100 }],
    [istioRow, [{ to: [own('v1', 0)] }], { v1: 100 }],
    [gatewayRow, [{ to: [own('v1', 0)] }], { 503: 100 }],
    [gatewayRow, ONE_MISSING, { v1: 100 }],
    [traefikRow, ONE_MISSING, { 404: 100 }],
    [smiRow, [{ to: [own('v1', '500m'), own('v2', '2')] }], { v1: 20, v2: 80 }],
  ].map(([row, rules, shares]) => ({ row, rules, shares })),
)('$row.provider reads its own defaults: $shares', ({ row, rules, shares }) => {
  expect(written(row, ...rules).shares({ headers: { 'x-a': '1' } })).toEqual(shares);
});

const many = (count, item) => Array.from({ length: count }, () => item);

test.for(
  [
    [istioRow, 'bad subset name', ({ http }) => Object.assign(http[0].route[0].destination, { subset: 'v1.2' })],
    [
      istioRow,
      'both mirror and mirrors',
      ({ http }) => Object.assign(http[0], { mirror: { host: 'shop' }, mirrors: [] }),
    ],
    [istioRow, 'bad regex', ({ http }) => Object.assign(http[0], { match: [{ headers: { a: { regex: '(?=x)' } } }] })],
    [istioRow, 'exactly one action', ({ http }) => Object.assign(http[0], { redirect: { uri: '/' } })],
    [istioRow, 'host * in the mesh', (spec) => Object.assign(spec, { hosts: ['*'] })],
    [istioRow, 'no SNI host', (spec) => Object.assign(spec, { tls: spec.http })],
    [gatewayRow, 'more than 16 rules', (spec) => Object.assign(spec, { rules: many(17, spec.rules[0]) })],
    [
      gatewayRow,
      'too many backends',
      ({ rules }) => Object.assign(rules[0], { backendRefs: many(17, rules[0].backendRefs[0]) }),
    ],
    [smiRow, 'the root is its own backend', (spec) => Object.assign(spec, { service: 'shop' })],
    [glooRow, 'two paths', ({ virtualHost }) => Object.assign(virtualHost.routes[0].matchers[0], { exact: '/' })],
    [traefikRow, 'does not parse', ({ routes }) => Object.assign(routes[0], { match: 'Header(`a`, `b`c`)' })],
    [traefikRow, 'the same match', ({ routes }) => routes.push(routes[0])],
  ].map(([row, fault, spoil]) => ({ row, fault, spoil })),
)('$row.provider rejects: $fault', ({ row, fault, spoil }) => {
  const world = shop(row, PLAIN);
  expect(world.edit(world.route, ({ spec }) => spoil(spec)).problems()).toContainEqual(expect.stringContaining(fault));
});

test('a pattern covers the whole value on Istio, and any part of it on Traefik', () => {
  const istio = shop(istioRow, PLAIN);
  istio.edit(istio.route, ({ spec }) => Object.assign(spec.http[0], { match: [{ headers: { a: { regex: 'b' } } }] }));
  const traefik = shop(traefikRow, PLAIN);
  traefik.edit(traefik.route, ({ spec }) => Object.assign(spec.routes[0], { match: 'HeaderRegexp(`a`, `b`)' }));
  expect([istio, traefik].map((world) => world.shares({ headers: { a: 'abc' } }))).toEqual([
    { 404: 100 },
    { shop: 100 },
  ]);
});
