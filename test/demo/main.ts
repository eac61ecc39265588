import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { shellSetup } from '../sandbox/kept.ts';
import { startSandbox } from '../sandbox/sandbox.ts';
import { sleep } from '../sandbox/wait.ts';
import { type Scenario, Stage } from './stage.ts';

const DEFAULT_SCENARIO = 'split';

/** `npm run demo -- [SCENARIO] [--keep]`. Each file in scenarios/ is one, and exports `scenario`. */
export async function main(args: string[]): Promise<number> {
  const known = readdirSync(join(import.meta.dirname, 'scenarios')).map((file) => basename(file, '.ts'));
  const [name = DEFAULT_SCENARIO, ...extra] = args.filter((argument) => argument !== '--keep');
  if (!known.includes(name) || extra.length > 0) {
    console.error(`Usage: npm run demo -- [${known.join(' | ')}] [--keep]`);
    return name === '--help' ? 0 : 2;
  }
  const { scenario }: { scenario: Scenario } = await import(`./scenarios/${name}.ts`);

  console.log('# A real Kubernetes control plane and a real Traefik, on loopback. Only the node is simulated.');
  const sandbox = await startSandbox({ parts: scenario.parts, progress: (line) => console.log(`  ${line}`) });
  // Ctrl-C arrives twice, from the terminal and from npm, so the handlers stay in place.
  const interrupted = new Promise<void>((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  try {
    const stage = await Stage.on(sandbox);
    const finished = await Promise.race([scenario.play(stage).then(() => true), interrupted.then(() => false)]);
    if (!finished) return 130;
    if (args.includes('--keep')) {
      stage.say('The sandbox stays up until you press Ctrl-C. To use it from another terminal:');
      const tryThese = ['kubectl trafficsplit get', `curl -H 'Host: ${stage.host}' "$GATEWAY"`];
      console.log([...shellSetup(sandbox), ...tryThese].join('\n'));
      await Promise.race([interrupted, sleep(2 ** 31 - 1)]);
    }
    return 0;
  } finally {
    await sandbox.stop();
    console.log('\n# Cleaned up.');
  }
}
