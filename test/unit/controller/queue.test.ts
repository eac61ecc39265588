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
  const { queue, runs } = setUp(takes(60_000), { workers: 4 });
  for (let i = 0; i < 100; i++) queue.add(`bulk${i}`);
  await pass(10);
  queue.add('now', 'urgent');
  queue.add('next', 'urgent');
  await pass(10);
  expect(runs).toEqual(['bulk0', 'bulk1', 'bulk2', 'now']);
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

test('failures back off; an add cuts that short; success resets it', async () => {
  let broken = true;
  const { queue, runs, failures } = setUp(() => broken && Promise.reject(new Error('no')));
  queue.add('a');
  await pass(20_000);
  // The waits double from 100 ms, less up to a quarter at random.
  expect(failures.length).toBeOneOf([8, 9]);
  broken = false;
  queue.add('a', 'urgent');
  await pass(1);
  expect(runs).toHaveLength(failures.length + 1);
  broken = true;
  queue.add('a');
  await pass(1);
  expect(failures.at(-1)).toBe(1);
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

test('bulk work gives way to urgent work, but not for ever', async () => {
  const steps = [];
  const { queue } = setUp(async (key, run) => {
    await run.giveWay();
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
