/** The differences between Lua 5.1 and our Lua 5.4 that no library function can hide. */

const COMMENT_OR_STRING = /(?:--)?\[(=*)\[[^]*?(?:\]\1\]|$)|--.*|(["'])(?:\\[^]|(?!\2)[^\\\n])*\2?/g;
const ESCAPE = /\\(x[\da-fA-F]{2}|u\{|[^])/g;
const KNOWN_ESCAPE = /^([abfnrtvz\\"'\r\n\d]|...?)$/;

/** Lua 5.1 reads an unknown escape such as `"\."` as the character itself. Lines keep their numbers. */
export function asLua54(source: string): string {
  return source
    .replace(/^\uFEFF?(#!.*)?/, '')
    .replace(COMMENT_OR_STRING, (token: string, _level: unknown, quote: string | undefined) =>
      quote ? token.replace(ESCAPE, (escape, rest: string) => (KNOWN_ESCAPE.test(rest) ? escape : rest)) : token,
    );
}

/**
 * Makes 100/2 print as 50, not 50.0, wherever a number becomes text. The `..` operator has no hook for that, so this
 * edits the interpreter: it appends ".0" to a float whose text consists of the characters below, and we empty that set.
 */
export function printWholeNumbersPlainly(interpreterMemory: Uint8Array): void {
  const memory = Buffer.from(interpreterMemory.buffer);
  const integerCharacters = '\0-0123456789\0';
  const at = memory.indexOf(integerCharacters);
  if (at < 0 || memory.includes(integerCharacters, at + 1)) throw new Error('this build of wasmoon is not supported');
  memory[at + 1] = 0;
}
