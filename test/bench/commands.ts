/** The plugin against kubectl, from start to exit, taking turns. */
import type { Sandbox } from '../sandbox/sandbox.ts';
import { median, type Report, timed } from './report.ts';

const ROUNDS = 25;
const WARM_UP_ROUNDS = 3;

export async function commandTimes(sandbox: Sandbox, namespace: string, report: Report): Promise<void> {
  const commands = {
    label: (round: number) => `label service web round=${round} --overwrite -n ${namespace}`,
    set: (round: number) => `trafficsplit set web v2=${10 + round} -n ${namespace}`,
    kubectlGet: () => `get service web -n ${namespace}`,
    get: () => `trafficsplit get web -n ${namespace}`,
    complete: () => ['trafficsplit', '__complete', 'set', '-n', namespace, 'web', ''],
  };
  const times = new Map(Object.keys(commands).map((name) => [name, [] as number[]]));
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    for (const [name, words] of Object.entries(commands)) {
      const time = await timed(async () => {
        const { stdout } = await sandbox.kubectl(words(round)).ok();
        if (!/web|v2/.test(stdout)) throw new Error(`${name} printed: ${stdout}`);
      });
      if (round >= WARM_UP_ROUNDS) times.get(name)?.push(time);
    }
  }
  const of = (name: keyof typeof commands): number => median(times.get(name) ?? []);
  const get = { what: 'kubectl get', value: of('kubectlGet') };
  report.add({
    what: 'set',
    ours: of('set'),
    unit: 'ms',
    baseline: { what: 'kubectl label', value: of('label') },
    target: { atMost: 2.5 },
  });
  report.add({ what: 'get', ours: of('get'), unit: 'ms', baseline: get, target: { atMost: 2 } });
  report.add({ what: 'Completion', ours: of('complete'), unit: 'ms', baseline: get, target: { atMost: 2 } });
}
