import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { LeaderElection } from '../../webhook/controller/leader.ts';
import { background, eventually, FakeApi, reply } from '../unit/kube/fake-api.ts';

/** Long enough that no test gets by through waiting it out. */
const PATIENT = { leaseMs: 600_000, retryMs: 20 };
const BRIEF = { leaseMs: 1000, renewDeadlineMs: 500, retryMs: 20 };

async function candidate(api, identity, timings = PATIENT, lead = (term) => once(term.signal, 'abort')) {
  const terms = [];
  const errors = [];
  const client = await api.client({ userAgent: identity });
  const election = new LeaderElection(client, {
    namespace: 'ours',
    name: 'lock',
    identity,
    onError: (error) => errors.push(error),
    ...timings,
  });
  const stop = background((signal) => election.run(signal, (term) => terms.push(term) && lead(term)));
  const leads = () => eventually(() => expect(election.stillLeading()).toBe(true));
  const looks = (times) => {
    const from = api.requests.length;
    return eventually(() =>
      expect(
        api.requests.slice(from).filter(({ headers }) => headers['user-agent'] === identity).length,
      ).toBeGreaterThan(times),
    );
  };
  return { election, terms, errors, stop, leads, looks };
}

const heldBy = (holderIdentity, spec = {}) => ({
  metadata: { namespace: 'ours', name: 'lock' },
  spec: { holderIdentity, leaseDurationSeconds: 600, ...spec },
});

test('of three that start together one leads, and hands over only when its work has ended', async () => {
  const api = await FakeApi.start();
  const log = [];
  const lead = async (term) => {
    log.push('begin');
    await once(term.signal, 'abort').then(() => sleep(100));
    log.push('end');
  };
  const all = await Promise.all(['a', 'b', 'c'].map((identity) => candidate(api, identity, PATIENT, lead)));
  await all[2].looks(5);
  await all.find(({ election }) => election.stillLeading()).stop();
  await eventually(() => expect(log).toEqual(['begin', 'end', 'begin']));
  expect(api.read('leases', 'lock').spec.leaseTransitions).toBe(1);
});

test("a dead leader is replaced after a whole lease by our clock, whatever its record's times say", async () => {
  const api = await FakeApi.start();
  api.put('leases', heldBy('dead_1', { leaseDurationSeconds: 1, renewTime: '2001-01-01T00:00:00.000000Z' }));
  const began = performance.now();
  await (await candidate(api, 'a')).leads();
  expect(performance.now() - began).toBeGreaterThanOrEqual(1000);
});

test('a restarted server takes its own Lease back at once, and a twin does not fight for it', async () => {
  const api = await FakeApi.start();
  const first = await candidate(api, 'host:8443');
  await first.leads();
  const second = await candidate(api, 'host:8443');
  await second.leads();
  await eventually(() => expect(first.election.stillLeading()).toBe(false));
  await second.looks(20);
  expect([first.terms.length, second.terms.length, second.election.stillLeading()]).toEqual([1, 1, true]);
});

test('a frozen leader knows on thawing, before any timer has run', async () => {
  const { terms, leads } = await candidate(await FakeApi.start(), 'a', BRIEF);
  await leads();
  const term = terms.at(-1);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 510);
  expect(term.stillLeading()).toBe(false);
  expect(term.assertLeading).toThrow(/not renewed in time/);
  await leads();
  expect(term.stillLeading()).toBe(false);
});

test('a leader whose renewals hang stops, and campaigns again', async () => {
  const api = await FakeApi.start();
  const { terms, leads } = await candidate(api, 'a', BRIEF);
  await leads();
  api.intercept = () => true;
  await eventually(() => expect(terms.at(-1).signal.aborted).toBe(true));
  api.intercept = undefined;
  await leads();
});

test('a term outlasts a failed renewal, an edit of the Lease and its deletion', async () => {
  const api = await FakeApi.start();
  const leader = await candidate(api, 'a');
  await leader.leads();
  const follower = await candidate(api, 'b');
  await follower.looks(1);
  api.intercept = ({ method }, response) => method === 'PUT' && leader.errors.length === 0 && reply(response, 500);
  await leader.looks(3);
  api.put('leases', api.read('leases', 'lock'));
  await leader.looks(3);
  api.remove('leases', 'lock');
  await leader.looks(5);
  expect([leader.errors.length, leader.terms.length, follower.terms.length]).toEqual([1, 1, 0]);
  expect(api.read('leases', 'lock').spec.holderIdentity).toBe(leader.election.holder);
});

test("a leader that finds another holder stops, and leaves the other's Lease alone", async () => {
  const api = await FakeApi.start();
  const { terms, leads, stop } = await candidate(api, 'a');
  await leads();
  const theirs = api.put('leases', heldBy('b_1'));
  await eventually(() => expect(terms[0].signal.reason?.message).toMatch(/b_1 holds the Lease/));
  await stop();
  expect(api.read('leases', 'lock')).toEqual(theirs);
});

test('work that fails ends its term and is begun again', async () => {
  const { terms, errors } = await candidate(await FakeApi.start(), 'a', PATIENT, () =>
    Promise.reject(new Error('bug')),
  );
  await eventually(() => expect(terms.length).toBeGreaterThan(1));
  expect([errors[0].message, terms[0].signal.aborted]).toEqual(['bug', true]);
});
