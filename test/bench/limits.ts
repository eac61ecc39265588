/** The longest that one Split can hold the event loop: judging its patterns, and rewriting a large route. No cluster. */
import type { KubeObject } from '../../shared/kube/objects.ts';
import { blankRecord, type Routing, withRecord, withRouting } from '../../shared/model/record.ts';
import { ruleFault } from '../../shared/model/rules.ts';
import type { Rule } from '../../shared/model/split.ts';
import { istio } from '../../shared/providers/istio/index.ts';
import type { Provider } from '../../shared/providers/provider.ts';
import { traefik } from '../../shared/providers/traefik/index.ts';
import { ROWS } from '../contract/rows.ts';
import type { Json } from '../sandbox/kinds.ts';
import { EVEN, LARGEST_RULES, paths, rulesWith, VERSIONS } from '../support/limits.ts';
import type { Report } from './report.ts';

/** The Lease is renewed every 2 s and lost after 10 s, and admission has 5 s. */
const TARGET = { atMost: 1500 };

/** Processor time, so that the machine's other work does not count. */
function millisecondsOf(work: () => unknown): number {
  const began = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(began);
  return (user + system) / 1000;
}

const rulesOn = (field: string, count: number, pattern: string): Rule[] =>
  rulesWith((unique) => ({
    [field]: Array.from({ length: count }, (_, index) => ({ name: `k${index}`, regex: `${pattern}${unique}${index}` })),
  }));

const REPEATS = rulesOn('headers', 2, '[a-z]{1,1000}[a-z]{1,240}');
const PATTERNS: Record<string, Rule[]> = {
  'over the limit': rulesOn('headers', 8, '[a-z]{1,1000}'.repeat(19)),
  'of the greatest length': LARGEST_RULES,
  'with repeats at the limit': REPEATS,
  'with Unicode classes at the limit': rulesOn('headers', 2, '^\\pL{1,150}'),
  'with case folding at the limit': rulesOn('headers', 2, '(?i)[B-𞥂][C-𞥂]'),
};

function routeOf(provider: Provider, count: number): Json {
  const route = ROWS.find((row) => row.provider === provider.name)?.route(paths(count), {
    namespace: 'prod',
    host: 'shop.test',
  });
  return { ...route, metadata: { name: 'shop', namespace: 'prod' } };
}

/** The slower of the first rewrite and the next, which must also tell our rules from the user's. */
function rewriteTime(provider: Provider, route: Json, rules: Rule[]): number {
  const routing: Routing = {
    namespace: 'prod',
    service: 'shop',
    weights: Object.entries(EVEN).map(([version, weight]) => ({ version, weight })),
    backends: VERSIONS.map((version) => ({ version, name: `shop-${version}` })),
    sticky: { cookie: 'side' },
    rules,
    split: { spec: { rules } },
  };
  let state = { route: route as KubeObject, record: blankRecord() };
  const rewrite = (): void => {
    state = provider.rewrite(withRecord(state.route, state.record), withRouting(state.record, routing));
  };
  return Math.max(millisecondsOf(rewrite), millisecondsOf(rewrite));
}

export function worstCases(report: Report): void {
  const add = (what: string, ours: number): void => report.add({ what, ours, unit: 'ms', target: TARGET });
  for (const [what, rules] of Object.entries(PATTERNS)) {
    add(
      `Judging 16 rules of new patterns ${what}`,
      millisecondsOf(() => rules.map(ruleFault)),
    );
  }
  const plain = rulesWith((value) => ({ headers: [{ name: 'k', value }] }));
  for (const provider of [istio, traefik]) {
    const times = [60, 130, 300, 900].flatMap((count) =>
      [plain, LARGEST_RULES].map((rules) => rewriteTime(provider, routeOf(provider, count), rules)),
    );
    add(`The worst ${provider.name} rewrite: 16 rules, 16 versions, sticky, 60 to 900 rules`, Math.max(...times));
  }
  const tested = routeOf(istio, 300);
  for (const [index, { match }] of tested.spec.http.entries()) {
    match[0].headers = { k0: { exact: `${'a'.repeat(250)}${index}` } };
  }
  add("Testing costly patterns on 300 rules' own values", rewriteTime(istio, tested, REPEATS));
}
