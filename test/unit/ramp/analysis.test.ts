import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { issueAuthority, issueServing } from '../../../certs/issue.ts';
import type { Split } from '../../../shared/model/split.ts';
import { rampEvents } from '../../../shared/ramp/events.ts';
import { rampKey } from '../../../shared/ramp/spec.ts';
import type { RampRun, RampSpec } from '../../../shared/ramp/types.ts';
import { Notifier } from '../../../webhook/analysis/notifier.ts';
import { Prometheus } from '../../../webhook/analysis/prometheus.ts';
import { nextRound, takeReading } from '../../../webhook/analysis/round.ts';
import { standIn } from '../../support/stand-in.ts';

const serve = (answer) => standIn(onTestFinished, answer);

const vector = (...values: string[]) =>
  JSON.stringify({
    status: 'success',
    data: { resultType: 'vector', result: values.map((value) => ({ metric: {}, value: [0, value] })) },
  });

const withFields = (fields) => JSON.stringify({ ...JSON.parse(vector('1')), ...fields });

const origin = [{ version: 'v1', weight: 100 }];
const run: RampRun = { key: '', version: 'v2', phase: 'Running', step: 1, steps: 2, origin, weights: origin };

function roundOf(more: Partial<RampSpec> = {}) {
  const ramp = { version: 'v2', steps: [{ percent: 5 }, { percent: 100 }], checks: ['lag<5'], ...more };
  const rampProgress = { startedAt: new Date(0).toISOString(), endsAt: new Date(300_000).toISOString() };
  const status = { ramp: { ...run, key: rampKey(ramp) }, rampProgress };
  return nextRound({ metadata: { name: 'web', namespace: 'shop' }, spec: { ramp }, status } as Split, undefined)!;
}

const templates = async () => ({ lag: 'max_over_time(lag[{{window}}])' });

test.each<[string, (response: ServerResponse) => unknown, string]>([
  ['an empty result', (response) => response.end(vector()), 'empty result'],
  ['NaN', (response) => response.end(vector('NaN')), 'NaN'],
  ['-Inf', (response) => response.end(vector('-Inf')), '-Infinity'],
  ['two series', (response) => response.end(vector('1', '2')), 'gave 2 series'],
  ['a partial response', (response) => response.end(withFields({ warnings: ['store 2 is down'] })), 'store 2 is down'],
  ['a flag for one', (response) => response.end(withFields({ isPartial: true })), 'only part of an answer'],
  ['a login page', (response) => response.end('<html>'), 'without a result'],
  ['a redirect', (response) => response.writeHead(302, { location: '/' }).end(), 'answered 302'],
  ['a refusal', (response) => response.writeHead(401).end(), 'Secret trafficsplit-prometheus'],
  ['half an answer', (response) => response.write('{'), 'no answer in 1s'],
  ['a dropped connection', (response) => response.destroy(), 'ECONNRESET'],
])('%s is no data', async (_, answer, why) => {
  const { url, signal } = await serve(answer);
  const prometheus = new Prometheus({
    url,
    signal,
    credentials: async () => ({}),
    timeoutMs: why.endsWith('1s') ? 1000 : 30_000,
  });
  const { results } = await takeReading(roundOf(), { metrics: prometheus, templates }, 30_000);
  expect(results).toEqual([{ check: 'lag<5', verdict: 'NoData', value: expect.stringContaining(why) }]);
});

test('a query carries the credentials, and looks back no further than the step', async () => {
  const { url, signal, requests } = await serve((response) => response.end(vector('3')));
  const credentials = async () => ({ token: 'abc\n', headers: 'X-Scope-OrgID: shop\r\n\r\n' });
  const prometheus = new Prometheus({ url: `${url}/prom/`, signal, credentials });
  for (const now of [30_000, 900_000]) {
    const { results } = await takeReading(roundOf(), { metrics: prometheus, templates }, now);
    expect(results).toEqual([{ check: 'lag<5', verdict: 'Pass', value: '3' }]);
  }
  expect(requests[0]).toMatchObject({
    url: '/prom/api/v1/query',
    headers: { authorization: 'Bearer abc', 'x-scope-orgid': 'shop' },
  });
  expect(requests.map(({ body }) => new URLSearchParams(body).get('query'))).toEqual([
    'max_over_time(lag[30s])',
    'max_over_time(lag[300s])',
  ]);
});

test.each([
  [3, 'Pass'],
  [7, 'Fail'],
])('a round can ask a metric source other than Prometheus: %d is a %s', async (value, verdict) => {
  const series = new Map([['max_over_time(lag[30s])', [{ labels: {}, value }]]]);
  const metrics = { query: async (query: string) => series.get(query) ?? [] };
  const { results } = await takeReading(roundOf(), { metrics, templates }, 30_000);
  expect(results).toEqual([{ check: 'lag<5', verdict, value: String(value) }]);
});

test("Prometheus's remarks on a query's style do not make its answer partial", async () => {
  const warnings = ['PromQL info: metric might not be a counter'];
  const { url, signal } = await serve((response) => response.end(withFields({ warnings })));
  expect(await new Prometheus({ url, signal, credentials: async () => ({}) }).query('up')).toHaveLength(1);
});

test("an operator's query named success-rate keeps its meaning", async () => {
  const metrics = { query: async (query) => (query === 'own' ? [{ labels: {}, value: 0.5 }] : []) };
  const round = roundOf({ checks: ['success-rate>99%'] });
  const { results } = await takeReading(round, { metrics, templates: async () => ({ 'success-rate': 'own' }) }, 30_000);
  expect(results).toEqual([{ check: 'success-rate>99%', verdict: 'Fail', value: '50%' }]);
});

test('a private authority is trusted only once the Secret names it', async () => {
  const authority = await issueAuthority(Date.now(), 3_600_000);
  const serving = await issueServing(authority, ['127.0.0.1'], Date.now(), 3_600_000);
  const server = createTlsServer(serving, (_, response) => response.end(vector('1')));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const secret: Record<string, string> = {};
  const prometheus = new Prometheus({
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    credentials: async () => secret,
    signal: new AbortController().signal,
  });
  await expect(prometheus.query('up')).rejects.toThrow(/cannot reach Prometheus \(UNABLE_TO_VERIFY/);
  secret['ca.crt'] = authority.cert;
  expect(await prometheus.query('up')).toEqual([{ labels: {}, value: 1 }]);
});

test.each([
  [{ checks: ['constructor<1'] }, 'trafficsplit-checks'],
  [{ checks: ['p99<1s'], source: 'istio' as const }, '--prometheus-url'],
])('%j cannot be mended by waiting', async (ramp, remedy) => {
  const { fault } = await takeReading(roundOf(ramp), { templates }, 30_000);
  expect(fault).toEqual({ permanent: true, message: expect.stringContaining(remedy) });
});

test('notifications keep their order through a failure, and Slack gets text that it will not interpret', async () => {
  const { url, signal, requests } = await serve((response, count) => response.writeHead(count === 1 ? 503 : 200).end());
  const notifier = new Notifier({
    receiver: async () => ({ url, format: 'slack' }),
    onError: expect.unreachable,
    signal,
  });
  const rolledBack: RampRun = { ...run, phase: 'RolledBack', message: 'p99<1s failed with 2s' };
  for (const news of [
    ...rampEvents(undefined, { ...run, phase: 'Starting', step: 0 }),
    ...rampEvents(run, rolledBack),
  ]) {
    notifier.send({ ...news, namespace: 'shop', service: 'web', time: 0 });
  }
  await vi.waitFor(() => expect(requests).toHaveLength(3), 30_000);
  expect(requests.slice(1).map(({ body }) => JSON.parse(body))).toEqual([
    { text: 'shop/web: Ramp of v2 started from v1=100' },
    { text: 'shop/web: Ramp of v2 rolled back at step 1 of 2: p99&lt;1s failed with 2s. Weights are back at v1=100' },
  ]);
});
