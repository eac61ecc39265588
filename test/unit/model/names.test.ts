import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fingerprint } from '../../../shared/model/json.ts';
import { routeName, serviceOfRouteName, subsetName, versionServiceName } from '../../../shared/model/names.ts';

const options = { seed: 1, numRuns: 300 };
const LONGEST = 'a'.repeat(63);
const labelValue = fc.oneof(
  fc.constantFrom('', 'V2', 'v2', '1.2.0', '1-2-0', 'constructor', LONGEST),
  fc.stringMatching(/^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/, { size: 'max' }),
);
const serviceName = fc.oneof(
  fc.constantFrom('a', 'a-b', 'a-trafficsplit', LONGEST),
  fc.stringMatching(/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/, { size: 'max' }),
);

// Clusters hold these names, so a change to any of them needs a migration.
test.for([
  ['v1', 'shop-v1-9c2f0c', 'subset-v1'],
  ['V2', 'shop-v2-b50642', 'subset-V2'],
  ['', 'shop-db19cc', 'subset-85b8e7'],
  ['1.2.0', 'shop-1-2-0-d469a5', 'subset-1-2-0-cb0b90'],
  ['constructor', 'shop-constructor-46f91c', 'subset-constructor'],
  [LONGEST, `shop-${'a'.repeat(51)}-74a6ff`, `subset-${'a'.repeat(49)}-fb15c9`],
])('version %j has its stored names', ([version, service, subset]) => {
  expect([versionServiceName('shop', version), subsetName(version)]).toEqual([service, subset]);
});

test('routes and fingerprints have their stored form', () => {
  expect([routeName('shop'), routeName('shop', 8080)]).toEqual(['shop-trafficsplit', 'shop.8080-trafficsplit']);
  expect(fingerprint({ b: [1, 'x'], c: undefined, a: null })).toBe('c22cb7b03537');
});

test('names are legal, and differ for different versions', () => {
  const property = fc.property(serviceName, fc.uniqueArray(labelValue, { maxLength: 16 }), (service, versions) => {
    const services = versions.map((version) => versionServiceName(service, version));
    const subsets = versions.map((version) => subsetName(version));
    for (const name of services) expect(name).toMatch(/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/);
    for (const name of subsets) expect(name).toMatch(/^[a-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?$/);
    expect([new Set(services).size, new Set(subsets).size]).toEqual([versions.length, versions.length]);
    expect([routeName(service), routeName(service, 'ingress')].map(serviceOfRouteName)).toEqual([service, service]);
  });
  fc.assert(property, options);
});

test('Services whose names and versions run together stay apart', () => {
  expect(versionServiceName('a-b', 'c')).not.toBe(versionServiceName('a', 'b-c'));
  expect(routeName('a-80')).not.toBe(routeName('a', 80));
});
