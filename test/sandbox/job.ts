/** What stands in for a Job's container: one request to its TRAFFICSPLIT_URL, and an exit code that says how that went. */
import type { Json } from './kinds.ts';

/** As DNS and kube-proxy would find it. */
function addressOf(url: URL, slices: Json[]): string | undefined {
  const [name] = url.hostname.split('.');
  const slice = slices.find(({ metadata }) => metadata.labels['kubernetes.io/service-name'] === name);
  const endpoint = slice?.endpoints.find(({ conditions }: Json) => conditions.ready);
  return endpoint && `http://${endpoint.addresses[0]}:${slice?.ports[0].port}/smoke`;
}

/** The pod's status once it has run. */
export async function runJob({ spec }: Json, slices: Json[]): Promise<Json> {
  const [{ name, image, env = [] }] = spec.containers;
  const url = env.find((variable: Json) => variable.name === 'TRAFFICSPLIT_URL')?.value;
  const address = url && addressOf(new URL(url), slices);
  const answer = address ? await fetch(address, { signal: AbortSignal.timeout(20_000) }) : undefined;
  const message = answer
    ? `${((await answer.json()) as Json).version} answered ${answer.status}`
    : `nothing is at ${url}`;
  const terminated = { exitCode: answer?.ok ? 0 : 22, message, finishedAt: new Date().toISOString() };
  return {
    phase: answer?.ok ? 'Succeeded' : 'Failed',
    containerStatuses: [{ name, image, imageID: image, ready: false, restartCount: 0, state: { terminated } }],
  };
}
