/** From the flags of `ramp` to a `spec.ramp`. */
import { Option } from 'commander';
import { InputError, quoted } from '../../shared/errors.ts';
import { parseCheck } from '../../shared/ramp/check.ts';
import { parseSteps, RAMP_DEFAULTS, rampDuration } from '../../shared/ramp/spec.ts';
import { METRIC_SOURCES, RAMP_LIMITS, type RampSpec, type TrafficSource } from '../../shared/ramp/types.ts';
import { PluginCommand } from '../command.ts';
import { repeated } from './arguments.ts';

const LEAST_PERIOD_MS = 1000;

export interface RampFlags {
  steps?: string;
  interval?: string;
  from?: string;
  check?: string[];
  minRequests?: string;
  failureLimit?: string;
  noDataLimit?: string;
  checkInterval?: string;
  window?: string;
  source?: TrafficSource;
}

export function withRampFlags(command: PluginCommand): PluginCommand {
  const { interval, minRequests, failureLimit } = RAMP_DEFAULTS;
  return command
    .single('--steps <list>', "the version's shares in percent, each as N, N:DURATION or N:pause")
    .single('--interval <duration>', `how long a step lasts (default: ${interval})`)
    .single('--from <version>', 'only this version gives way')
    .optionsGroup('Checks:')
    .option('--check <check>', "such as 'error-rate<1%', 'p99<500ms' or 'error-rate<2x'; may be repeated", repeated)
    .single('--min-requests <n>', `fewer requests in the window count as no data (default: ${minRequests})`)
    .single('--failure-limit <n>', `this many failed rounds in one step roll back (default: ${failureLimit})`)
    .single(
      '--no-data-limit <duration>',
      'roll back after this long without data (default: twice the step, at least 3m)',
    )
    .single('--check-interval <duration>', 'the time between rounds (default: a fifth of the step, from 1s to 30s)')
    .single('--window <duration>', 'how far back a check looks (default and most: the step)')
    .addOption(
      new Option('--source <name>', 'whose metrics to read (default: follows from the routes)').choices(METRIC_SOURCES),
    )
    .optionsGroup('');
}

function countIn(text: string | undefined, flag: string, most: number): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,10}$/.test(text) && Number(text) >= 1 && Number(text) <= most) return Number(text);
  throw new InputError(`${flag}: ${quoted(text)} is not a whole number from 1 to ${most}`);
}

function periodIn(text: string | undefined, flag: string): string | undefined {
  return text === undefined ? undefined : rampDuration(text, flag, LEAST_PERIOD_MS);
}

export function rampFrom(service: string, version: string, flags: RampFlags): RampSpec {
  if (flags.steps === undefined) {
    throw new InputError(`give the steps, as in: ramp ${service} ${version} --steps 5,25,50,100`);
  }
  const checks = flags.check && [...new Set(flags.check.map((text) => parseCheck(text).text))];
  if (checks && checks.length > RAMP_LIMITS.checks) {
    throw new InputError(`--check: a ramp has at most ${RAMP_LIMITS.checks} checks`);
  }
  return {
    version,
    from: flags.from,
    steps: parseSteps(flags.steps),
    interval: periodIn(flags.interval, '--interval'),
    checks,
    minRequests: countIn(flags.minRequests, '--min-requests', RAMP_LIMITS.minRequests),
    failureLimit: countIn(flags.failureLimit, '--failure-limit', RAMP_LIMITS.failureLimit),
    noDataLimit: periodIn(flags.noDataLimit, '--no-data-limit'),
    checkInterval: periodIn(flags.checkInterval, '--check-interval'),
    window: periodIn(flags.window, '--window'),
    source: flags.source,
  };
}
