/** Set-up and readers for tests that put a running split under strain. */
import type { Json, Kind } from '../sandbox/kinds.ts';
import { deployment, eventually, service, sleep, split, type TestNamespace } from '../support/cluster.ts';

export const RECORD = 'trafficsplit.dev/record';
export const STAMPS = 'trafficsplit.dev/stamps';
export const OURS = 'trafficsplit.dev/service';

/** Puts these weights, and any other fields, in the Split's spec, and waits until the routes follow. */
export async function shift(ns: TestNamespace, weights: Record<string, number>, spec: Json = {}): Promise<void> {
  await ns.patch('Split', 'web', { spec: split('web', weights, spec).spec });
  await ns.splitIs('web');
}

export async function versionsReady(ns: TestNamespace, ...names: string[]): Promise<void> {
  await eventually(async () => {
    const { status } = await ns.get('Split', 'web');
    const ready = status.versions.filter(({ state }: Json) => state === 'Ready').map(({ name }: Json) => name);
    if (!names.every((name) => ready.includes(name))) throw new Error(`Not all are ready: ${JSON.stringify(status)}`);
  });
}

/** Service `web` behind these routes, with a Deployment for each version, and a Split that the controller made. */
export async function splitAt(ns: TestNamespace, weights: Record<string, number>, ...routes: Json[]): Promise<void> {
  const versions = Object.keys(weights);
  await ns.apply(service('web'), ...routes, ...versions.map((version) => deployment('web', version)));
  await versionsReady(ns, ...versions);
  await shift(ns, weights);
}

/** Waits until the Split's status is up to date and has a finding that matches, and gives that status. */
export function statusWith(ns: TestNamespace, finding: RegExp): Promise<Json> {
  return eventually(async () => {
    const { metadata, status } = await ns.get('Split', 'web');
    const isFound = status.findings?.some(({ message }: Json) => finding.test(message));
    if (isFound && status.observedGeneration === metadata.generation) return status;
    throw new Error(`No finding matches ${finding}: ${JSON.stringify(status)}`);
  });
}

/** Waits until the status reports this traffic, such as `v1=80 v2=20`. */
export async function trafficIs(ns: TestNamespace, traffic: string): Promise<void> {
  await eventually(async () => {
    const { status } = await ns.get('Split', 'web');
    if (status.traffic !== traffic) throw new Error(`The traffic is not ${traffic}: ${JSON.stringify(status)}`);
  });
}

export async function annotate(ns: TestNamespace, kind: Kind, name: string, annotations: Json): Promise<void> {
  await ns.patch(kind, name, { metadata: { annotations } });
}

/** The object as backup tools save it: without its status, and without what the API server assigned. */
export function exported({ apiVersion, kind, metadata: { name, labels, annotations }, spec }: Json): Json {
  const { clusterIP: _address, clusterIPs: _addresses, ...portable } = spec;
  return { apiVersion, kind, metadata: { name, labels, annotations }, spec: portable };
}

/** The sandbox's server drains for 2 s. */
export function outlastDrainTime(): Promise<void> {
  return sleep(3500);
}
