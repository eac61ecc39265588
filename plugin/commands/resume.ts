import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import { resume } from '../operations/ramp.ts';
import { type ChangeFlags, runOperation, withChangeFlags } from '../terminal/operation.ts';

export function registerResume(program: Command, context: Context): void {
  const command = program
    .command('resume')
    .summary('End a suspension, or let a paused ramp go on')
    .description('End a suspension, so that the routes follow the Split again, and let a paused ramp go on.')
    .addArgument(serviceArgument());
  withChangeFlags(command)
    .addHelpText(
      'after',
      examples(['See what resuming would rewrite', 'resume web --dry-run'], ['Resume', 'resume web']),
    )
    .action((service: string, flags: ChangeFlags) => runOperation(context, service, resume, flags));
}
