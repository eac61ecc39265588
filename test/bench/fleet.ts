/** Fills a cluster with Services that have three ready versions each, and with Deployments that have none. */
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { type Json, pluralOf, typeOf } from '../sandbox/kinds.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { deployment, service } from '../support/builders.ts';

/** etcd takes 128 operations in a transaction. */
const BATCH = 120;

export interface Fleet {
  services: number;
  unrelated: number;
  namespaceOf(index: number): string;
}

export async function inParallel<T>(items: T[], width: number, work: (item: T) => Promise<unknown>): Promise<void> {
  const remaining = items.values();
  const worker = async (): Promise<void> => {
    for (const item of remaining) await work(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}

function childOf(owner: Json, kind: string, name: string): Json {
  const { namespace, name: ownerName, uid } = owner.metadata;
  const ownerReferences = [{ ...typeOf(owner), name: ownerName, uid, controller: true }];
  return {
    ...typeOf(kind),
    metadata: { name, namespace, labels: owner.spec.template.metadata.labels, ownerReferences },
  };
}

export function replicaSetOf(owner: Json): Json {
  const { selector, template } = owner.spec;
  return { ...childOf(owner, 'ReplicaSet', `${owner.metadata.name}-1`), spec: { replicas: 1, selector, template } };
}

function stored(object: Json, status: Json): Json {
  const metadata = { ...object.metadata, uid: randomUUID(), generation: 1, creationTimestamp: '2020-01-01T00:00:00Z' };
  return { ...object, metadata, status };
}

/** A Deployment as it is once admitted and rolled out, with its ReplicaSet and its pod. */
function workload(namespace: string, app: string, version?: string): Json[] {
  const manifest = deployment(app, version, { podLabels: version ? { serviceVersion: version } : {} });
  manifest.metadata.namespace = namespace;
  const ready = { replicas: 1, readyReplicas: 1 };
  const owner = stored(manifest, ready);
  const replicaSet = stored(replicaSetOf(owner), ready);
  const pod = { ...childOf(replicaSet, 'Pod', `${replicaSet.metadata.name}-a`), spec: owner.spec.template.spec };
  return [owner, replicaSet, stored(pod, { phase: 'Running' })];
}

/** Straight into etcd, status and all, which is some fifty times quicker than through the API server. */
async function store(sandbox: Sandbox, objects: Json[]): Promise<void> {
  const url = `${readFileSync(sandbox.workspace.path('etcd.url'), 'utf8')}/v3/kv/txn`;
  for (let start = 0; start < objects.length; start += BATCH) {
    const success = objects.slice(start, start + BATCH).map((object) => {
      const key = `/registry/${pluralOf(object.kind)}/${object.metadata.namespace}/${object.metadata.name}`;
      return { requestPut: { key: btoa(key), value: btoa(JSON.stringify(object)) } };
    });
    const response = await fetch(url, { method: 'POST', body: JSON.stringify({ success }) });
    const answer = await response.text();
    if (!response.ok) throw new Error(`etcd refused a batch: ${answer}`);
  }
}

export async function createNamespaces(sandbox: Sandbox, names: string[]): Promise<void> {
  await inParallel([...new Set(names)], 8, (name) => sandbox.api.apply({ ...typeOf('Namespace'), metadata: { name } }));
}

export async function seed(sandbox: Sandbox, { services, unrelated, ...fleet }: Fleet): Promise<void> {
  const apps = Array.from({ length: services }, (_, index) => ({
    app: `app${index}`,
    namespace: fleet.namespaceOf(index),
  }));
  await createNamespaces(
    sandbox,
    apps.map(({ namespace }) => namespace),
  );
  await store(sandbox, [
    ...apps.flatMap(({ app, namespace }) => ['v1', 'v2', 'v3'].flatMap((version) => workload(namespace, app, version))),
    ...Array.from({ length: unrelated }, (_, index) =>
      workload(fleet.namespaceOf(index % services), `other${index}`),
    ).flat(),
  ]);
  await inParallel(apps, 8, ({ app, namespace }) => sandbox.api.in(namespace).create(service(app)));
}
