/** Far beyond any real object, and far within the stack. */
export const DEEPEST_NESTING = 200;

const [QUOTE, BACKSLASH] = [0x22, 0x5c];
/** `[` and `{` differ in one bit, and so do `]` and `}`. */
const [CASE_BIT, OPENING, CLOSING] = [0x20, 0x7b, 0x7d];

/** Judged on the bytes, because parsing a deeply nested body is what would take the memory. */
export function isTooDeep(body: Buffer): boolean {
  let depth = 0;
  let isInString = false;
  for (let at = 0; at < body.length; at++) {
    const byte = body[at] ?? 0;
    if (byte === QUOTE) isInString = !isInString;
    else if (byte === BACKSLASH) at++;
    else if (isInString) continue;
    else if ((byte | CASE_BIT) === CLOSING) depth--;
    else if ((byte | CASE_BIT) === OPENING && ++depth > DEEPEST_NESTING) return true;
  }
  return false;
}
