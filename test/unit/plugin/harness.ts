import type { Host } from '../../../plugin/context.ts';
import { run } from '../../../plugin/program.ts';
import type { Split, VersionStatus } from '../../../shared/model/split.ts';

export function fakeHost(written = { stdout: '', stderr: '' }): Host {
  return {
    stdin: () => process.stdin,
    stdout: { write: (text) => (written.stdout += text) },
    stderr: { write: (text) => (written.stderr += text) },
    env: { KUBECONFIG: '/nonexistent' },
    now: Date.now,
    interrupted: () => new AbortController().signal,
    outputClosed: new AbortController().signal,
  };
}

/** Runs the plugin in this process, with no cluster. */
export async function runOffline(...args: string[]) {
  const written = { stdout: '', stderr: '' };
  return { code: await run(args, fakeHost(written)), ...written };
}

/** A Split of `web` that the controller has applied. */
export function appliedSplit(
  weights: Record<string, number>,
  versions: Record<string, Partial<VersionStatus>> = {},
): Split {
  const entries = Object.entries(weights);
  return {
    apiVersion: 'trafficsplit.dev/v1alpha1',
    kind: 'Split',
    metadata: { name: 'web', namespace: 'shop', generation: 1 },
    spec: { weights: entries.filter(([, weight]) => weight > 0).map(([version, weight]) => ({ version, weight })) },
    status: {
      observedGeneration: 1,
      recordedGeneration: 1,
      revision: 1,
      phase: 'Ready',
      conditions: [{ type: 'Applied', status: 'True', reason: 'Applied', message: '', lastTransitionTime: '' }],
      routes: [
        {
          provider: 'istio',
          kind: 'VirtualService',
          namespace: 'shop',
          name: 'shop',
          role: 'adopted',
          callers: ['mesh'],
        },
      ],
      versions: entries.map(([name, weight]) => ({
        name,
        state: 'Ready',
        ready: 2,
        replicas: 2,
        weight,
        effectiveWeight: weight,
        ...versions[name],
      })),
    },
  };
}
