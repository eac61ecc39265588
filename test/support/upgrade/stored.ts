/** Puts what a release stored into a sandbox, as if that release had run there. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inOwnNetwork } from '../../sandbox/istio/network.ts';
import { type Json, pluralOf } from '../../sandbox/kinds.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';

export interface Stored {
  namespace: string;
  /** The layout of the server's certificate Secret, without its contents. */
  certificate: { annotations: Record<string, string>; fields: string[] };
  objects: Json[];
}

const TIMESTAMP = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/g;
const AGE_MS = 3_600_000;

/** The recording, with every time in it moved so that it was made an hour ago, whatever this machine's clock says. */
export function storedBy(release: string): Stored {
  const [head = '', ...lines] = readFileSync(join(import.meta.dirname, `${release}.jsonl`), 'utf8')
    .trim()
    .split('\n');
  const { recordedAt, namespace, certificate } = JSON.parse(head);
  const shift = Date.now() - AGE_MS - Date.parse(recordedAt);
  const moved = (time: string): string => new Date(Date.parse(`${time}Z`) + shift).toISOString().slice(0, time.length);
  return { namespace, certificate, objects: lines.map((line) => JSON.parse(line.replace(TIMESTAMP, moved))) };
}

function keyOf({ apiVersion, kind, metadata }: Json): string {
  const builtIn: Record<string, string> = { Service: 'services/specs', Deployment: 'deployments' };
  const resource = builtIn[kind] ?? `${apiVersion.split('/')[0]}/${pluralOf(kind)}`;
  return `/registry/${resource}/${metadata.namespace}/${metadata.name}`;
}

function withClusterIp(service: Json, index: number): Json {
  const clusterIP = `${inOwnNetwork ? '198.19' : '127.255'}.${254 - Math.floor(index / 250)}.${(index % 250) + 1}`;
  return { ...service, spec: { ...service.spec, clusterIP, clusterIPs: [clusterIP] } };
}

/**
 * Writes to the sandbox's etcd. Through the API server each object would get a new uid, generation and creation time,
 * and pass today's schema and admission: that is a restore from a backup, which the product treats differently.
 */
export async function putInEtcd(sandbox: Sandbox, objects: Json[]): Promise<void> {
  const url = `${readFileSync(sandbox.workspace.path('etcd.url'), 'utf8')}/v3/kv/put`;
  for (const [index, object] of objects.entries()) {
    const text = JSON.stringify(object.kind === 'Service' ? withClusterIp(object, index) : object);
    const [key, value] = [keyOf(object), text].map((part) => Buffer.from(part).toString('base64'));
    const response = await fetch(url, { method: 'POST', body: JSON.stringify({ key, value }) });
    const answer = await response.text();
    if (!response.ok) throw new Error(`etcd refused ${keyOf(object)}: ${response.status} ${answer}`);
  }
}
