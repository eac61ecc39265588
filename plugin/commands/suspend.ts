import type { Command } from 'commander';
import { applyChange } from '../change/apply.ts';
import { type Change, type ChangeOptions, withChangeOptions } from '../change/change.ts';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';

export function registerSuspend(program: Command, context: Context): void {
  const command = program
    .command('suspend')
    .summary('Leave the routes as they are until resume')
    .description('Leave the routes as they are until resume or rollback: no failover, and hand edits stay.')
    .addArgument(serviceArgument());
  withChangeOptions(command)
    .addHelpText(
      'after',
      examples(['Edit a route by hand, undisturbed', 'suspend web --reason "debugging the gateway"']),
    )
    .action(async (service: string, options: ChangeOptions) => {
      const change: Change = {
        command: 'suspend',
        service,
        edit: ({ spec }) => ({ ...spec, suspend: true }),
        fault: () => undefined,
      };
      await applyChange(context, change, options);
    });
}
