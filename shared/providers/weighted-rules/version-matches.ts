/** The matches of a routing that send requests to one version: its rules and its sticky cookies. */
import type { Routing } from '../../model/record.ts';
import { costFault, headerConditions } from '../../model/rules.ts';
import type { Match } from '../../model/split.ts';
import { stickyMatch } from '../../model/sticky.ts';
import { sum } from '../../model/weights.ts';
import type { Dialect } from './dialect.ts';
import { spend } from './effort.ts';

export interface VersionMatch {
  label: string;
  version: string;
  match: Match;
  /** One match that covers this and others like it. */
  family?: Match;
}

/** Each class in a cookie's pattern is compiled by itself. */
const STEPS_PER_COOKIE_CHARACTER = 100;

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
    return fault ? [] : [{ label: name, version, match }];
  });
  if (!sticky || !dialect.cookies || weights.length < 2) return versionMatches;
  const anyCookie = { cookies: [{ name: sticky.cookie, regex: '.*' }] };
  // Where conditions outrank order, the cookie would beat a rule that has no header. Such a rule is repeated with one.
  const reinforced = versionMatches
    .filter(({ match }) => dialect.overtakes !== undefined && !match.method && headerConditions(match).length === 0)
    .map((one) => ({ ...one, match: { ...one.match, ...anyCookie } }));
  const held = weights.map(({ version }) => ({
    label: `sticky-${version}`,
    version,
    match: stickyMatch(sticky, version),
    family: anyCookie,
  }));
  return [...versionMatches, ...reinforced, ...held];
}
