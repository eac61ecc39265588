import type { Command } from 'commander';
import { settledInForce } from '../../shared/model/settled.ts';
import type { Split, SplitSpec } from '../../shared/model/split.ts';
import { isActive, isOutstanding } from '../../shared/ramp/spec.ts';
import { applyChange } from '../change/apply.ts';
import { type ChangeOptions, withChangeOptions } from '../change/change.ts';
import { withWeights } from '../change/weights.ts';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import { noRampTo } from '../ramp/control.ts';
import { trafficFault } from '../split/state.ts';

/** Aborting twice does no harm. After a ramp has completed it is refused, lest anyone think the traffic went back. */
function aborted(planned: Split, stored?: Split): SplitSpec {
  // The controller goes by the stored run, and a fresh plan may have started or ended one.
  const split = stored ?? planned;
  const { spec, status } = split;
  const run = status?.ramp;
  if (isActive(run)) return { ...spec, ramp: undefined };
  if (isOutstanding(spec, run)) {
    // It has not started. Removing it would read as the removal of the earlier run, which brings spec.weights back.
    const settled = run && settledInForce(spec, status);
    return settled ? withWeights(split, settled.weights, true) : { ...spec, ramp: undefined };
  }
  if (run?.phase === 'Aborted' || run?.phase === 'RolledBack') return spec;
  throw noRampTo('abort', split);
}

export function registerAbort(program: Command, context: Context): void {
  const command = program
    .command('abort')
    .summary('End a ramp, and return to the weights it began from')
    .description('End a ramp, and return to the weights that were in force when it began.')
    .addArgument(serviceArgument());
  withChangeOptions(command)
    .addHelpText(
      'after',
      examples(['Take the ramp back', 'abort web'], ['The same, while the server is down', 'abort web --direct']),
    )
    .action(async (service: string, options: ChangeOptions) => {
      await applyChange(context, { command: 'abort', service, edit: aborted, fault: trafficFault }, options);
    });
}
