import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import { promote } from '../operations/weights.ts';
import { type ChangeFlags, runOperation, withChangeFlags } from '../terminal/operation.ts';

export function registerPromote(program: Command, context: Context): void {
  const command = program
    .command('promote')
    .summary('Give one version all the traffic')
    .description('Give one version all the weight. Rules, mirror and stickiness stay as they are.')
    .addArgument(serviceArgument())
    .argument('<version>', 'the version that gets everything')
    .option('--force', 'promote it even if it is not ready');
  withChangeFlags(command)
    .addHelpText('after', examples(['Finish a rollout', 'promote web v2 --reason "canary passed"']))
    .action((service: string, version: string, flags: ChangeFlags & { force?: boolean }) =>
      runOperation(context, service, promote(version, flags.force), flags),
    );
}
