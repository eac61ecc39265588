/** What an RE2 pattern will cost to compile and to run, judged from its text alone. */

/** Far above any pattern that picks out callers: an e-mail address costs about 600, and a UUID about 40. */
export const COST_LIMITS = { pattern: 2500, rule: 5000 } as const;

const QUOTED = /\\Q.*?(?:\\E|$)/;
const ESCAPE = /\\[pPx]\{[^}]*\}|\\[pP][A-Z]|\\./;
const CLASS = /\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]/;
const OPENING = /\(\?P?<\w+>|\(\?[imsU-]*[:)]/;
const COUNT = /\{(0|[1-9]\d{0,8})(,(?:0|[1-9]\d{0,8})?)?\}/;
const WHOLE_COUNT = new RegExp(`^${COUNT.source}$`);

/** Cuts a pattern into its operators, and the parts that each match one character or one quoted text. */
export const PATTERN_TOKEN = new RegExp(
  [QUOTED, ESCAPE, CLASS, OPENING, COUNT, /./].map(({ source }) => source).join('|'),
  'gsu',
);

/** A Unicode class holds hundreds of ranges, which are built for each mention and may be copied for each repetition. */
const UNICODE_CLASS = { toBuild: 25, toRepeat: 15 };
/** To ignore case in a range, RE2 visits each of its characters, and there may be 125,000. */
const FOLDED_RANGE_COST = 1000;

/** What reading the character classes costs, however often they are repeated. */
function costOfClasses(pattern: string): number {
  const unicodeClasses = pattern.match(/\\[pP]/g)?.length ?? 0;
  const mayFold = /\(\?[msU]*i/.test(pattern);
  const wideRanges = mayFold ? (pattern.match(/-(?:\\x\{|[\u0500-\u{10ffff}])/gu)?.length ?? 0) : 0;
  return unicodeClasses * UNICODE_CLASS.toBuild + wideRanges * FOLDED_RANGE_COST;
}

function costOfAtom(token: string): number {
  if (token.startsWith('\\Q')) return token.length;
  return /\\[pP]/.test(token) ? UNICODE_CLASS.toRepeat : 1;
}

/** The cost of a group so far: that of its last part, which a repetition would multiply, and of all before it. */
interface Tally {
  earlier: number;
  last: number;
}

function append(tally: Tally, cost: number): void {
  tally.earlier += tally.last;
  tally.last = cost;
}

/** RE2 writes out every repetition, and each optional one needs a branch too. */
function repeated(cost: number, [, least = '', rest = '']: RegExpExecArray): number {
  const most = Math.max(Number(least), Number(rest.slice(1)), 1);
  return cost * most + (most - Number(least));
}

/**
 * About the number of instructions in the compiled pattern, and never much less. The time taken is proportional to the
 * pattern's length. The pattern need not be valid.
 */
export function patternCost(pattern: string): number {
  if (pattern.length > COST_LIMITS.pattern) return pattern.length;
  const enclosing: Tally[] = [];
  let tally: Tally = { earlier: 0, last: 0 };
  for (const token of pattern.match(PATTERN_TOKEN) ?? []) {
    const count = WHOLE_COUNT.exec(token);
    if (count) tally.last = repeated(tally.last, count);
    // A repetition passes over flags and an empty quotation, to what stands before them.
    else if (/^(?:[*+?]|\(\?.*\)|\\Q\\E)$/.test(token)) tally.last += 1;
    else if (token.startsWith('(')) {
      enclosing.push(tally);
      tally = { earlier: token.endsWith(':') ? 0 : 2, last: 0 };
    } else if (token === ')' && enclosing.length > 0) {
      const cost = Math.max(1, tally.earlier + tally.last);
      tally = enclosing.pop() as Tally;
      append(tally, cost);
    } else append(tally, costOfAtom(token));
  }
  return [...enclosing, tally].reduce((total, { earlier, last }) => total + earlier + last, costOfClasses(pattern));
}
