import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unapply } from '../../../shared/providers/script/unapply.ts';
import { contour, output, routing } from './scripts.ts';

const words = { isOurs: (value) => /^web-v\d$/.test(value), isPlain: (value) => value === 'web' };
const edited = (value, edit) => {
  const copy = structuredClone(value);
  edit(copy);
  return copy;
};

const api = { path: '/api', to: [{ name: 'api', port: 80 }] };
const original = { host: 'a', routes: [{ path: '/', to: [{ name: 'web', port: 80 }] }, api] };
const written = {
  host: 'a',
  split: { canary: 'web-v2', weight: 20 },
  routes: [
    { path: '/', header: 'beta', to: [{ name: 'web-v2', port: 80 }] },
    {
      path: '/',
      to: [
        { name: 'web-v1', port: 80, weight: 80 },
        { name: 'web-v2', port: 80, weight: 20 },
      ],
    },
    api,
  ],
};
const added = { path: '/new', to: [{ name: 'web', port: 81 }] };
const nothing = () => {};

test.each([
  ['nothing', nothing, nothing],
  ['a field beside ours', (now) => (now.host = 'b'), (user) => (user.host = 'b')],
  [
    'a field in a rule that we changed',
    (now) => (now.routes[1].timeout = '5s'),
    (user) => (user.routes[0].timeout = '5s'),
  ],
  ["that rule's match", (now) => (now.routes[1].path = '/x'), (user) => (user.routes[0].path = '/x')],
  ['the port of one destination', (now) => (now.routes[1].to[1].port = 90), (user) => (user.routes[0].to[0].port = 90)],
  ['a new rule', (now) => now.routes.unshift(added), (user) => user.routes.unshift(added)],
  [
    'a copied rule',
    (now) => now.routes.push({ ...now.routes[1], path: '/c' }),
    (user) => user.routes.push({ ...user.routes[0], path: '/c' }),
  ],
  ['a deleted rule', (now) => now.routes.pop(), (user) => user.routes.pop()],
  ['a deleted rule that we changed', (now) => now.routes.splice(1, 1), (user) => user.routes.shift()],
  [
    'a new destination',
    (now) => now.routes[1].to.push({ name: 'x', port: 80 }),
    (user) => user.routes[0].to.push({ name: 'x', port: 80 }),
  ],
  ['weights by hand', (now) => (now.routes[1].to[0].weight = now.split.weight = 50), nothing],
  ['a version removed by hand', (now) => now.routes[1].to.shift(), nothing],
  ['the same manifest applied over ours', (now) => (now.routes = original.routes), nothing],
  ['a new manifest applied over ours', (now) => (now.routes = [added]), (user) => (user.routes = [added])],
  [
    'an apply merged into a keyed list',
    (now) => now.routes[1].to.push(added.to[0]),
    (user) => (user.routes[0].to = added.to),
  ],
])('%s', (_name, edit, expected) => {
  expect(unapply(original, written, edited(written, edit), words)).toEqual(edited(original, expected));
});

test('an item that names no Service is known for ours, and one that the script removed comes back', () => {
  const [base, legacy, canary] = [{ name: 'base' }, { old: true }, { name: 'canary', labels: { tag: 'gray' } }];
  expect(unapply([base, legacy], [base, canary], [base, canary, { name: 'new' }], words)).toEqual([
    base,
    legacy,
    { name: 'new' },
  ]);
});

test("an edit of any route, or a new manifest, is recovered from the Contour script's output", async () => {
  const services = fc.shuffledSubarray(['web', 'api', 'auth'], { minLength: 1 });
  const specs = fc.array(services, { minLength: 1, maxLength: 4 }).map((lists) => ({
    routes: lists.map((names, index) => ({
      conditions: [{ prefix: `/${index}` }],
      services: names.map((name) => ({ name, port: 80 })),
    })),
  }));
  const rules = [{ name: 'beta', version: 'v3', match: { method: 'GET' } }];
  await fc.assert(
    fc.asyncProperty(specs, specs, fc.nat(), async (spec, next, pick) => {
      const ours = (await output(contour, { spec }, routing({ v1: 80, v2: 20 }, { rules }))).data.spec;
      const edit = ({ routes }) => {
        routes.filter(({ conditions }) => conditions.length === 1)[pick % spec.routes.length].enableWebsockets = true;
      };
      expect(unapply(spec, ours, edited(ours, edit), words)).toEqual(edited(spec, edit));
      expect(unapply(spec, ours, next, words)).toEqual(next);
    }),
    { seed: 1, numRuns: 100 },
  );
});
