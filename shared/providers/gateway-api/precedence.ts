/** Whether a rule that we add takes requests that went to another rule before. */
import type { Rival } from '../../model/record.ts';
import type { Placed, Precedence, Written } from '../weighted-rules/dialect.ts';
import { spend } from '../weighted-rules/effort.ts';
import { matchesOf, narrows, overlap } from './matches.ts';
import { mayBeat, type Ranking, rankingsOf, traefik } from './rankings.ts';
import type { RouteMatch, Rule } from './shapes.ts';

/** What comparing two matches costs; see effort.ts. */
const STEPS_PER_PAIR = 10;

interface Entry {
  match: RouteMatch;
  ranks: number[];
}

function entriesOf(ranking: Ranking, placed: Placed<Rule>): Entry[] {
  return matchesOf(placed.rule).map((match) => ({ match, ranks: ranking(match, placed) }));
}

/** The matches of `rival` that win some of the requests of `added` from `owner`, which it is a copy of. */
function winners(ranking: Ranking, added: Entry, owner: Placed<Rule>, rival: Entry[]): Entry[] {
  spend(STEPS_PER_PAIR * rival.length);
  const near = rival.filter(({ match }) => overlap(added.match, match));
  if (near.length === 0) return [];
  const sources = entriesOf(ranking, owner).filter(({ match }) => narrows(added.match, match));
  spend(STEPS_PER_PAIR * (near.length + 1) * matchesOf(owner.rule).length);
  return near.filter(({ ranks }) => sources.every((source) => mayBeat(ranks, source.ranks)));
}

function takes(ranking: Ranking, added: Placed<Rule>, owner: Placed<Rule>, rival: Placed<Rule>): boolean {
  const theirs = entriesOf(ranking, rival);
  return entriesOf(ranking, added).some((ours) =>
    winners(ranking, ours, owner, theirs).some(({ ranks }) => mayBeat(ours.ranks, ranks)),
  );
}

/** A rival without a place is for a more or a less specific host, which only Traefik weighs against the matches. */
export function takesFromRival(
  ranking: Ranking,
  added: Placed<Rule>,
  owner: Placed<Rule>,
  rival: Rival<Rule>,
): boolean {
  const { rule, place, lead = 0 } = rival;
  return (
    (place !== undefined || ranking === traefik) && takes(ranking, added, owner, { rule, place: place ?? 0, lead })
  );
}

/** `sibling` keeps its requests if it still wins as it now stands, or else by its own copy for the same match of ours. */
function takesFromSibling(
  ranking: Ranking,
  added: Written<Rule>,
  sibling: Written<Rule>,
  list: Written<Rule>[],
): boolean {
  const before = entriesOf(ranking, sibling.origin);
  const copies = list
    .filter(({ origin, copiedFor }) => origin === sibling.origin && copiedFor && copiedFor === added.copiedFor)
    .flatMap((copy) => entriesOf(ranking, copy));
  return entriesOf(ranking, added).some((ours) =>
    winners(ranking, ours, added.origin, before).some(({ match }) => {
      if (!mayBeat(ours.ranks, ranking(match, sibling))) return false;
      const guards = copies.filter((copy) => narrows(copy.match, match) && overlap(copy.match, ours.match));
      return guards.length === 0 || guards.some(({ ranks }) => mayBeat(ours.ranks, ranks));
    }),
  );
}

export const precedence: Precedence<Rule> = {
  outranks: (route, one, other) =>
    rankingsOf(route).some((ranking) =>
      entriesOf(ranking, one).some((ours) =>
        entriesOf(ranking, other).some(({ match, ranks }) => overlap(ours.match, match) && mayBeat(ours.ranks, ranks)),
      ),
    ),

  overtakes: (route, added, owner, rival) =>
    owner !== rival && rankingsOf(route).some((ranking) => takes(ranking, added, owner, rival)),

  captureIn(route, list, rivals) {
    const users = list.filter(({ copiedFor }) => copiedFor === undefined);
    for (const ranking of rankingsOf(route)) {
      for (const by of list) {
        // A rule of the user's that has not moved takes what it took before.
        if (users.includes(by) && (ranking !== traefik || by.lead === by.origin.lead)) continue;
        const rival = rivals.find((one) => takesFromRival(ranking, by, by.origin, one));
        if (rival) return { by, from: rival.route };
        const others = users.filter(({ origin }) => origin !== by.origin);
        if (others.some((sibling) => takesFromSibling(ranking, by, sibling, list))) return { by };
      }
    }
    return undefined;
  },
};
