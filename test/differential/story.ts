/** What a seed gives: a Split, and for each host some routes and requests. None of it is in any API's words. */
import type { Json } from '../sandbox/kinds.ts';
import type { Dice } from '../unit/simulation/dice.ts';

export interface Match {
  path?: { type: 'prefix' | 'exact' | 'regex'; value: string; ignoresCase?: boolean };
  method?: string;
  header?: [string, string];
  query?: [string, string];
}

export interface Rule {
  /** The rule adds it to each request as the header x-rule. */
  tag: string;
  matches: Match[];
  service: string;
  /** What replaces the prefix that matched. */
  rewrite?: string;
  isNamed: boolean;
  /** Where the API has delegates, the rule's action is in one. */
  isDelegated: boolean;
}

export interface Route {
  name: string;
  rules: Rule[];
}

export interface Request {
  path: string;
  method: string;
  headers: Record<string, string>;
  query: Record<string, string>;
}

export interface Site {
  host: string;
  routes: Route[];
  requests: Request[];
}

export const STICKY_COOKIE = 'side';
/** It never has weight, so it answers just the requests that a rule sends to it. */
export const RULED_VERSION = 'v3';

const PREFIXES = ['/', '/', '/api', '/api/v2', '/api/billing', '/shop', '/shop/cart'] as const;
const PATHS = [
  '/',
  '/x',
  '/api',
  '/apiary',
  '/api/x',
  '/API/x',
  '/api/v2/x',
  '/api/billing/x',
  '/shop',
  '/shop/cart',
  '/shop/cart/1',
] as const;
const REQUESTS_PER_SITE = 40;

const oneIn = (dice: Dice, odds: number): boolean => dice.below(odds) === 0;
const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

function pathFrom(dice: Dice): Match['path'] {
  if (oneIn(dice, 8)) return { type: 'exact', value: dice.pick(['/api', '/shop/cart', '/x']) };
  if (oneIn(dice, 8)) return { type: 'regex', value: dice.pick(['/api/.*', '/shop/cart/[0-9]+']) };
  const value = dice.pick(PREFIXES);
  return value === '/' && oneIn(dice, 2)
    ? undefined
    : { type: 'prefix', value, ignoresCase: value !== '/' && oneIn(dice, 6) };
}

function matchFrom(dice: Dice): Match {
  return {
    path: pathFrom(dice),
    method: oneIn(dice, 7) ? 'POST' : undefined,
    header: oneIn(dice, 6) ? [dice.pick(['x-tier', 'x-qa']), '1'] : undefined,
    query: oneIn(dice, 7) ? ['app', 'b'] : undefined,
  };
}

function ruleFrom(dice: Dice, tag: string): Rule {
  const matches = times(oneIn(dice, 5) ? 2 : 1, () => matchFrom(dice));
  const canRewrite = matches.length === 1 && matches[0]?.path?.type === 'prefix';
  return {
    tag,
    matches,
    service: oneIn(dice, 3) ? 'other' : 'web',
    rewrite: canRewrite && oneIn(dice, 3) ? '/inner' : undefined,
    isNamed: oneIn(dice, 10),
    isDelegated: oneIn(dice, 4),
  };
}

function requestFrom(dice: Dice): Request {
  const some = (pairs: [string, string][]): Record<string, string> =>
    Object.fromEntries(pairs.filter(() => oneIn(dice, 3)));
  return {
    path: dice.pick(PATHS),
    method: oneIn(dice, 3) ? 'POST' : 'GET',
    headers: some([
      ['x-tier', '1'],
      ['x-qa', dice.pick(['1', '1', '2'])],
    ]),
    query: some([
      ['app', 'b'],
      ['beta', '1'],
    ]),
  };
}

export function siteFrom(dice: Dice, name: string, domain: string): Site {
  const routes = times(oneIn(dice, 3) ? 1 : 2, (route) => ({
    name: `${name}-${route}`,
    rules: times(1 + dice.below(3), (rule) => ruleFrom(dice, `${name}-${route}-${rule}`)),
  }));
  return { host: `${name}.${domain}`, routes, requests: times(REQUESTS_PER_SITE, () => requestFrom(dice)) };
}

const CONDITIONS: [Json, ...Json[]] = [
  { headers: [{ name: 'x-qa', value: '1' }] },
  { headers: [{ name: 'X-QA', regex: '1|2' }] },
  { query: [{ name: 'beta', value: '1' }] },
  { method: 'POST' },
  { pathPrefix: '/api' },
  { pathPrefix: '/api/billing' },
  { pathPrefix: '/shop/cart' },
];

export function specFrom(dice: Dice): Json {
  const share = dice.pick([0, 30, 50]);
  const rules = times(dice.below(3), (index) => ({
    name: `r${index}`,
    version: RULED_VERSION,
    match: { ...dice.pick(CONDITIONS), ...(oneIn(dice, 3) && dice.pick(CONDITIONS)) },
  }));
  return {
    weights: [
      { version: 'v1', weight: 100 - share },
      { version: 'v2', weight: share },
    ],
    rules,
    sticky: rules.length === 0 || oneIn(dice, 2) ? { cookie: STICKY_COOKIE } : undefined,
  };
}

/** Whether a Split's rule asks for the request. */
export function holds({ headers = [], query = [], method, pathPrefix = '' }: Json, request: Request): boolean {
  const has =
    (given: Record<string, string>) =>
    ({ name, value, regex = value }: Json): boolean =>
      new RegExp(`^(${regex})$`).test(given[name.toLowerCase()] ?? '');
  return (
    headers.every(has(request.headers)) &&
    query.every(has(request.query)) &&
    (method ?? request.method) === request.method &&
    `${request.path}/`.startsWith(`${pathPrefix}/`)
  );
}
