/** The matches of a routing that send requests to one version: its rules and its sticky cookies. */
import type { Routing } from '../../model/record.ts';
import { costFault, headerConditions } from '../../model/rules.ts';
import type { Match, Sticky } from '../../model/split.ts';
import { stickyMatch } from '../../model/sticky.ts';
import { sum } from '../../model/weights.ts';
import type { Dialect } from './dialect.ts';
import { spend } from './effort.ts';

export interface VersionMatch {
  label: string;
  /** See `Part`. */
  part: string;
  version: string;
  match: Match;
  /** One match that covers this and others like it. */
  family?: Match;
  /** It is needed only in a rule whose copy for the cookie would outrank its copy for this match. */
  reinforces?: Match;
}

/** Each class in a cookie's pattern is compiled by itself. */
const STEPS_PER_COOKIE_CHARACTER = 100;

export const STICKY = 'spec.sticky';

export function anyCookieOf({ cookie }: Sticky): Match {
  return { cookies: [{ name: cookie, regex: '.*' }] };
}

/** In the order in which they must be tried. Anyone who may write a route may write its record, so cost is judged again. */
export function versionMatchesOf<Rule, D>(
  { rules = [], sticky, weights }: Pick<Routing, 'rules' | 'sticky' | 'weights'>,
  dialect: Dialect<Rule, D>,
  omit: (message: string) => void,
): VersionMatch[] {
  const versionMatches = rules.flatMap(({ name, version, match }) => {
    const fault = costFault(match);
    if (fault) omit(`${name} is left out: ${fault}`);
    else spend(STEPS_PER_COOKIE_CHARACTER * sum((match.cookies ?? []).map(({ regex = '' }) => regex.length)));
    return fault ? [] : [{ label: name, part: `rule ${name}`, version, match }];
  });
  if (!sticky || !dialect.cookies || weights.length < 2) return versionMatches;
  const anyCookie = anyCookieOf(sticky);
  // Where conditions outrank order, the cookie could beat a rule. Such a rule is repeated with the cookie.
  const reinforced = versionMatches
    .filter(({ match }) => dialect.precedence && !headerConditions(match).some(({ name }) => name === 'cookie'))
    .map(({ match, ...one }) => ({
      ...one,
      match: { ...match, ...anyCookie },
      reinforces: match.method || match.headers?.length ? match : undefined,
    }));
  const held = weights.map(({ version }) => ({
    label: `sticky-${version}`,
    part: STICKY,
    version,
    match: stickyMatch(sticky, version),
    family: anyCookie,
  }));
  return [...versionMatches, ...reinforced, ...held];
}
