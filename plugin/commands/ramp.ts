import { randomBytes } from 'node:crypto';
import type { Command } from 'commander';
import { InputError } from '../../shared/errors.ts';
import { settledWeights } from '../../shared/model/settled.ts';
import type { Split } from '../../shared/model/split.ts';
import { describeRun } from '../../shared/ramp/events.ts';
import { hasChecks, isActive, isOutstanding, PLUGIN_ID_PREFIX, rampKey, validateRamp } from '../../shared/ramp/spec.ts';
import { originOf } from '../../shared/ramp/step.ts';
import type { RampSpec } from '../../shared/ramp/types.ts';
import { applyChange } from '../change/apply.ts';
import { type Change, type ChangeOptions, withChangeOptions } from '../change/change.ts';
import { requireVersion } from '../change/versions.ts';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import { noRampTo } from '../ramp/control.ts';
import { detachFromRamp, followRamp } from '../ramp/follow.ts';
import { type RampFlags, rampFrom, withRampFlags } from '../ramp/options.ts';
import { readSplit, subjectOf } from '../split/read.ts';

interface RampOptions extends ChangeOptions, RampFlags {
  detach?: boolean;
}

function start(context: Context, service: string, ramp: RampSpec): Change {
  return {
    command: 'ramp',
    service,
    edit(split) {
      const { spec, status = {} } = split;
      if (spec.suspend)
        throw new InputError(`${service} is suspended, so a ramp cannot move it. Run "resume ${service}".`);
      for (const version of [ramp.version, ramp.from]) if (version !== undefined) requireVersion(split, version);
      const weights = settledWeights(spec, status);
      if (weights) validateRamp(ramp, originOf(ramp, spec, status, weights));
      if (status.ramp && isActive(status.ramp))
        context.warn(`this replaces one under way. ${describeRun(status.ramp)}.`);
      return { ...spec, ramp };
    },
    // How the ramp fares, and whether it is superseded, is judged while following it.
    stake: () => undefined,
    fault: () => undefined,
    quiet: true,
  };
}

function latestKey(split: Split): string {
  const { spec, status } = split;
  const key = spec.ramp && isOutstanding(spec, status?.ramp) ? rampKey(spec.ramp) : status?.ramp?.key;
  if (key === undefined) throw noRampTo('attach to', split);
  return key;
}

async function attach(context: Context, service: string, options: RampOptions): Promise<void> {
  const { steps, interval, from, check, detach, dryRun, direct, output } = options;
  if ([steps, interval, from, check, detach, dryRun, direct].some(Boolean))
    throw new InputError(`name the version, as in: ramp ${service} v2 --steps 5,25,50,100`);
  const split = await context.withDeadline(async (signal) => readSplit(await subjectOf(context, service, signal)));
  await followRamp(context, split, latestKey(split), output);
}

async function run(context: Context, service: string, version: string, options: RampOptions): Promise<void> {
  const ramp = { id: PLUGIN_ID_PREFIX + randomBytes(4).toString('hex'), ...rampFrom(service, version, options) };
  const split = await applyChange(context, start(context, service, ramp), options);
  if (options.dryRun) return;
  if (!hasChecks(ramp))
    context.note('There is no --check, so the steps follow the clock whatever the version answers.');
  if (options.direct)
    context.warn('only the controller runs checks and takes further steps. The ramp waits while it is down.');
  await (options.detach ? detachFromRamp : followRamp)(context, split, rampKey(ramp), options.output);
}

export function registerRamp(program: Command, context: Context): void {
  const command = program
    .command('ramp')
    .summary('Shift traffic step by step, and roll back on bad metrics')
    .description(
      'Shift traffic to a version step by step. The controller runs the ramp, and rolls it back if a check fails or has no data. The command follows it, and exits with 0 when it completes, 4 when it is rolled back or aborted, and 5 when another change ends it. Ctrl-C only detaches. Without a version, attach to the latest ramp.',
    )
    .addArgument(serviceArgument())
    .argument('[version]', 'the version whose share the steps give');
  withChangeOptions(withRampFlags(command).option('--detach', 'return once the ramp has started'))
    .addHelpText(
      'after',
      examples(
        [
          'Move to v2 for as long as it stays healthy',
          "ramp web v2 --steps 5,25,50,100 --interval 5m --check 'error-rate<1%' --check 'p99<500ms' --min-requests 100",
        ],
        ['Stop at a quarter until "resume web"', 'ramp web v2 --steps 5:2m,25:pause,100 --from v1 --detach'],
        ['Follow the ramp again', 'ramp web'],
      ),
    )
    .action((service: string, version: string | undefined, options: RampOptions) =>
      version === undefined ? attach(context, service, options) : run(context, service, version, options),
    );
}
