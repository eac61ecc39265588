import { Option } from 'commander';
import { InputError, quoted } from '../../shared/errors.ts';
import { parseDuration } from '../../shared/model/duration.ts';
import type { Sticky } from '../../shared/model/split.ts';
import { SAME_SITE_VALUES } from '../../shared/model/sticky.ts';
import type { Register } from '../command.ts';
import { LONGEST_COOKIE_NAME, setSticky } from '../operations/routing.ts';
import { type ChangeFlags, runOperation } from '../terminal/operation.ts';

interface StickyOptions extends ChangeFlags {
  cookie?: string;
  ttl?: string;
  secure?: boolean;
  sameSite?: string;
  domain?: string;
  off?: boolean;
}

const LONGEST_DOMAIN = 253;
/** Browsers keep no cookie for longer. */
const LONGEST_TTL_DAYS = 400;

function secondsOf(ttl: string): number | undefined {
  const seconds = parseDuration(ttl, '--ttl') / 1000;
  if (!Number.isInteger(seconds) || seconds > LONGEST_TTL_DAYS * 86_400) {
    throw new InputError(`--ttl ${ttl}: give whole seconds, up to ${LONGEST_TTL_DAYS * 24}h`);
  }
  return seconds || undefined;
}

function cookieOf(cookie: string): string {
  if (/^[\w.-]+$/.test(cookie) && cookie.length <= LONGEST_COOKIE_NAME) return cookie;
  throw new InputError(
    `--cookie ${quoted(cookie)}: give a name of up to ${LONGEST_COOKIE_NAME} letters, digits, - _ and .`,
  );
}

function sameSiteOf(text: string): Sticky['sameSite'] {
  const policy = SAME_SITE_VALUES.find((one) => one.toLowerCase() === text.toLowerCase());
  if (policy || text === '') return policy;
  throw new InputError(`--same-site ${quoted(text)}: give one of ${SAME_SITE_VALUES.join(', ')}`);
}

/** Browsers ignore case, and a leading dot. */
function domainOf(text: string): string | undefined {
  if (text === '') return undefined;
  const domain = text.toLowerCase().replace(/^\./, '');
  const isLabel = (label: string): boolean => /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$/.test(label);
  if (domain.length <= LONGEST_DOMAIN && domain.split('.').every(isLabel)) return domain;
  throw new InputError(`--domain ${quoted(text)}: give a name such as example.com, with no scheme, port or wildcard`);
}

/** Only the fields that a flag names. One that is undefined is to be cleared. */
function fieldsIn({ cookie, ttl, secure, sameSite, domain }: StickyOptions): Partial<Sticky> {
  return {
    ...(cookie !== undefined && { cookie: cookieOf(cookie) }),
    ...(ttl !== undefined && { ttlSeconds: secondsOf(ttl) }),
    ...(secure !== undefined && { secure: secure || undefined }),
    ...(sameSite !== undefined && { sameSite: sameSiteOf(sameSite) }),
    ...(domain !== undefined && { domain: domainOf(domain) }),
  };
}

export const registerSticky: Register = (program, context) => {
  program
    .command('sticky')
    .summary('Keep each client on its version')
    .description(
      'Keep each client on the version that it first reached, with a cookie. A version at 0% lets its clients go. Refused where a provider that carries the split cannot do it.',
    )
    .service()
    .single('--cookie <name>', "the cookie's name (at first: trafficsplit-SERVICE)")
    .option('--ttl <duration>', 'how long the cookie lasts (at first 0: until the browser closes)')
    .option('--secure', 'have browsers send the cookie over HTTPS only')
    .option('--no-secure', 'over HTTP too, as at first')
    .single('--same-site <policy>', "Strict, Lax or None, which needs --secure; '' leaves it out")
    .single('--domain <domain>', "share the cookie with this domain's subdomains; '' leaves it out")
    .addOption(new Option('--off', 'let every client go').conflicts(['cookie', 'ttl', 'secure', 'sameSite', 'domain']))
    .changeFlags()
    .examples(
      ['Keep clients for an hour', 'sticky web --ttl 1h'],
      [
        'Keep them across subdomains, and inside other sites',
        'sticky web --domain example.com --secure --same-site None',
      ],
      ['Stop', 'sticky web --off'],
    )
    .action((service: string, flags: StickyOptions) =>
      runOperation(context, service, setSticky(flags.off ? undefined : fieldsIn(flags)), flags),
    );
};
