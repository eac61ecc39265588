/** Compiles and runs users' RE2 patterns, none of which may hold the event loop for long. */
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { messageOf } from '../errors.ts';
import { COST_LIMITS, patternCost } from './pattern-cost.ts';

/** Each pattern's program, or why RE2 refuses it. There is room for two Splits at every limit, or thousands of usual ones. */
const programs = new LRUCache<string, RE2JS | string>({
  max: 5000,
  maxSize: 200_000,
  sizeCalculation: (_, pattern) => 1 + pattern.length + patternCost(pattern),
  memoMethod(pattern) {
    try {
      // Providers embed the pattern in their own, which an unclosed \Q would swallow.
      if (pattern.includes('\\Q')) RE2JS.compile(anchored(pattern));
      return RE2JS.compile(pattern);
    } catch (error) {
      return messageOf(error);
    }
  },
});

/** For engines that search instead of matching the whole value. It changes nothing for the others. */
export function anchored(pattern: string): string {
  return `^(?:${pattern})$`;
}

/** Why RE2 refuses the pattern; undefined if it is sound. The caller has judged its cost. */
export function syntaxFault(pattern: string): string | undefined {
  const program = programs.memo(pattern);
  return typeof program === 'string' ? program : undefined;
}

/** Whether the pattern covers the whole value. One that RE2 refuses covers none. Undefined if it is too costly to tell. */
export function covers(pattern: string, value: string): boolean | undefined {
  if (patternCost(pattern) > COST_LIMITS.pattern) return undefined;
  const program = programs.memo(pattern);
  // `RE2JS.matches` would build an automaton of up to 8 MB, and leave it with the cached program.
  return typeof program !== 'string' && program.matcher(value).matches();
}

/** Those of `characters` that a character class takes. */
export function takenBy(characterClass: string, characters: string): string[] {
  const program = programs.memo(characterClass);
  return typeof program === 'string' ? [] : characters.split('').filter((one) => program.matches(one));
}
