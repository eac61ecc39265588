/** The plugin against the least that a Node plugin can do, from start to exit, taking turns. */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { RunningCommand } from '../sandbox/command.ts';
import { pathOf } from '../sandbox/kinds.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { median, type Report, timed } from './report.ts';

const ROUNDS = 25;
const WARM_UP_ROUNDS = 3;

export async function commandTimes(sandbox: Sandbox, namespace: string, report: Report): Promise<void> {
  symlinkSync(join(import.meta.dirname, 'baseline-plugin.cjs'), sandbox.workspace.path('bin', 'kubectl-least'));
  const { url, ca, token } = sandbox.api.credentials;
  const env = { URL: url + pathOf('Split', namespace, 'web'), CA: ca, TOKEN: token };
  const commands = {
    set: (round) => sandbox.kubectl(`trafficsplit set web v2=${10 + round} -n ${namespace}`),
    kubectlGet: () => sandbox.kubectl(`get service web -n ${namespace}`),
    get: () => sandbox.kubectl(`trafficsplit get web -n ${namespace}`),
    uncached: () => sandbox.kubectl(`trafficsplit get web -n ${namespace}`, { env: { XDG_CACHE_HOME: '/dev/null' } }),
    least: () => sandbox.kubectl('least', { env }),
    // What the shell runs on Tab.
    complete: () => sandbox.kubectl(['__complete', 'trafficsplit', 'set', '-n', namespace, 'web', '']),
  } satisfies Record<string, (round: number) => RunningCommand>;
  type Name = keyof typeof commands;

  const times = new Map(Object.keys(commands).map((name) => [name, [] as number[]]));
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    for (const [name, start] of Object.entries(commands)) {
      const time = await timed(async () => {
        const { stdout } = await start(round).ok();
        if (!/web|v2/.test(stdout)) throw new Error(`${name} printed: ${stdout}`);
      });
      if (round >= WARM_UP_ROUNDS) times.get(name)?.push(time);
    }
  }
  const of = (name: Name): number => median(times.get(name) ?? []);
  const add = (what: string, name: Name, baseline: { what: string; value: number }, atMost?: number): void =>
    report.add({ what, ours: of(name), unit: 'ms', baseline, target: atMost ? { atMost } : undefined });
  const least = { what: 'a Node plugin that makes one request', value: of('least') };
  add('set', 'set', least, 1.6);
  add('get', 'get', least, 1.35);
  add('Completion', 'complete', least, 1.35);
  add('get, without its code cache', 'uncached', least);
  add('get, beside kubectl', 'get', { what: 'kubectl get', value: of('kubectlGet') });
}
