/** Scripts and routings that the script tests share. */
import { readFileSync } from 'node:fs';
import { outputOf } from '../../../shared/providers/script/output.ts';
import { keyOf } from '../../../shared/script/job.ts';
import { ScriptPool } from '../../../shared/script/pool.ts';

export const contour = readFileSync(
  new URL('../../../shared/script/bundled/contour-httpproxy.lua', import.meta.url),
  'utf8',
);

/** In OpenKruise's manner: it adds the canary beside the stable Service, and is not idempotent. */
export const twoWay = `
  local rules = obj.data.spec.http
  if obj.matches then
    table.insert(rules, 1, { match = obj.matches, route = { { destination = { host = obj.canaryService } } } })
    return obj.data
  end
  for _, rule in ipairs(rules) do
    if rule.route[1].destination.host:match('^[^.]+') == obj.stableService then
      for _, entry in ipairs(rule.route) do entry.weight = (entry.weight or 100) * obj.stableWeight / 100 end
      table.insert(rule.route, { destination = { host = obj.canaryService }, weight = obj.canaryWeight })
    end
  end
  return obj.data`;

export function routing(weights, more = {}) {
  return {
    namespace: 'shop',
    service: 'web',
    weights: Object.entries(weights).map(([version, weight]) => ({ version, weight })),
    backends: ['v1', 'v2', 'v3'].map((version) => ({ version, name: `web-${version}` })),
    ...more,
  };
}

const pool = new ScriptPool();

export async function output(source, data, wanted) {
  const outcomes = new Map();
  for (;;) {
    const result = outputOf(source, data, wanted, outcomes);
    if ('pending' in result) outcomes.set(keyOf(result.pending), await pool.run(result.pending));
    else return 'failure' in result ? result : { ...result, omissions: result.omissions.map(({ message }) => message) };
  }
}
