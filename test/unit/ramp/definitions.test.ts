/** What an operator writes: policies, and the endpoints of `web:` checks. */
import { describe, expect, onTestFinished, test } from 'vitest';
import { InputError } from '../../../shared/errors.ts';
import { parseGate } from '../../../shared/ramp/check.ts';
import { rampInForce, rampKey } from '../../../shared/ramp/spec.ts';
import { policyNamed } from '../../../webhook/analysis/policies.ts';
import { askEndpoint } from '../../../webhook/analysis/web-gate.ts';
import { standIn } from '../../support/stand-in.ts';

describe('a policy', () => {
  test('named default is shipped, and can be replaced', () => {
    expect(policyNamed('default', {})).toMatchObject({ steps: { length: 4 }, checks: ['error-rate<1%', 'p95<2x'] });
    expect(policyNamed('default', { default: '\uFEFFsteps: 100\r\n' })).toEqual({ steps: [{ percent: 100 }] });
  });

  test.each([
    ['', 'a map of fields'],
    ['steps: [', 'not valid YAML'],
    ['step: 5', 'the field step is'],
    ['steps: 5,101', '"101" is not a step'],
    ['checks: [error-rate]', 'check "error-rate"'],
    ['before: [p99<1s]', 'job:smoke'],
    ['confidence: 100', 'the field confidence'],
    ['interval: 1ms', 'too short'],
    ['failureLimit: 0', 'the field failureLimit'],
  ])('%j is refused', (text, cause) => {
    expect(() => policyNamed('slow', { slow: text })).toThrow(
      new RegExp(`trafficsplit-policies, key slow: .*${cause}`),
    );
  });

  test('gives way to the fields of the ramp', () => {
    const ramp = { version: 'v2', policy: 'slow', interval: '1m', checks: undefined, resumedStep: 1 };
    const policy = policyNamed('slow', { slow: '{steps: "5:pause,50:pause", interval: 1h, checks: [p99 < 1s]}' });
    expect(rampInForce(ramp, { key: 'another', policy })).toBeUndefined();
    expect(rampInForce(ramp, { key: rampKey(ramp), policy })).toMatchObject({
      interval: '1m',
      checks: ['p99<1s'],
      steps: [
        { percent: 5, duration: '0s' },
        { percent: 50, pause: true },
      ],
    });
  });
});

const SECRETS = { token: 'hunter2\n', 'datadog-api-key': 'api', 'datadog-application-key': 'app' };

async function ask(check, definition, [status, body = ''] = [200], { isTrial = false, version = 'v2' } = {}) {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const { url, requests, signal } = await standIn(onTestFinished, (response) => response.writeHead(status).end(text));
  const gate = parseGate(check);
  const run = {
    version,
    step: 1,
    weights: [
      { version: 'v1', weight: 75 },
      { version, weight: 25 },
    ],
  };
  const call = {
    gate,
    split: { metadata: { name: 'web', namespace: 'shop' } },
    run,
    now: 600_000,
    windowMs: 90_000,
    isTrial,
  };
  const definitions = async () => ({ [gate.name]: JSON.stringify({ url, ...definition }).replaceAll('BASE', url) });
  const result = await askEndpoint(call, { definitions, secrets: async () => SECRETS, signal }).catch((error) => error);
  return { result, requests };
}

describe('an endpoint', () => {
  test.each([
    [200, 'Pass'],
    [202, 'Pending'],
    [403, 'Fail'],
    [503, 'Fail'],
  ])('that answers %i is a %s', async (status, verdict) => {
    expect((await ask('web:ok', {}, [status])).result).toMatchObject({ verdict });
  });

  test.each([
    [{}, 429],
    [{}, 401],
    [{}, 302],
    [{ value: '/a', equals: 1 }, 500],
  ])('%j that answers %i says nothing', async (definition, status) => {
    const { result } = await ask('web:ok', definition, [status]);
    expect(result).toMatchObject({ message: `web:ok answered ${status}`, permanent: false });
  });

  const state = { value: '/reviews/0/state', equals: 'approved', pending: ['open'] };
  test.each([
    ['web:ok', state, { reviews: [{ state: 'approved' }] }, 'Pass'],
    ['web:ok', state, { reviews: [{ state: 'open' }] }, 'Pending'],
    ['web:ok', state, { reviews: [{ state: 'rejected' }] }, 'Fail'],
    ['web:ok', state, { reviews: [] }, 'NoData'],
    ['web:ok', state, '<html>', 'NoData'],
    ['web:lag<5', { value: '/lag' }, { lag: 0 }, 'Pass'],
    ['web:lag<5', { value: '/lag' }, { lag: '7.5' }, 'Fail'],
    ['web:lag<5', { value: '/lag' }, { lag: '' }, 'NoData'],
    ['web:lag<5', { value: '/lag' }, { lag: false }, 'NoData'],
    ['web:lag<5', { value: '/constructor' }, {}, 'NoData'],
  ])('%s with %j judges %j a %s', async (check, definition, body, verdict) => {
    expect((await ask(check, definition, [200, body])).result).toMatchObject({ check, verdict });
  });

  test('is sent each value as text, wherever it stands', async () => {
    const version = 'a"/&{{step}}';
    const definition = {
      url: 'BASE/ramps/{{version}}?at={{ percent }}',
      headers: { authorization: 'Bearer {{secret.token}}' },
      body: { of: ['{{namespace}}/{{version}}'] },
    };
    const [request] = (await ask('web:ok', definition, [200], { version })).requests;
    expect(request).toMatchObject({ method: 'POST', url: `/ramps/${encodeURIComponent(version)}?at=25` });
    expect([request.headers.authorization, JSON.parse(request.body)]).toEqual([
      'Bearer hunter2',
      { of: [`shop/${version}`] },
    ]);
  });

  test.each([
    ['web:ok', { url: 'http://{{version}}.test/' }, 'no placeholder before its path'],
    ['web:ok', { url: 'BASE{{version}}' }, 'no placeholder before its path'],
    ['web:ok', { url: '{{secret.token}}' }, 'not an http or https address'],
    ['web:ok', { url: 'BASE/{{secret.constructor}}' }, 'has no key constructor'],
    ['web:ok', { url: 'BASE/{{image}}' }, 'placeholder image is unknown'],
    ['web:ok', { token: 'hunter2' }, 'the field token'],
    ['web:ok', { value: '/a' }, 'either "equals" or a limit'],
    ['web:ok<1', {}, 'nothing to compare'],
  ])('%s with %j cannot run, and shows no secret', async (check, definition, cause) => {
    const { result, requests } = await ask(check, definition);
    expect([result instanceof InputError, requests]).toEqual([true, []]);
    expect(result.message).toContain(cause);
    expect(result.message).not.toContain('hunter2');
  });

  test('is tried beforehand only for a number', async () => {
    expect((await ask('web:ok', {}, [200], { isTrial: true })).requests).toHaveLength(0);
    expect((await ask('web:lag<1', { value: '/lag' }, [200], { isTrial: true })).requests).toHaveLength(1);
  });
});

describe('Datadog', () => {
  const preset = { preset: 'datadog', query: 'avg:errors{service:{{service}},version:{{version}}}' };
  const series = (...lists) => ({
    status: 'ok',
    series: lists.map((values) => ({ pointlist: values.map((value) => [0, value]) })),
  });

  test("is asked for the step's window, and judged by the mean of its points", async () => {
    const { result, requests } = await ask('web:errors<3', preset, [200, series([1, null, 4])]);
    expect(result).toMatchObject({ verdict: 'Pass', value: '2.5' });
    const [{ method, url, headers }] = requests;
    const { pathname, searchParams } = new URL(url, 'http://127.0.0.1');
    expect([method, pathname, headers['dd-api-key'], headers['dd-application-key']]).toEqual([
      'GET',
      '/api/v1/query',
      'api',
      'app',
    ]);
    expect(Object.fromEntries(searchParams)).toEqual({
      from: '510',
      to: '600',
      query: 'avg:errors{service:web,version:v2}',
    });
  });

  test.each([
    [[200, series([9])], { verdict: 'Fail' }],
    [[200, series()], { verdict: 'NoData' }],
    [[200, series([null])], { verdict: 'NoData' }],
    [[429, { errors: ['Too many requests'] }], { message: 'web:errors<3 answered 429', permanent: false }],
    [[200, { status: 'error', error: 'bad query' }], { message: 'Datadog refused the query: bad query' }],
    [[200, series([1], [1])], { permanent: true }],
  ])('that answers %j gives %j', async (answer, expected) => {
    expect((await ask('web:errors<3', preset, answer)).result).toMatchObject(expected);
  });
});
