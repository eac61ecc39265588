/** Which of two rules Gateway API gives a request that both match. */
import { isJsonObject } from '../../model/json.ts';
import { isUnderPrefix } from '../../model/rules.ts';
import { listOf, type Placed } from '../weighted-rules/dialect.ts';
import { EVERY_PATH, matchesOf } from './narrow.ts';
import type { RouteMatch, Rule } from './shapes.ts';

/** The greater wins, at the first difference. A GRPCRoute's `method` stands where an HTTPRoute's path does. */
function ranksOf({ path, method, headers, queryParams }: RouteMatch, place: number): number[] {
  const { type, value } = { ...EVERY_PATH, ...path };
  const call = isJsonObject(method) ? [method.service, method.method] : [];
  return [
    Number(type === 'Exact'),
    type === 'PathPrefix' ? String(value).length : 0,
    ...[0, 1].map((index) => (typeof call[index] === 'string' ? call[index].length : 0)),
    Number(typeof method === 'string'),
    listOf(headers).length,
    listOf(queryParams).length,
    -place,
  ];
}

function beats(ranks: number[], others: number[]): boolean {
  return (ranks.map((rank, index) => rank - (others[index] ?? 0)).find((gap) => gap !== 0) ?? 0) > 0;
}

function sharePaths(a: RouteMatch, b: RouteMatch): boolean {
  const [one = '', other = ''] = [a, b].map(({ path }) => String(path?.value ?? EVERY_PATH.value));
  return isUnderPrefix(one, other) || isUnderPrefix(other, one);
}

export function overtakes(added: Placed<Rule>, owner: Placed<Rule>, rival: Placed<Rule>): boolean {
  const near = ({ rule, place }: Placed<Rule>, theirs: RouteMatch): number[][] =>
    matchesOf(rule)
      .filter((match) => sharePaths(match, theirs))
      .map((match) => ranksOf(match, place));
  return matchesOf(rival.rule).some((theirs) => {
    const ranks = ranksOf(theirs, rival.place);
    return (
      near(added, theirs).some((ours) => beats(ours, ranks)) && near(owner, theirs).some((own) => beats(ranks, own))
    );
  });
}
