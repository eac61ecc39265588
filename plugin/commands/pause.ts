import type { Command } from 'commander';
import type { Split, SplitSpec } from '../../shared/model/split.ts';
import { isOutstanding } from '../../shared/ramp/spec.ts';
import { applyChange } from '../change/apply.ts';
import { type Change, type ChangeOptions, withChangeOptions } from '../change/change.ts';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import { noRampTo } from '../ramp/control.ts';

function paused(split: Split): SplitSpec {
  const { spec, status } = split;
  if (!spec.ramp || !isOutstanding(spec, status?.ramp)) throw noRampTo('pause', split);
  return { ...spec, ramp: { ...spec.ramp, paused: true } };
}

export function registerPause(program: Command, context: Context): void {
  const command = program
    .command('pause')
    .summary('Keep a ramp at its present step')
    .description('Keep a ramp at its present step until "resume". Its checks go on, and can still roll it back.')
    .addArgument(serviceArgument());
  withChangeOptions(command)
    .addHelpText('after', examples(['Hold the ramp', 'pause web --reason "looking at a log"']))
    .action(async (service: string, options: ChangeOptions) => {
      // A pause writes no route, so it holds whatever state the routes are in.
      const change: Change = { command: 'pause', service, edit: paused, fault: () => undefined };
      await applyChange(context, change, options);
    });
}
