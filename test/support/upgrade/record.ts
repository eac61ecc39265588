/** Drives the build of the checkout that it is copied into, and saves what that stored. See README.md. */
import { writeFileSync } from 'node:fs';
import { type Json, type Kind, typeOf } from '../../sandbox/kinds.ts';
import { productNamespace } from '../../sandbox/product.ts';
import { startSandbox } from '../../sandbox/sandbox.ts';
import { eventually } from '../../sandbox/wait.ts';
import { deployment, httpRoute, ingressRoute, service, split, virtualService } from '../builders.ts';
import { TestNamespace } from '../namespace.ts';

const NAMESPACE = 'upgrade';
const HTTP_PROXY = { apiVersion: 'projectcontour.io/v1', kind: 'HTTPProxy' };
const WORKLOAD_KINDS = ['Service', 'Deployment'];
const KINDS: Kind[] = [
  ...WORKLOAD_KINDS,
  ...'Split VirtualService DestinationRule HTTPRoute TrafficSplit RouteTable Upstream IngressRoute TraefikService'.split(
    ' ',
  ),
  HTTP_PROXY,
];

const hostOf = (name: string): string => `${name}.${NAMESPACE}.test`;
const object = (kind: Kind, name: string, spec: Json): Json => ({ ...typeOf(kind), metadata: { name }, spec });

/** Sets up the Service of this name, and what is done to it. */
type Scenario = (ns: TestNamespace, name: string) => Promise<unknown>;

async function start(ns: TestNamespace, name: string, objects: Json[], versions = ['v1', 'v2']): Promise<void> {
  await ns.apply(...objects, service(name), ...versions.map((version) => deployment(name, version)));
  await eventually(async () => {
    const { status } = await ns.splitIs(name);
    return status.versions.filter(({ state }: Json) => state === 'Ready').length >= versions.length;
  });
}

async function commands(ns: TestNamespace, ...lines: string[]): Promise<void> {
  for (const line of lines) await ns.plugin(line).ok();
}

const shifted =
  (objectsOf: (name: string) => Json[]): Scenario =>
  async (ns, name) => {
    await start(ns, name, objectsOf(name));
    await commands(ns, `set ${name} v1=80 v2=20`);
  };

const generated = (provider: string, expose?: Json): Scenario =>
  shifted((name) => [
    split(name, { v1: 100 }, { providers: [provider], expose: expose && { hosts: [hostOf(name)], ...expose } }),
  ]);

const withFeatures =
  (routeOf: (name: string) => Json, mirrors: boolean): Scenario =>
  async (ns, name) => {
    await start(ns, name, [routeOf(name)], mirrors ? ['v1', 'v2', 'v3'] : ['v1', 'v2']);
    await commands(
      ns,
      `set ${name} v1=80 v2=20`,
      `route ${name} v2 --name qa --header x-qa=1`,
      `sticky ${name} --ttl 1h`,
    );
    if (mirrors) await commands(ns, `mirror ${name} v3=10`);
  };

const rampEnds = (ns: TestNamespace, name: string, phase: string): Promise<boolean> =>
  eventually(async () => (await ns.get('Split', name)).status.ramp?.phase === phase);

const completedRamp: Scenario = async (ns, name) => {
  await start(ns, name, [split(name, { v1: 100 }), httpRoute(name, hostOf(name))]);
  const ramp = { version: 'v2', steps: [{ percent: 50 }, { percent: 100 }], interval: '2s' };
  await ns.apply(split(name, { v1: 100 }, { ramp }));
  await rampEnds(ns, name, 'Completed');
};

const scenarios: Record<string, Scenario> = {
  'istio-adopted': withFeatures((name) => virtualService(name), true),
  'istio-generated': generated('istio', { gateways: ['istio-system/public'] }),
  'gateway-adopted': withFeatures((name) => httpRoute(name, hostOf(name)), false),
  'gateway-generated': generated('gateway-api', { gateways: ['gateway/sandbox'] }),
  'traefik-adopted': withFeatures((name) => ingressRoute(name, hostOf(name)), true),
  'traefik-generated': generated('traefik', { entryPoints: ['web'] }),
  'gloo-adopted': withFeatures((name) => {
    const kube = { ref: { name, namespace: NAMESPACE }, port: 80 };
    return object('RouteTable', name, { routes: [{ matchers: [{ prefix: '/' }], routeAction: { single: { kube } } }] });
  }, true),
  'gloo-generated': generated('gloo'),
  'smi-adopted': shifted((name) => [
    ...['v1', 'v2'].map((version) =>
      service(name, { name: `${name}-${version}`, selector: { app: name, serviceVersion: version } }),
    ),
    object('TrafficSplit', name, {
      service: name,
      backends: [
        { service: `${name}-v1`, weight: 9 },
        { service: `${name}-v2`, weight: 1 },
      ],
    }),
  ]),
  'smi-generated': generated('smi'),
  scripted: shifted((name) => [
    object(HTTP_PROXY, name, { virtualhost: { fqdn: hostOf(name) }, routes: [{ services: [{ name, port: 80 }] }] }),
    split(name, { v1: 100 }, { providers: ['script'], targets: [{ ...HTTP_PROXY, name }] }),
  ]),
  'taken-over': shifted((name) => [
    ...['v1', 'v2'].map((version) =>
      service(name, { name: `${name}-${version}`, selector: { app: name, serviceVersion: version } }),
    ),
    httpRoute(name, hostOf(name), {
      rules: [
        {
          backendRefs: [
            { name: `${name}-v1`, port: 80, weight: 9 },
            { name: `${name}-v2`, port: 80, weight: 1 },
          ],
        },
      ],
    }),
  ]),
  async relabelled(ns, name) {
    await shifted(() => [httpRoute(name, hostOf(name))])(ns, name);
    await ns.apply(deployment(name, 'v3', { name: `${name}-v1` }));
    await ns.dividesAs({ v3: 80, v2: 20 }, { host: hostOf(name) });
  },
  'ramp-completed': completedRamp,
  async 'ramp-removed'(ns, name) {
    await completedRamp(ns, name);
    await ns.apply(split(name, { v1: 100 }));
  },
  async 'ramp-rolled-back'(ns, name) {
    const failing = deployment(name, 'v2', { errorRate: 1 });
    await start(ns, name, [split(name, { v1: 100 }), httpRoute(name, hostOf(name)), failing], ['v1']);
    const load = ns.load({ host: hostOf(name) });
    await commands(ns, `ramp ${name} v2 --steps 50,100 --interval 4s --min-requests 5 --check error-rate<1% --detach`);
    await rampEnds(ns, name, 'RolledBack');
    await load.stop();
  },
  async suspended(ns, name) {
    await shifted(() => [httpRoute(name, hostOf(name))])(ns, name);
    await commands(ns, `suspend ${name}`);
    await ns.patch('Split', name, { spec: { weights: [{ version: 'v2', weight: 100 }] } });
  },
};

const EDGE = 'gateway/sandbox';
const atEdge = (name: string): Json => virtualService(name, { hosts: [name, hostOf(name)], gateways: ['mesh', EDGE] });
const limiting = (name: string): Json =>
  object('DestinationRule', name, { host: name, trafficPolicy: { connectionPool: { tcp: { maxConnections: 50 } } } });

const capturing =
  (objectsOf: (name: string) => Json[], neighbour: (name: string) => Json): Scenario =>
  async (ns, name) => {
    await shifted(objectsOf)(ns, name);
    await ns.apply(service('other'), deployment('other'), neighbour(name));
    await commands(ns, `sticky ${name} --cookie side`);
  };

/** What the release got wrong, for a mesh whose DestinationRules are private by default. */
const faults: Record<string, Scenario> = {
  hidden: shifted((name) => [atEdge(name)]),
  'hidden-older-rule': shifted((name) => [limiting(name), atEdge(name)]),
  async 'hidden-newer-rule'(ns, name) {
    await shifted(() => [atEdge(name)])(ns, name);
    await ns.apply(limiting(name));
  },
  'istio-captures': capturing(
    (name) => [object('DestinationRule', name, { host: name, exportTo: ['*'] }), atEdge(name)],
    (name) =>
      virtualService(`${name}-too`, {
        hosts: [hostOf(name)],
        gateways: [EDGE],
        http: [{ match: [{ uri: { prefix: '/api' } }], route: [{ destination: { host: 'other' } }] }],
      }),
  ),
  'gateway-captures': capturing(
    (name) => [split(name, { v1: 100 }, { providers: ['traefik'] }), httpRoute(name, hostOf(name))],
    (name) =>
      httpRoute(`${name}-too`, hostOf(name), {
        rules: [
          { matches: [{ queryParams: [{ name: 'app', value: 'other' }] }], backendRefs: [{ name: 'other', port: 80 }] },
        ],
      }),
  ),
};

/** Without what belongs to the cluster that it came from, or only takes room. */
function portable({
  metadata: { resourceVersion: _version, managedFields, ...metadata },
  status,
  ...rest
}: Json): Json {
  if (!WORKLOAD_KINDS.includes(rest.kind)) return { ...rest, metadata: { ...metadata, managedFields }, status };
  return { ...rest, metadata, spec: { ...rest.spec, clusterIP: undefined, clusterIPs: undefined } };
}

export async function main([file]: string[]): Promise<number> {
  if (!file) throw new Error('Usage: node test/support/bootstrap.mjs test/support/upgrade/record.ts FILE');
  const sandbox = await startSandbox({ progress: console.error });
  await sandbox.product.reset();
  const ns = await TestNamespace.create(sandbox, NAMESPACE);
  await Promise.all(
    Object.entries(file.endsWith('-faults.jsonl') ? faults : scenarios).map(([name, scenario]) => scenario(ns, name)),
  );
  // Until the last backend has drained.
  await eventually(async () => (await ns.writes({ since: Date.now() - 8000 })).length === 0);
  await sandbox.product.stop();

  const { metadata, data } = await sandbox.api.in(productNamespace).get('Secret', 'trafficsplit-tls');
  const certificate = { annotations: metadata.annotations, fields: Object.keys(data) };
  const objects = (await Promise.all(KINDS.map((kind) => ns.list(kind)))).flat().map(portable);
  const lines = [{ recordedAt: new Date(), namespace: NAMESPACE, certificate }, ...objects];
  writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  await sandbox.stop();
  return 0;
}
