import { expect, test } from 'vitest';
import { createLogger } from '../../../webhook/telemetry/logger.ts';
import { Metrics } from '../../../webhook/telemetry/metrics.ts';
import { split } from '../../support/builders.ts';

test('a log line is JSON, without the bodies and credentials that hang on errors and requests', () => {
  const lines = [];
  const log = createLogger('info', { write: (line) => lines.push(line) });
  const err = Object.assign(new Error('first\nsecond'), { body: 'hunter2' });
  log.debug('too quiet');
  log.error({ err, request: { object: { env: 'hunter2' } }, token: 'hunter2' }, 'failed');
  expect(lines.join('')).not.toContain('hunter2');
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { level: 'error', msg: 'failed', err: { message: 'first\nsecond' } },
  ]);
});

test('weights are shares of 1, and what has gone leaves no series behind', async () => {
  const metrics = new Metrics();
  const series = async () => (await metrics.registry.metrics()).split('\n').filter((line) => line.includes('split="'));
  const record = (phase, ...versions) =>
    metrics.recordSplit({
      ...split('web', { v1: 995, v2: 5 }),
      metadata: { namespace: 'shop', name: 'web' },
      status: { phase, versions },
    });

  record('Ready', { name: 'v0', weight: 0, effectiveWeight: 0 });
  await series();
  record('Degraded', { name: 'v2', weight: 5, effectiveWeight: 0 });
  expect(await series()).toEqual([
    'trafficsplit_split_phase{namespace="shop",split="web",phase="Degraded"} 1',
    'trafficsplit_wanted_weight_ratio{namespace="shop",split="web",version="v2"} 0.005',
    'trafficsplit_effective_weight_ratio{namespace="shop",split="web",version="v2"} 0',
  ]);
  metrics.forgetSplit('shop', 'web');
  expect(await series()).toEqual([]);

  record('Ready');
  metrics.setLeading(false);
  expect(await series()).toEqual([]);
});
