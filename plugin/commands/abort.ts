import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import { abortRamp } from '../operations/ramp.ts';
import { type ChangeFlags, runOperation, withChangeFlags } from '../terminal/operation.ts';

export function registerAbort(program: Command, context: Context): void {
  const command = program
    .command('abort')
    .summary('End a ramp, and return to the weights it began from')
    .description('End a ramp, and return to the weights that were in force when it began.')
    .addArgument(serviceArgument());
  withChangeFlags(command)
    .addHelpText(
      'after',
      examples(['Take the ramp back', 'abort web'], ['The same, while the server is down', 'abort web --direct']),
    )
    .action((service: string, flags: ChangeFlags) => runOperation(context, service, abortRamp, flags));
}
