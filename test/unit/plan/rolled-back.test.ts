/** What a rollback stops besides the weights, and what Git tools see of a ramp. */
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ScriptPool } from '../../../shared/script/pool.ts';
import { istioRow } from '../../contract/rows.ts';
import { PLAIN, shop } from './world.ts';

const ramp = { version: 'v2', steps: [{ percent: 25 }, { percent: 100 }], interval: '1h', noDataLimit: '10s' };
const qa = { name: 'qa', version: 'v2', match: { headers: [{ name: 'x-qa', value: '1' }] } };
const asQa = (world) => world.shares({ headers: { 'x-qa': '1' } });

async function running(more = {}) {
  const world = await shop(istioRow, PLAIN).set({ v1: 100 }, { rules: [qa], sticky: { cookie: 'side' } });
  return world.change({ ramp: { ...ramp, ...more } }).settle();
}

/** v2 loses its pods for too long, and then has them again. */
async function rolledBack() {
  const world = await running();
  await world.deploy('v2', { ready: 0 }).drain();
  await world.deploy('v2').drain();
  expect(world.status.ramp.phase).toBe('RolledBack');
  return world;
}

test("a rollback stops the version's rule and its cookie, until it gets weight again", async () => {
  expect(asQa(await running())).toEqual({ v2: 100 });
  const world = await rolledBack();
  expect([asQa(world), world.shares({ headers: { cookie: 'side=v2' } })]).toEqual([{ v1: 100 }, { v1: 100 }]);
  expect(world.reasons).toContain('RuleStopped');

  await world.set({ v1: 100 }, { ramp: null, epoch: 1 });
  expect(asQa(world)).toEqual({ v1: 100 });
  for (const weights of [{ v1: 99, v2: 1 }, { v1: 100 }]) expect(asQa(await world.set(weights))).toEqual({ v2: 100 });
});

test('a rule that is written anew after the rollback holds', async () => {
  const world = await rolledBack();
  await world.change({ rules: null }).settle();
  expect(asQa(await world.change({ rules: [qa] }).settle())).toEqual({ v2: 100 });
});

const [, healthCheck] = /health\.trafficsplit\.dev_Split: \|\n([^`]+)```/.exec(
  readFileSync(new URL('../../../docs/gitops.md', import.meta.url), 'utf8'),
);
const pool = new ScriptPool();

test.each([
  ['no ramp', () => shop(istioRow, PLAIN).set({ v1: 100 }), [], 'Healthy', undefined],
  [
    'a change that is not seen yet',
    async () => (await shop(istioRow, PLAIN).set({ v1: 100 })).change({ ramp }),
    [],
    'Progressing',
    undefined,
  ],
  [
    'a lent share',
    async () => (await shop(istioRow, PLAIN).set({ v1: 50, v2: 50 })).deploy('v2', { ready: 0 }).settle(),
    [],
    'Degraded',
    undefined,
  ],
  ['a running ramp', running, ['Reconciling RampRunning'], 'Progressing', 'v2 Running 1/2'],
  [
    'a paused one',
    () => running({ steps: [{ percent: 5, pause: true }] }),
    ['Reconciling RampPaused'],
    'Suspended',
    'v2 Paused 1/1',
  ],
  ['a completed one', async () => (await running()).drain(), [], 'Healthy', 'v2 Completed'],
  ['a rollback', rolledBack, ['Stalled RampRolledBack'], 'Degraded', 'v2 RolledBack'],
  ['a reverted commit', async () => (await rolledBack()).change({ ramp: null }).settle(), [], 'Healthy', undefined],
])("kstatus, the docs' Argo CD check and kubectl see %s", async (_, arrange, conditions, health, summary) => {
  const obj = (await arrange()).get('Split');
  const abnormal = obj.status.conditions.filter(({ type }) => !['Ready', 'Applied'].includes(type));
  expect(abnormal.map(({ type, reason, status }) => status === 'True' && `${type} ${reason}`)).toEqual(conditions);
  expect(await pool.run({ source: healthCheck, obj })).toMatchObject({ value: { status: health } });
  expect(obj.status.rampSummary).toBe(summary);
});
