import { X509Certificate } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { hostsOf, trustedByAll, withBundle } from '../../../certs/bundle.ts';
import { issueAuthority, issueServing } from '../../../certs/issue.ts';
import { decideRenewal } from '../../../certs/secret.ts';

const DAY = 86_400_000;
const NOW = Date.parse('2045-01-01T00:00:00Z');
const LIFETIMES = { authorityLifetimeMs: 3650 * DAY, servingLifetimeMs: 90 * DAY };
const HOSTS = ['127.0.0.1', '::1', '2001:db8::1:2', `${'long'.repeat(15)}.trafficsplit-system.svc`];
let authority;
let other;
let serving;
beforeAll(async () => {
  [authority, other] = await Promise.all([1, 2].map(() => issueAuthority(NOW, LIFETIMES.authorityLifetimeMs)));
  serving = await issueServing(authority, HOSTS, NOW, LIFETIMES.servingLifetimeMs);
});

const decide = (change, { hosts = HOSTS, now = NOW } = {}) =>
  decideRenewal({ authority, serving, ...change }, hosts, now, LIFETIMES);

test('certificates are renewed when a third of their life is left', () => {
  expect(decide({})).toEqual({ issue: 'nothing', until: NOW + 60 * DAY });
  const at = (days) => decide({}, { now: NOW + days * DAY }).issue;
  expect([-1, -0.01, 59, 60, 2433, 2434].map(at)).toEqual([
    'authority',
    'nothing',
    'nothing',
    'serving',
    'serving',
    'authority',
  ]);
});

test('only what is damaged is replaced', () => {
  expect(decide({}, { hosts: ['new.test'] }).issue).toBe('serving');
  expect(decide({ serving: { ...serving, key: other.key } }).issue).toBe('serving');
  expect(decide({ serving: { ...serving, cert: serving.cert.slice(0, 300) } }).issue).toBe('serving');
  expect(decide({ authority: other }).issue).toBe('serving');
  expect(decide({ authority: { ...authority, key: 'junk' } }).issue).toBe('authority');
  expect(decide({ authority: serving }).issue).toBe('authority');
});

test('serial numbers are positive and differ', () => {
  const serials = [authority, other, serving].map(({ cert }) => new X509Certificate(cert).serialNumber);
  expect(new Set(serials).size).toBe(3);
  for (const serial of serials) expect(serial).toMatch(/^[1-7]/);
});

test('hosts come from every entry', () => {
  const clients = [
    { url: 'https://[::1]:8443/a' },
    { url: 'https://Hook.test./b' },
    { url: 'https://[::1]/c' },
    { service: { name: 's', namespace: 'n' } },
  ];
  expect(hostsOf({ webhooks: clients.map((clientConfig) => ({ clientConfig })) })).toEqual([
    '::1',
    'hook.test',
    's.n.svc',
  ]);
});

test('a new CA joins the old one, which leaves only after the overlap', () => {
  const [old, next] = [authority.cert, other.cert];
  const entry = (pem) => ({ name: 'kept', clientConfig: { caBundle: btoa(pem) } });
  const both = withBundle({ webhooks: [entry(old), entry('junk')] }, [next], new Map(), 100);
  expect(both.webhooks).toEqual([entry(next + old), entry(next + old)]);
  const trust = (ms) =>
    new Map([
      [old, 9999],
      [next, ms],
    ]);
  expect(withBundle(both, [next], trust(99), 100)).toBeUndefined();
  expect(withBundle(both, [old, next], trust(100), 100)).toBeUndefined();
  expect(trustedByAll(withBundle(both, [next], trust(100), 100))).toEqual([next]);
});
