import type { Command } from 'commander';
import { everythingTo } from '../../shared/model/weights.ts';
import { applyChange } from '../change/apply.ts';
import { type Change, type ChangeOptions, withChangeOptions } from '../change/change.ts';
import { requireVersion } from '../change/versions.ts';
import { sharesIn, withWeights } from '../change/weights.ts';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import { trafficFault } from '../split/state.ts';

export function registerPromote(program: Command, context: Context): void {
  const command = program
    .command('promote')
    .summary('Give one version all the traffic')
    .description('Give one version all the weight. Rules, mirror and stickiness stay as they are.')
    .addArgument(serviceArgument())
    .argument('<version>', 'the version that gets everything')
    .option('--force', 'promote it even if it is not ready');
  withChangeOptions(command)
    .addHelpText('after', examples(['Finish a rollout', 'promote web v2 --reason "canary passed"']))
    .action(async (service: string, version: string, options: ChangeOptions & { force?: boolean }) => {
      const change: Change = {
        command: 'promote',
        service,
        edit: (split) => withWeights(split, everythingTo(requireVersion(split, version).name), options.force),
        stake: sharesIn,
        fault: trafficFault,
      };
      await applyChange(context, change, options);
    });
}
