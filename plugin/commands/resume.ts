import type { Command } from 'commander';
import { applyChange } from '../change/apply.ts';
import { type Change, type ChangeOptions, withChangeOptions } from '../change/change.ts';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';

export function registerResume(program: Command, context: Context): void {
  const command = program
    .command('resume')
    .summary('Take charge of the routes again')
    .description('End a suspension: the routes follow the Split again.')
    .addArgument(serviceArgument());
  withChangeOptions(command)
    .addHelpText(
      'after',
      examples(['See what resuming would rewrite', 'resume web --dry-run'], ['Resume', 'resume web']),
    )
    .action(async (service: string, options: ChangeOptions) => {
      const change: Change = { command: 'resume', service, edit: ({ spec }) => ({ ...spec, suspend: false }) };
      await applyChange(context, change, options);
    });
}
