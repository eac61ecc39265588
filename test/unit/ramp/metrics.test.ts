import { describe, expect, test } from 'vitest';
import type { RouteStatus } from '../../../shared/model/split.ts';
import { parseCheck } from '../../../shared/ramp/check.ts';
import { quantileOf, slowerThan } from '../../../shared/ramp/histogram.ts';
import { judge } from '../../../shared/ramp/judge.ts';
import { hasMoved, measuredFrom } from '../../../shared/ramp/measured.ts';
import { fillTemplate } from '../../../shared/ramp/promql.ts';
import { countsIn, histogramIn, type Subject, sourcesOf } from '../../../shared/ramp/sources.ts';

describe('verdicts', () => {
  const some = (value: number, requests = 100) => ({ value, requests });
  test.each([
    ['error-rate<1%', some(0), undefined, 'Pass', '0%'],
    ['error-rate<0.7%', some(7 / 1000), undefined, 'Fail', '0.7%'],
    ['error-rate<=0.7%', some(7 / 1000), undefined, 'Pass', '0.7%'],
    ['error-rate<1%', some(0, 19), undefined, 'NoData', '19 of 20 requests'],
    ['error-rate<1%', some(0, NaN), undefined, 'NoData', '0 of 20 requests'],
    ['p99<500ms', some(NaN), undefined, 'NoData', 'the query gave NaN'],
    ['p99<10s', some(Infinity), undefined, 'Fail', "more than the histogram's last bucket"],
    ['sales>1', { value: Infinity }, undefined, 'NoData', 'the query gave Infinity'],
    ['error-rate<2x', some(0), some(0), 'Pass', '0% (others: 0%)'],
    ['error-rate<2x', some(0.01), some(0), 'Fail', '1% (others: 0%)'],
    ['error-rate<2x', some(0.15), some(0.1), 'Pass', '15% (others: 10%)'],
    ['p99<2x', some(0.3), some(0.1), 'Fail', '300ms (others: 100ms)'],
    ['error-rate<2x', some(0), some(NaN, 0), 'NoData', 'the other versions had 0 of 20 requests'],
  ])('%s with %j against %j', (check, target, others, verdict, value) => {
    expect(judge(parseCheck(check), target, others, 20)).toEqual({ check, verdict, value });
  });
});

describe('Traefik', () => {
  const subject: Subject = {
    source: 'traefik',
    namespace: 'shop',
    versions: [{ name: 'v2', deployments: [], backends: ['web-v2'] }],
  };
  test.each([
    ['shop-web-v2-80@kubernetescrd', 1],
    ['shop-web-v2-http@kubernetescrd', 1],
    ['shop-web-v2-http-80@kubernetesgateway', 1],
    ['shop-web-v2-80-grpc@kubernetesgateway', 1],
    ['httproute-shop-web-gw-edge-main-ep-web-0-1a2b3c-svc-shop-web-v2-1@kubernetesgateway', 1],
    ['shop-web-v2-beta-80@kubernetescrd', 0],
    ['shop-web-v20-http-80@kubernetesgateway', 0],
    ['workshop-web-v2-http-80@kubernetesgateway', 0],
  ])('%s counts %i', (service, requests) => {
    expect(countsIn(subject, [{ labels: { service, code: '200' }, value: 1 }]).requests).toBe(requests);
  });

  test('a quantile is interpolated, and is unbounded beyond the last bucket', () => {
    const samples = Object.entries({ '+Inf': 100, '1.0': 90, '0.1': 50 }).map(([le, value]) => ({
      labels: { service: 'shop-web-v2-80@kubernetescrd', le },
      value,
    }));
    const histogram = histogramIn(subject, samples);
    expect(quantileOf(histogram, 0.7)).toBeCloseTo(0.55);
    expect(quantileOf(histogram, 0.99)).toBe(Infinity);
    expect(quantileOf([], 0.99)).toBeNaN();
    expect([0.05, 0.1, 0.55, 1, 60].map((seconds) => Math.round(slowerThan(histogram, seconds)))).toEqual([
      75, 50, 30, 10, 10,
    ]);
    expect(slowerThan([], 1)).toBe(0);
  });

  test.each([
    ['http', '499', 1],
    ['http', '404', 0],
    ['sse', '499', 0],
    ['websocket', '502', 1],
    ['grpc', '2', 0],
    ['grpc', '14', 1],
    ['grpc-web', '13', 1],
  ])('%s with code %s is %i errors', (protocol, code, errors) => {
    const labels = { service: 'shop-web-v2-80@kubernetescrd', protocol, code };
    expect(countsIn(subject, [{ labels, value: 1 }]).errors).toBe(errors);
  });
});

test('sources follow from the routes that carry the split', () => {
  const route = (more: Partial<RouteStatus>) => ({ role: 'adopted', ...more }) as RouteStatus;
  const gateway = (controller: string) => route({ provider: 'gateway-api', controllers: [controller] });
  expect(sourcesOf([gateway('traefik.io/gateway-controller'), route({ provider: 'istio' })])).toEqual([
    'istio',
    'traefik',
  ]);
  expect(sourcesOf([gateway('linkerd.io/policy-controller')])).toEqual(['linkerd']);
  expect(sourcesOf([gateway('example.com/other'), route({ provider: 'gloo', role: 'pinned' })])).toEqual([]);
});

test('values in a template stay text', () => {
  const values = { namespace: 'a"}\\', service: '{{version}}$&', version: '1.0', windowMs: 1500 };
  const fill = (template: string) =>
    fillTemplate('q', template, { ...values, deployments: ['a.b', 'c'], backends: [] });
  expect(fill('x{n="{{namespace}}",s="{{ service }}"}[{{window}}]')).toBe(
    String.raw`x{n="a\"}\\",s="{{version}}$&"}[1500ms]`,
  );
  expect(fill('"{{ version | regex }}" "{{deployments}}-.*"')).toBe(String.raw`"1\\.0" "(?:a\\.b|c)-.*"`);
  expect(() => fill('{{ constructor }}')).toThrow('unknown placeholder');
});

test.each([
  ['noise', [785, 215], 0, false],
  ['a new weight', [500, 500], 0, true],
  ['errors', [800, 200], 20, true],
  ['a drained version', [1000, 0], 0, true],
  ['no traffic', [0, 0], 0, true],
])('measured shares after %s', (_, [first = 0, second = 0], errors, moved) => {
  const counts = (v1: number, v2: number, failed: number) => [
    { name: 'v1', requests: v1, errors: 0 },
    { name: 'v2', requests: v2, errors: failed },
  ];
  const stored = measuredFrom('traefik', counts(800, 200, 0), 0) ?? undefined;
  const now = counts(first, second, errors);
  expect(hasMoved(stored, measuredFrom('traefik', now, 1), now)).toBe(moved);
});
