/** What a test of test/mesh imports: all of cluster.ts, with Istio in place of Traefik. */
import { randomUUID } from 'node:crypto';
import { istiodUrl, type MeshOptions } from '../sandbox/istio/istio.ts';
import type { Json } from '../sandbox/kinds.ts';
import { sharedGateway } from '../sandbox/traefik.ts';
import { type Metadata, virtualService } from './builders.ts';
import { clusterTest } from './cluster.ts';
import { EnvoyCaller, throughSidecar } from './envoy.ts';
import type { TestNamespace } from './namespace.ts';

export * from './cluster.ts';

interface Fixtures {
  /** A caller in `ns`. Its requests go to the host `web` by default. */
  sidecar: EnvoyCaller;
  /** Starts one more, in any namespace. */
  newSidecar: (ns: TestNamespace, labels?: Record<string, string>) => Promise<EnvoyCaller>;
  /** The shared gateway, in a namespace of its own. Its requests go to `ns.host` by default. */
  gateway: EnvoyCaller;
  /** Changes the whole mesh until the test ends, so not for concurrent tests. The proxies restart. */
  configureMesh: (options: MeshOptions) => Promise<void>;
  /** The proxies keep what they were last told. Not for concurrent tests. It runs again when the test ends. */
  istiod: { stop(): Promise<void>; start(): Promise<void> };
}

export const test = clusterTest.extend<Fixtures>({
  configureMesh: async ({ sandbox }, use) => {
    await use((options) => sandbox.istio.configure(options));
    await sandbox.istio.configure();
  },

  istiod: async ({ sandbox }, use) => {
    await use({ stop: () => sandbox.istio.stopIstiod(), start: () => sandbox.istio.startIstiod() });
    await sandbox.istio.startIstiod();
  },

  newSidecar: async ({ sandbox }, use) => {
    const addresses: string[] = [];
    await use(async (ns, labels = { app: 'caller' }) => {
      const { address, adminUrl } = await sandbox.istio.startSidecar(ns.name, labels);
      addresses.push(address);
      return new EnvoyCaller({ entry: throughSidecar(ns, address), host: 'web', ended: ns.ended }, adminUrl);
    });
    for (const address of addresses) await sandbox.istio.stopSidecar(address);
  },

  sidecar: async ({ ns, newSidecar }, use) => use(await newSidecar(ns)),

  gateway: async ({ sandbox, ns }, use) => {
    const { gatewayUrl, gatewayAdminUrl } = sandbox.addresses;
    if (!gatewayUrl || !gatewayAdminUrl) throw new Error('This sandbox runs no Istio. Use `npm run test:mesh`.');
    await use(new EnvoyCaller({ entry: gatewayUrl, host: ns.host, ended: ns.ended }, gatewayAdminUrl));
  },
});

/** The shared gateway, as a VirtualService names it. */
export const istioGateway = `${sharedGateway.namespace}/${sharedGateway.name}`;

/** Sends both the mesh's callers of a Service, and `host` from the shared gateway, to that Service. */
export function exposedVirtualService(backend: string, host: string, options: Metadata & Json = {}): Json {
  return virtualService(backend, { hosts: [backend, host], gateways: ['mesh', istioGateway], ...options });
}

/** Why istiod's validator would refuse the object, or undefined if it takes it. */
export async function refusalOf(object: Json): Promise<string | undefined> {
  const [group, version] = object.apiVersion.split('/');
  const request = {
    uid: randomUUID(),
    kind: { group, version, kind: object.kind },
    namespace: object.metadata.namespace,
    operation: 'CREATE',
    object,
  };
  const answer = await fetch(`${istiodUrl}/validate`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }),
  });
  const { response } = (await answer.json()) as Json;
  return response.allowed ? undefined : response.status.message;
}
