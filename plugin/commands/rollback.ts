import type { Command } from 'commander';
import { everythingTo } from '../../shared/model/weights.ts';
import { applyChange } from '../change/apply.ts';
import { type Change, type ChangeOptions, withChangeOptions } from '../change/change.ts';
import { requireVersion } from '../change/versions.ts';
import { sharesIn, withWeights } from '../change/weights.ts';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { once, serviceArgument } from '../input/arguments.ts';
import { trafficFault } from '../split/state.ts';

interface RollbackOptions extends ChangeOptions {
  to: string;
  force?: boolean;
}

const PATIENCE_MS = 1000;

function rollback(service: string, { to, force }: RollbackOptions): Change {
  return {
    command: 'rollback',
    service,
    edit: (split) => ({
      ...withWeights(split, everythingTo(requireVersion(split, to).name), force),
      rules: undefined,
      mirror: undefined,
      sticky: undefined,
      suspend: false,
    }),
    stake: (spec) => [sharesIn(spec), spec.rules, spec.mirror],
    fault: trafficFault,
    fallBackAfterMs: PATIENCE_MS,
  };
}

export function registerRollback(program: Command, context: Context): void {
  const command = program
    .command('rollback')
    .summary('Send everything to one version, now')
    .description(
      'Send everything to one version, and clear rules, mirror, stickiness, any ramp and a suspension. If no controller answers within a second, write the routes from here.',
    )
    .addArgument(serviceArgument())
    .requiredOption('--to <version>', 'the version that gets everything', once('--to'))
    .option('--force', 'choose it even if it is not ready');
  withChangeOptions(command)
    .addHelpText('after', examples(['Stop an incident', 'rollback web --to v1 --reason "checkout errors"']))
    .action(async (service: string, options: RollbackOptions) => {
      const split = await applyChange(context, rollback(service, options), options);
      for (const { kind, name, pins = [] } of split.status?.routes ?? []) {
        const others = pins.filter((version) => version !== options.to);
        if (others.length > 0) context.warn(`your own rules in ${kind}/${name} still reach ${others.join(', ')}`);
      }
    });
}
