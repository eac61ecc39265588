import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import { suspend } from '../operations/ramp.ts';
import { type ChangeFlags, runOperation, withChangeFlags } from '../terminal/operation.ts';

export function registerSuspend(program: Command, context: Context): void {
  const command = program
    .command('suspend')
    .summary('Leave the routes as they are until resume')
    .description('Leave the routes as they are until resume or rollback: no failover, and hand edits stay.')
    .addArgument(serviceArgument());
  withChangeFlags(command)
    .addHelpText(
      'after',
      examples(['Edit a route by hand, undisturbed', 'suspend web --reason "debugging the gateway"']),
    )
    .action((service: string, flags: ChangeFlags) => runOperation(context, service, suspend, flags));
}
