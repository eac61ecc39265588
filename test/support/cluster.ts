/** What a test that needs a cluster imports. Importing it starts the shared sandbox, or joins it. */
import { afterAll, test as base, inject } from 'vitest';
import { wantsProduct } from '../sandbox/kept.ts';
import { remoteObject } from '../sandbox/remote.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import type { SharedSandbox } from './global-setup.ts';
import { TestNamespace } from './namespace.ts';

export { minimalCrd, minimalCrds } from '../sandbox/minimal-crds.ts';
export { productNamespace, serverUser, sharedInstallFlags } from '../sandbox/product.ts';
export { startSandbox } from '../sandbox/sandbox.ts';
export { sharedGateway } from '../sandbox/traefik.ts';
export { consistently, eventually, sleep } from '../sandbox/wait.ts';
export { auditedWrites } from './audit.ts';
export * from './builders.ts';
export { TestNamespace };

const sandboxes = remoteObject<SharedSandbox>(inject('sharedSandboxSocket'), 'shared');
const number = inject('needsSandboxAlone') ? await sandboxes.claim(process.pid) : 1;
if (inject('needsSandboxAlone')) afterAll(() => sandboxes.giveUp(number));
const folder = await sandboxes.folder(number);
const shared = folder ? new Sandbox(folder) : undefined;

interface Fixtures {
  sandbox: Sandbox;
  /** A new namespace for this test. */
  ns: TestNamespace;
  /** Makes one more. */
  newNamespace: () => Promise<TestNamespace>;
  /** For test/disruptive: the product's controls. Afterwards everything is started and installed as it was. */
  product: Sandbox['product'];
}

export const clusterTest = base.extend<Fixtures>({
  sandbox: [
    async ({ skip }, use) => {
      if (shared) await use(shared);
      else skip('no control plane');
    },
    { auto: true },
  ],

  newNamespace: async ({ sandbox, task }, use) => {
    const made: TestNamespace[] = [];
    await use(async () => {
      const namespace = await TestNamespace.create(sandbox);
      made.push(namespace);
      return namespace;
    });
    for (const namespace of made) {
      namespace.end();
      if (task.result?.state === 'fail') await printEvidence(namespace, task.name);
      else await namespace.clear();
    }
  },

  ns: async ({ newNamespace }, use) => use(await newNamespace()),

  // Naming `newNamespace` puts this teardown first, so that namespaces are cleared in a working cluster.
  product: async ({ sandbox, newNamespace: _clearedAfterwards }, use) => {
    await use(sandbox.product);
    await sandbox.apiServer.start();
    if (sandbox.addresses.prometheusUrl) await sandbox.prometheus.start();
    if (wantsProduct) await sandbox.product.reset();
  },
});

export const test = inject('concurrentTests') ? clusterTest.concurrent : clusterTest;

/** A failed test's namespace stays as it is, and what the product made of it is shown. */
async function printEvidence(namespace: TestNamespace, testName: string): Promise<void> {
  const splits = await namespace.list('Split').catch(() => []);
  const log = (await namespace.sandbox.product.log()).split('\n').filter((line) => line.includes(namespace.name));
  const states = splits.map(
    ({ metadata, spec, status }) => `Split ${metadata.name}: ${JSON.stringify({ spec, status })}`,
  );
  console.error([`"${testName}" failed in namespace ${namespace.name}`, ...states, ...log.slice(-10)].join('\n'));
}
