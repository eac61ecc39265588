import { parseAllDocuments } from 'yaml';
import {
  deployment,
  eventually,
  httpRoute,
  ingressRoute,
  service,
  split,
  test,
  toYaml,
  virtualService,
} from '../../support/cluster.ts';
import { refused } from './web.ts';

const env = { KUBECONFIG: '/nonexistent' };
const web = [service('web'), deployment('web', 'v2'), deployment('web', 'v1')];
const render = (ns, stdin, flags = '') => ns.plugin(`render -f - ${flags}`.trim(), { stdin, env });
const objectsIn = ({ stdout }) => parseAllDocuments(stdout).map((document) => document.toJS());

test('render prints what the controller then writes, in a form that applies', async ({ ns, expect }) => {
  const manifests = [...web, virtualService('web'), httpRoute('web', ns.host), split('web', { v1: 80, v2: 20 })];
  const clean = await render(ns, toYaml(...manifests), '--provider istio').ok();
  const saved = `\ufeff# web\n---\n---\n${toYaml({ apiVersion: 'v1', kind: 'List', items: manifests })}`.replaceAll(
    '\n',
    '\r\n',
  );
  expect(await render(ns, saved, '--provider istio')).toMatchObject({ stdout: clean.stdout, stderr: clean.stderr });
  await ns.kubectl('apply --dry-run=server -f -', { stdin: clean.stdout }).ok();

  const rendered = objectsIn(clean);
  expect(rendered.map(({ kind }) => kind)).toEqual([
    'Service',
    'Service',
    'DestinationRule',
    'HTTPRoute',
    'VirtualService',
  ]);
  await ns.apply(...manifests.toReversed());
  await eventually(async () => {
    for (const { kind, metadata, spec } of rendered)
      expect((await ns.get(kind, metadata.name)).spec).toMatchObject(spec);
  });
});

test('without a Split, the first Deployment in the files gets everything', async ({ ns, expect }) => {
  const { stdout, stderr } = await render(ns, toYaml(...web), '--provider istio -o json').ok();
  expect(JSON.parse(stdout).items.at(-1).spec.http[0].route).toMatchObject([
    { destination: { subset: 'subset-v2' }, weight: 100 },
  ]);
  expect(stderr).toContain('Ready  v2=100');
  expect(await render(ns, toYaml(...web))).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('no mesh is installed'),
  });
});

test('render refuses the Splits that the API server refuses', async ({ ns, expect }) => {
  const rule = { name: 'qa', version: 'v1', match: { method: 'GET' } };
  const cases: [object, RegExp][] = [
    [{ weights: [{ version: 'v1', weight: 90 }] }, /spec.weights: the weights must total/],
    [{ weights: [{ version: 'v1', weight: '100' }] }, /weights\[0\].weight: must be a whole number/],
    [{ wieghts: [] }, /wieghts: unknown field/],
    [{ providers: ['nginx'] }, /"nginx" is not one of/],
    [{ rules: [rule, rule] }, /"qa" is listed twice/],
    [{ rules: [{ ...rule, match: { headers: [{ name: 'a' }] } }] }, /either value or regex/],
    [{ ramp: { version: 'v2', steps: [{ percent: 5 }], interval: '10ms' } }, /interval: must be at least 1s/],
  ];
  const manifest = toYaml(...cases.map(([spec], index) => split(`web-${index}`, { v1: 100 }, spec)));
  const result = await render(ns, manifest);
  for (const [, message] of cases) expect(result).toMatchObject({ ...refused(expect, 2, message), stdout: '' });
  expect(await ns.kubectl('create --dry-run=server -f -', { stdin: manifest })).toMatchObject({ code: 1, stdout: '' });

  const unquoted = toYaml(deployment('web', 'x')).replace('serviceVersion: x', 'serviceVersion: 1.10');
  expect(await render(ns, unquoted)).toMatchObject(refused(expect, 2, /1\.10 is unquoted/));
  expect(await render(ns, toYaml({ ...service('web'), kind: 'service' }))).toMatchObject(
    refused(expect, 2, /Write Service/),
  );
  expect(await render(ns, '# nothing\n')).toMatchObject(refused(expect, 2, /no Kubernetes object/));
});

test('render runs the script of a target', async ({ ns, expect }) => {
  const target = { apiVersion: 'projectcontour.io/v1', kind: 'HTTPProxy', name: 'web' };
  const { name, ...type } = target;
  const proxy = { ...type, metadata: { name }, spec: { routes: [{ services: [{ name, port: 80 }] }] } };
  const result = await render(ns, toYaml(...web, proxy, split('web', { v1: 80, v2: 20 }, { targets: [target] }))).ok();
  const { services } = objectsIn(result).at(-1).spec.routes[0];
  expect(services.map((one) => `${one.name.slice(0, 6)}=${one.weight}`).sort()).toEqual(['web-v1=80', 'web-v2=20']);
});

test.for(['istio', 'gateway-api', 'smi', 'gloo', 'traefik'])(
  'rendering the output for %s changes nothing',
  async (provider, { ns, expect }) => {
    const routes = [virtualService('web'), httpRoute('web', ns.host), ingressRoute('web', ns.host)];
    const manifests = toYaml(...web, ...routes, split('web', { v1: 80, v2: 20 }, { providers: [provider] }));
    const { stdout } = await render(ns, manifests).ok();
    expect((await render(ns, `${manifests}\n---\n${stdout}`).ok()).stdout).toBe(stdout);
  },
);
