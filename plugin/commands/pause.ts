import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import { pauseRamp } from '../operations/ramp.ts';
import { type ChangeFlags, runOperation, withChangeFlags } from '../terminal/operation.ts';

export function registerPause(program: Command, context: Context): void {
  const command = program
    .command('pause')
    .summary('Keep a ramp at its present step')
    .description('Keep a ramp at its present step until "resume". Its checks go on, and can still roll it back.')
    .addArgument(serviceArgument());
  withChangeFlags(command)
    .addHelpText('after', examples(['Hold the ramp', 'pause web --reason "looking at a log"']))
    .action((service: string, flags: ChangeFlags) => runOperation(context, service, pauseRamp, flags));
}
