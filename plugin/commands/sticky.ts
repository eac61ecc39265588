import { type Command, Option } from 'commander';
import { InputError } from '../../shared/errors.ts';
import { parseDuration } from '../../shared/model/duration.ts';
import { applyChange } from '../change/apply.ts';
import { type Change, type ChangeOptions, withChangeOptions } from '../change/change.ts';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { once, quoted, serviceArgument } from '../input/arguments.ts';

interface StickyOptions extends ChangeOptions {
  cookie?: string;
  ttl?: string;
  off?: boolean;
}

const LONGEST_COOKIE_NAME = 64;
/** Browsers keep no cookie for longer. */
const LONGEST_TTL_DAYS = 400;

function secondsOf(ttl: string): number | undefined {
  const seconds = parseDuration(ttl, '--ttl') / 1000;
  if (!Number.isInteger(seconds) || seconds > LONGEST_TTL_DAYS * 86_400) {
    throw new InputError(`--ttl ${ttl}: give whole seconds, up to ${LONGEST_TTL_DAYS * 24}h`);
  }
  return seconds || undefined;
}

function changeOf(service: string, { cookie, ttl, off }: StickyOptions): Change {
  if (cookie !== undefined && (!/^[\w.-]+$/.test(cookie) || cookie.length > LONGEST_COOKIE_NAME)) {
    throw new InputError(
      `--cookie ${quoted(cookie)}: give a name of up to ${LONGEST_COOKIE_NAME} letters, digits, - _ and .`,
    );
  }
  const ttlSeconds = ttl === undefined ? undefined : secondsOf(ttl);
  return {
    command: 'sticky',
    service,
    edit({ spec }) {
      // What is not given stays: a new cookie name would let every client go.
      const sticky = {
        cookie: cookie ?? spec.sticky?.cookie ?? `trafficsplit-${service}`.slice(0, LONGEST_COOKIE_NAME),
        ttlSeconds: ttl === undefined ? spec.sticky?.ttlSeconds : ttlSeconds,
      };
      return { ...spec, sticky: off ? undefined : sticky };
    },
    needsSupport: !off,
  };
}

export function registerSticky(program: Command, context: Context): void {
  const command = program
    .command('sticky')
    .summary('Keep each client on its version')
    .description(
      'Keep each client on the version that it first reached, with a cookie. A version at 0% lets its clients go. Refused where a provider that carries the split cannot do it.',
    )
    .addArgument(serviceArgument())
    .option('--cookie <name>', "the cookie's name (at first: trafficsplit-SERVICE)", once('--cookie'))
    .option('--ttl <duration>', 'how long the cookie lasts (at first 0: until the browser closes)')
    .addOption(new Option('--off', 'let every client go').conflicts(['cookie', 'ttl']));
  withChangeOptions(command)
    .addHelpText('after', examples(['Keep clients for an hour', 'sticky web --ttl 1h'], ['Stop', 'sticky web --off']))
    .action(async (service: string, options: StickyOptions) => {
      await applyChange(context, changeOf(service, options), options);
    });
}
