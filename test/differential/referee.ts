/**
 * The proxy is the referee. Its answers before the Service opts in are the truth: afterwards, and again after release,
 * each request must reach the same Service by the same rule, with the same path, and the version that is due.
 */
import type { ExpectStatic } from 'vitest';
import type { Json } from '../sandbox/kinds.ts';
import { eventually } from '../sandbox/wait.ts';
import { deployment, service } from '../support/builders.ts';
import type { TestNamespace } from '../support/namespace.ts';
import type { Reply } from '../support/traffic.ts';
import { Dice } from '../unit/simulation/dice.ts';
import type { Api } from './apis.ts';
import { holds, type Request, RULED_VERSION, type Site, siteFrom, specFrom, STICKY_COOKIE } from './story.ts';

export interface Game {
  ns: TestNamespace;
  expect: ExpectStatic;
  api: Api;
  /** Is shown each answer, with the objects that were stored then. */
  witness?: (objects: Json[], host: string, request: Request, reply: Reply) => void;
}

const SITES = 6;
const ENABLED = 'trafficsplit.dev/enabled';
const ROUTE_KINDS = ['HTTPRoute', 'IngressRoute', 'VirtualService'];

/** How often each check applied. */
const CHECKS = ['elsewhere', 'by weight', 'by rule', 'by cookie'] as const;
type Counts = Record<(typeof CHECKS)[number] | 'refused', number>;

/** A few seeds, or with DIFFERENTIAL_SEED and DIFFERENTIAL_MINUTES as many from that one on as there is time for. */
function* seeds(usual: number): Generator<number> {
  const { DIFFERENTIAL_SEED: first = '1', DIFFERENTIAL_MINUTES: minutes } = process.env;
  const until = Date.now() + Number(minutes) * 60_000;
  for (let played = 0; played < usual || Date.now() < until; played++) yield Number(first) + played;
}

export const TIMEOUT_MS = 300_000 + Number(process.env.DIFFERENTIAL_MINUTES ?? 0) * 60_000;

function send({ ns }: Game, { host }: Site, { query, path, ...request }: Request, cookie?: string): Promise<Reply> {
  const search = String(new URLSearchParams(query));
  const headers = { ...request.headers, ...(cookie && { cookie: `a=1; ${cookie}` }) };
  return ns.send({ ...request, host, headers, path: `${path}${search && `?${search}`}` });
}

function essenceOf({ status, image, path, headers = {} }: Reply): Json {
  const { host, 'x-rule': rule, 'x-qa': qa, 'x-tier': tier } = headers;
  return { status, service: image?.split(':')[0], path, host, rule, qa, tier };
}

/** A proxy takes one kind's changes in order, so once it serves a new route it has all that came before. */
async function caughtUp({ ns, api }: Game, name: string): Promise<void> {
  const host = `${name}.${ns.host}`;
  const rules = [{ tag: name, matches: [{}], service: 'other', isNamed: false, isDelegated: false }];
  await ns.apply(...api({ host, routes: [{ name, rules }], requests: [] }));
  await ns.reachable({ host });
}

async function answers(game: Game, sites: Site[]): Promise<Reply[][]> {
  const { ns, witness } = game;
  const kinds = witness ? ['VirtualService', 'DestinationRule', 'Service'] : [];
  const objects = (await Promise.all(kinds.map((kind) => ns.list(kind)))).flat();
  const ask = async (site: Site): Promise<Reply[]> => {
    const replies: Reply[] = [];
    for (const request of site.requests) {
      replies.push(await send(game, site, request));
      witness?.(objects, site.host, request, replies.at(-1) as Reply);
    }
    return replies;
  };
  return Promise.all(sites.map(ask));
}

interface Exchange {
  site: Site;
  request: Request;
  truth: Json;
  reply: Reply;
}

/** Whether the status says that the route which took the request does without one of these. */
function isRefused({ status }: Json, tag: string | undefined, ...parts: string[]): boolean {
  if (tag === undefined) return false;
  const route = new RegExp(`^(In )?\\w+/(${tag}|${tag.replace(/-\d+$/, '')})[, ]`);
  return (status.findings ?? []).some(
    ({ message }: Json) => route.test(message) && parts.some((part) => message.includes(part)),
  );
}

function rulesAskingFor(request: Request, { spec }: Json): Json[] {
  return (spec.rules ?? []).filter(({ match }: Json) => holds(match, request));
}

function cookieIn({ responseHeaders }: Reply): string | undefined {
  return responseHeaders['set-cookie']?.find((one) => one.startsWith(`${STICKY_COOKIE}=`))?.split(';')[0];
}

async function judgeCookie(
  game: Game,
  split: Json,
  { site, request, truth, reply }: Exchange,
  counts: Counts,
): Promise<void> {
  const { expect } = game;
  const given = cookieIn(reply);
  const isDue = truth.service === 'web' && reply.version !== RULED_VERSION && split.spec.weights[1].weight > 0;
  const isKept = isDue && !isRefused(split, truth.rule, 'sticky');
  const about = `${site.host} ${JSON.stringify(request)} with a cookie`;
  if (isKept) expect(given, about).toBeDefined();
  const isPartly = isRefused(split, truth.rule, 'is left out of one rule');
  const isRuled = reply.version === RULED_VERSION && !isPartly;
  // A rule outranks the cookie, so where it is said to be left out in part, it may still take a request that it asks for.
  const due = [reply.version, ...(isPartly ? rulesAskingFor(request, split).map(({ version }) => version) : [])];
  for (const cookie of isKept ? [given, given, given] : [`${STICKY_COOKIE}=v1`, `${STICKY_COOKIE}=v2`]) {
    const again = await send(game, site, request, cookie);
    expect(essenceOf(again), about).toEqual(truth);
    if (isKept || isRuled) expect(due, about).toContain(again.version);
  }
  counts['by cookie'] += Number(isKept);
}

async function judge(game: Game, split: Json, exchange: Exchange, counts: Counts): Promise<void> {
  const { site, request, truth, reply } = exchange;
  const about = `${site.host} ${JSON.stringify(request)}`;
  game.expect(essenceOf(reply), about).toEqual(truth);
  if (split.spec.sticky) await judgeCookie(game, split, exchange, counts);
  counts.elsewhere += Number(truth.service !== 'web');
  if (truth.service !== 'web') return;
  const asking = rulesAskingFor(request, split);
  const due = asking.filter(({ name }: Json) => !isRefused(split, truth.rule, `${name} is left out`, 'spec.rules'));
  const weighted = split.spec.weights.flatMap(({ version, weight }: Json) => (weight > 0 ? version : []));
  const allowed = [...(due.length > 0 ? [] : weighted), ...(asking.length > 0 ? [RULED_VERSION] : [])];
  game.expect(allowed, about).toContain(reply.version);
  counts[asking.length === 0 ? 'by weight' : due.length > 0 ? 'by rule' : 'refused']++;
}

async function play(game: Game, seed: number, counts: Counts): Promise<void> {
  const { ns, api, expect } = game;
  const dice = new Dice(seed, 14);
  const spec = { ...specFrom(dice), providers: ['traefik'] };
  const sites = Array.from({ length: SITES }, (_, index) => siteFrom(dice, `s${seed}x${index}`, ns.host));
  const optIn = (value: string): Promise<Json> =>
    ns.patch('Service', 'web', { metadata: { annotations: { [ENABLED]: value } } });

  await ns.apply(...sites.flatMap(api), {
    apiVersion: 'trafficsplit.dev/v1alpha1',
    kind: 'Split',
    metadata: { name: 'web' },
    spec,
  });
  await caughtUp(game, `s${seed}before`);
  const truths = (await answers(game, sites)).map((replies) => replies.map(essenceOf));

  await optIn('true');
  const split = await eventually(async () => {
    const stored = await ns.get('Split', 'web');
    expect(stored.status.conditions).toContainEqual(expect.objectContaining({ type: 'Applied', status: 'True' }));
    return stored;
  });
  await caughtUp(game, `s${seed}during`);
  const replies = await answers(game, sites);
  await Promise.all(
    sites.map(async (site, at) => {
      for (const [index, request] of site.requests.entries()) {
        await judge(
          game,
          split,
          { site, request, truth: truths[at]?.[index] ?? {}, reply: replies[at]?.[index] as Reply },
          counts,
        );
      }
    }),
  );

  await optIn('false');
  await ns.splitIs('web', 'Pending');
  await caughtUp(game, `s${seed}after`);
  expect(
    (await answers(game, sites)).map((all) => all.map(essenceOf)),
    `seed ${seed} after release`,
  ).toEqual(truths);
  for (const kind of ROUTE_KINDS) for (const route of await ns.list(kind)) await ns.delete(kind, route.metadata.name);
}

/** Fails on the first wrong answer, and if any check never applied. A host's name begins with its seed. */
export async function playDifferential(game: Game, usualSeeds: number): Promise<void> {
  const { ns, expect } = game;
  const versions = ['v1', 'v2', RULED_VERSION].map((version) => deployment('web', version));
  await ns.apply(
    service('web', { annotations: { [ENABLED]: 'false' } }),
    service('other'),
    deployment('other'),
    ...versions,
  );
  await ns.rolledOut();
  const counts: Counts = { elsewhere: 0, 'by weight': 0, 'by rule': 0, 'by cookie': 0, refused: 0 };
  let played = 0;
  for (const seed of seeds(usualSeeds)) {
    await play(game, seed, counts);
    played++;
  }
  if (process.env.DIFFERENTIAL_MINUTES) console.log(`${played} seeds: ${JSON.stringify(counts)}`);
  for (const check of CHECKS) expect(counts[check], check).toBeGreaterThan(0);
  // Refusing nearly everything would pass all the rest. On Gateway API these crowded hosts leave about half to refuse.
  expect(counts['by rule']).toBeGreaterThan(counts.refused / 3);
}
