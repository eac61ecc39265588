import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { WorkQueue } from '../../../webhook/controller/queue.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const pass = (ms) => vi.advanceTimersByTimeAsync(ms);
const takes = (ms) => () => new Promise((resolve) => setTimeout(resolve, ms));

function setUp(work, options = {}) {
  const runs = [];
  const failures = [];
  const controller = new AbortController();
  const queue = new WorkQueue({
    handler: async (key, run) => {
      runs.push(key);
      await work(key, run);
    },
    onError: (_key, _error, count) => failures.push(count),
    ...options,
  });
  return { queue, runs, failures, controller, done: queue.run(controller.signal) };
}

test('a key waits once, and runs again only after the run that it was added during', async () => {
  const { queue, runs } = setUp(takes(100));
  for (const key of ['a', 'a', 'b', 'a']) queue.add(key);
  expect(queue.depth).toBe(2);
  await pass(10);
  queue.add('a');
  queue.add('a', 'urgent');
  await pass(10);
  expect([runs, queue.depth]).toEqual([['a', 'b'], 1]);
  await pass(1000);
  expect([runs, queue.depth]).toEqual([['a', 'b', 'a'], 0]);
});

test('an urgent add promotes a waiting key, and a bulk add never demotes one', async () => {
  const { queue, runs } = setUp(takes(10), { workers: 1 });
  for (const key of ['a', 'b', 'c']) queue.add(key);
  queue.add('c', 'urgent');
  queue.add('c');
  await pass(1000);
  expect(runs).toEqual(['c', 'a', 'b']);
});

test('urgent work does not wait for bulk work that is stuck', async () => {
  const { queue, runs } = setUp(takes(60_000), { workers: 4, urgentWorkers: 1 });
  for (let i = 0; i < 100; i++) queue.add(`bulk${i}`);
  await pass(10);
  queue.add('now', 'urgent');
  queue.add('next', 'urgent');
  await pass(10);
  expect(runs).toEqual(['bulk0', 'bulk1', 'bulk2', 'now']);
});

test('a flood of urgent work does not starve bulk work', async () => {
  const { queue, runs } = setUp(takes(1), { workers: 1 });
  queue.add('bulk');
  for (let i = 0; i < 100; i++) queue.add(`urgent${i}`, 'urgent');
  await pass(1000);
  expect(runs.indexOf('bulk')).toBe(16);
});

test('of several delays the earliest wins, and it outlives a run in between', async () => {
  const { queue, runs } = setUp(takes(1));
  for (const ms of [5000, 2000, 9000]) queue.addAfter('a', ms);
  queue.addAfter('far', 2 ** 40);
  queue.add('a');
  await pass(1990);
  expect(runs).toEqual(['a']);
  await pass(20_000);
  expect(runs).toEqual(['a', 'a']);
});

test('failures back off; an urgent add cuts that short; success resets it', async () => {
  let broken = true;
  const { queue, runs, failures } = setUp(() => broken && Promise.reject(new Error('no')), { firstRetryMs: 1000 });
  queue.add('a');
  await pass(4000);
  queue.add('a');
  await pass(10);
  expect(failures).toEqual([1, 2, 3]);
  broken = false;
  queue.add('a', 'urgent');
  await pass(10);
  expect(runs).toHaveLength(4);
  broken = true;
  queue.add('a');
  await pass(10);
  expect(failures).toEqual([1, 2, 3, 1]);
});

test('urgent work that fails is retried ahead of bulk work', async () => {
  const { queue, runs } = setUp((key) => (key === 'now' ? Promise.reject(new Error('no')) : takes(60_000)()), {
    workers: 2,
  });
  queue.add('bulk');
  queue.add('now', 'urgent');
  await pass(110);
  expect(runs).toEqual(['now', 'bulk', 'now']);
});

test('a key that keeps coming back is slowed, alone', async () => {
  const { queue, runs } = setUp((key) => key === 'loop' && queue.add(key, 'urgent'), {
    rate: { burst: 5, intervalMs: 1000 },
  });
  queue.add('loop');
  await pass(3500);
  queue.add('calm');
  await pass(10);
  expect(runs).toEqual([...Array(8).fill('loop'), 'calm']);
});

test('stopping waits for work in flight, starts none and leaves no timer', async () => {
  const { queue, runs, controller, done } = setUp(takes(100), { workers: 1 });
  const stopped = vi.fn();
  void done.then(stopped);
  queue.add('a');
  queue.add('b');
  queue.addAfter('c', 5000);
  await pass(10);
  controller.abort();
  await pass(10);
  expect(stopped).not.toHaveBeenCalled();
  await pass(100);
  expect(stopped).toHaveBeenCalled();
  expect([runs, vi.getTimerCount()]).toEqual([['a'], 0]);
});

test('a run serves what its key was added for before its last turn, unless it fails', async () => {
  let hasFailed = false;
  const { queue, runs } = setUp(
    async (key, run) => {
      await takes(50)();
      await run.turn();
      await takes(50)();
      if (key !== 'failing' || hasFailed) return;
      hasFailed = true;
      throw new Error('refused');
    },
    { firstRetryMs: 60_000, longestRetryMs: 60_000 },
  );
  for (const key of ['early', 'late', 'failing']) queue.add(key);
  await pass(20);
  for (const key of ['early', 'failing']) queue.add(key, 'urgent');
  await pass(60);
  queue.add('late');
  await pass(1000);
  expect([runs.toSorted((a, b) => a.localeCompare(b)), queue.depth]).toEqual([
    ['early', 'failing', 'failing', 'late', 'late'],
    0,
  ]);
});

test('bulk work gives way to urgent work, but not for ever', async () => {
  const steps = [];
  const { queue } = setUp(async (key, run) => {
    await run.turn();
    if (key !== 'bulk') await takes(Number(key))();
    steps.push(key);
  });
  for (const urgent of ['30', '5000']) {
    queue.add(urgent, 'urgent');
    queue.add('bulk');
    await pass(10_000);
  }
  expect(steps).toEqual(['30', 'bulk', 'bulk', '5000']);
});
