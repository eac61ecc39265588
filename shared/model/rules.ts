/** What a rule means, whichever provider carries it out. */
import { RE2JS } from 're2js';
import { messageOf } from '../errors.ts';
import type { Condition, Match, Rule } from './split.ts';

/**
 * The most specific rule first, then in list order. Gateway API ranks matches this way whatever their order, so every
 * provider is made to: longest path, a method, most headers (all cookies are one), most query parameters.
 */
export function inMatchOrder(rules: readonly Rule[]): Rule[] {
  const ranks = [
    (match: Match): number => pathPrefixOf(match)?.length ?? 0,
    (match: Match): number => Number(match.method !== undefined),
    (match: Match): number => headerConditions(match).length,
    (match: Match): number => match.query?.length ?? 0,
  ];
  return rules.toSorted((a, b) => ranks.map((rank) => rank(b.match) - rank(a.match)).find((gap) => gap !== 0) ?? 0);
}

/** Without a trailing slash. Undefined where any path will do. */
export function pathPrefixOf({ pathPrefix }: Match): string | undefined {
  return pathPrefix?.replace(/\/+$/, '') || undefined;
}

export function isUnderPrefix(path: string, prefix: string): boolean {
  const stem = prefix.replace(/\/+$/, '');
  return path === stem || path.startsWith(`${stem}/`);
}

export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** For engines that search instead of matching the whole value. It changes nothing for the others. */
export function anchored(regex: string): string {
  return `^(?:${regex})$`;
}

/** Why RE2 refuses the pattern; undefined if it is sound. */
function regexFault(regex: string): string | undefined {
  try {
    RE2JS.compile(regex);
    // Providers embed the pattern in their own, which an unclosed \Q would swallow.
    RE2JS.compile(anchored(regex));
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function satisfies(value: string, condition: Omit<Condition, 'name'>): boolean {
  const { regex } = condition;
  return regex === undefined ? value === condition.value : !regexFault(regex) && RE2JS.matches(regex, value);
}

const REGEX_TOKEN = /\\Q.*?\\E|\\[pPx]\{[^}]*\}|\\[pP][A-Z]|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|./gsu;
const ANCHORS = new Set(['^', '$', '\\A', '\\z']);

/** The printable ASCII characters, which are all that a cookie may hold, that a class takes besides the semicolon. */
function withoutSemicolon(characterClass: string): string {
  const pattern = RE2JS.compile(characterClass);
  const mask = Array.from({ length: 0x7f }, (_, code) =>
    Number(code >= 0x20 && code !== 0x3b && pattern.matches(String.fromCharCode(code))),
  ).join('');
  const ranges = [...mask.matchAll(/1+/g)].map(
    ({ index, 0: run }) => `\\x${index.toString(16)}-\\x${(index + run.length - 1).toString(16)}`,
  );
  return ranges.length > 0 ? `[${ranges.join('')}]` : characterClass;
}

/** The pattern as it must stand inside a Cookie header: without anchors, and unable to run on into the next cookie. */
function withinOneCookie(regex: string): string {
  return regex.replace(REGEX_TOKEN, (token) => {
    if (ANCHORS.has(token)) return '(?:)';
    if (token === '.') return '[^;]';
    if (/^\\[SDW]$/.test(token)) return `[^;${token.toLowerCase()}]`;
    if (token.startsWith('[^')) return `${token.slice(0, -1).replace(/(?<!\\)-$/, '\\-')};]`;
    return /^(\[|\\[pP])/.test(token) && satisfies(';', { regex: token }) ? withoutSemicolon(token) : token;
  });
}

function cookieHeaderRegex(cookies: Condition[]): string {
  const pairs = cookies.map(
    ({ name, value = '', regex }) =>
      `${escapeRegex(name)}=${regex === undefined ? escapeRegex(value) : `(?:${withinOneCookie(regex)})`}`,
  );
  const orders = pairs.length > 1 ? [pairs, pairs.toReversed()] : [pairs];
  return `(?:.*;\\s*)?(?:${orders.map((order) => order.join(';(?:.*;)?\\s*')).join('|')})(?:;.*)?`;
}

/** The header conditions, with names in lower case and the cookies as one more. */
export function headerConditions({ headers = [], cookies = [] }: Match): Condition[] {
  const named = headers.map((header) => ({ ...header, name: header.name.toLowerCase() }));
  return cookies.length === 0 ? named : [...named, { name: 'cookie', regex: cookieHeaderRegex(cookies) }];
}

/** Why no provider could carry the rule out; undefined if it is sound. */
export function ruleFault({ match }: Rule): string | undefined {
  const { headers = [], cookies = [], query = [] } = match;
  for (const { name, regex } of [...headers, ...cookies, ...query]) {
    const fault = regex === undefined ? undefined : regexFault(regex);
    if (fault) return `the pattern for ${name} is not RE2 (${fault})`;
  }
  for (const conditions of [headerConditions(match), query]) {
    const names = conditions.map(({ name }) => name);
    const repeated = names.find((name, index) => names.indexOf(name) !== index);
    if (repeated !== undefined) return `it has two conditions on ${repeated}`;
  }
  return undefined;
}
