import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { once, serviceArgument } from '../input/arguments.ts';
import { rollback } from '../operations/weights.ts';
import { type ChangeFlags, runOperation, withChangeFlags } from '../terminal/operation.ts';

export function registerRollback(program: Command, context: Context): void {
  const command = program
    .command('rollback')
    .summary('Send everything to one version, now')
    .description(
      'Send everything to one version, and clear rules, mirror, stickiness, any ramp and a suspension. If no controller answers within a second, write the routes from here.',
    )
    .addArgument(serviceArgument())
    .requiredOption('--to <version>', 'the version that gets everything', once('--to'))
    .option('--force', 'choose it even if it is not ready');
  withChangeFlags(command)
    .addHelpText('after', examples(['Stop an incident', 'rollback web --to v1 --reason "checkout errors"']))
    .action((service: string, flags: ChangeFlags & { to: string; force?: boolean }) =>
      runOperation(context, service, rollback(flags.to, flags.force), flags),
    );
}
