/** Admission of a Deployment that needs the patch, sent straight to the webhook over TLS. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { freePort } from '../sandbox/ports.ts';
import { productNamespace } from '../sandbox/product.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { sleep } from '../sandbox/wait.ts';
import { deployment } from '../support/builders.ts';
import { median, type Report, timed } from './report.ts';

const CONNECTIONS = 8;
const DEPLOYMENT_BYTES = 2500;

function reviewOf(namespace: string): string {
  const object = deployment('web', 'v9');
  const env: object[] = [];
  object.spec.template.spec.containers[0].env = env;
  while (JSON.stringify(object).length < DEPLOYMENT_BYTES)
    env.push({ name: `SETTING_${env.length}`, value: 'a value' });
  const review = { uid: 'bench', operation: 'CREATE', namespace, userInfo: { username: 'bench' }, object };
  return JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: review });
}

async function servingPair(sandbox: Sandbox): Promise<{ cert: string; key: string; ca: string }> {
  const { data } = await sandbox.api.in(productNamespace).get('Secret', 'trafficsplit-tls');
  const [cert = '', key = '', ca = ''] = ['tls.crt', 'tls.key', 'ca.crt'].map((name) => atob(data[name]));
  return { cert, key, ca };
}

/** Sends one review, and checks that the answer holds `expected`. */
function reviewer(port: number, ca: string, namespace: string, expected: string): () => Promise<void> {
  const agent = new Agent({ keepAlive: true, maxSockets: CONNECTIONS, ca });
  const body = reviewOf(namespace);
  const headers = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) };
  const options = { host: '127.0.0.1', port, path: '/admit/deployments', method: 'POST', agent, headers };
  return async () => {
    const answer = await new Promise<string>((resolve, reject) => {
      request(options, (response) => resolve(text(response)))
        .on('error', reject)
        .end(body);
    });
    if (!answer.includes(expected)) throw new Error(`Unexpected answer: ${answer}`);
  };
}

export async function ourReviewer(sandbox: Sandbox, namespace: string): Promise<() => Promise<void>> {
  const [replica] = await sandbox.product.replicas();
  return reviewer(replica?.port ?? 0, (await servingPair(sandbox)).ca, namespace, '"patchType":"JSONPatch"');
}

async function perSecond(send: () => Promise<void>, count: number): Promise<number> {
  let left = count;
  const connection = async (): Promise<void> => {
    while (left-- > 0) await send();
  };
  return (count * 1000) / (await timed(() => Promise.all(Array.from({ length: CONNECTIONS }, connection))));
}

export async function admissionThroughput(sandbox: Sandbox, namespace: string, report: Report): Promise<void> {
  const [{ cert, key, ca }, port] = [await servingPair(sandbox), await freePort()];
  const env = { CERT: cert, KEY: key, PORT: String(port) };
  const baseline = fork(join(import.meta.dirname, 'baseline-server.mjs'), { env, execArgv: [] });
  try {
    await once(baseline, 'message');
    const sides = [await ourReviewer(sandbox, namespace), reviewer(port, ca, namespace, '"allowed":true')].map(
      (send) => ({
        send,
        rates: [] as number[],
      }),
    );
    for (const { send } of sides) await perSecond(send, 8000);
    for (let round = 0; round < 7; round++)
      for (const { send, rates } of sides) rates.push(await perSecond(send, 4000));
    const [ours = 0, value = 0] = sides.map(({ rates }) => median(rates));
    report.add({
      what: 'Admission throughput',
      ours,
      unit: 'a second',
      baseline: { what: 'bare express', value },
      target: { atLeast: 0.8 },
    });
  } finally {
    baseline.kill();
  }
}

/** One review every 10 ms or so, until `isDone`. Gives each one's latency. */
export async function admissionLatencies(
  send: () => Promise<void>,
  isDone: (count: number) => boolean,
): Promise<number[]> {
  const latencies: number[] = [];
  while (!isDone(latencies.length) && latencies.length < 60_000) {
    latencies.push(await timed(send));
    await sleep(10);
  }
  return latencies;
}
