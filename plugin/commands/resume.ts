import type { Command } from 'commander';
import { applyChange } from '../change/apply.ts';
import { type Change, type ChangeOptions, withChangeOptions } from '../change/change.ts';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import { resumed } from '../ramp/control.ts';

export function registerResume(program: Command, context: Context): void {
  const command = program
    .command('resume')
    .summary('End a suspension, or let a paused ramp go on')
    .description('End a suspension, so that the routes follow the Split again, and let a paused ramp go on.')
    .addArgument(serviceArgument());
  withChangeOptions(command)
    .addHelpText(
      'after',
      examples(['See what resuming would rewrite', 'resume web --dry-run'], ['Resume', 'resume web']),
    )
    .action(async (service: string, options: ChangeOptions) => {
      const change: Change = { command: 'resume', service, edit: resumed };
      await applyChange(context, change, options);
    });
}
