/** Reads a review's body within fixed limits. */
import type { IncomingMessage } from 'node:http';
import { InputError } from '../../shared/errors.ts';

/** An update carries two objects of up to 3 MiB each. */
const LARGEST_REVIEW_BYTES = 7 * 1024 * 1024;
/** Far beyond any real object, and far within the stack. */
const DEEPEST_NESTING = 200;

export class TooLargeError extends InputError {}

const [QUOTE, BACKSLASH] = [0x22, 0x5c];
/** `[` and `{` differ in one bit, and so do `]` and `}`. */
const [CASE_BIT, OPENING, CLOSING] = [0x20, 0x7b, 0x7d];

/** Judged on the bytes, because parsing a deeply nested body is what would take the memory. */
function isTooDeep(body: Buffer): boolean {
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

export function parseBody(body: Buffer): unknown {
  if (isTooDeep(body)) throw new InputError(`The body nests more than ${DEEPEST_NESTING} levels deep.`);
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new InputError('The body is not JSON.');
  }
}

/** Keeps nothing once the limit is passed. */
export function readBody(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const refuse = (): void => {
      chunks.length = 0;
      reject(new TooLargeError(`The body is larger than ${LARGEST_REVIEW_BYTES / 1024 / 1024} MiB.`));
    };
    if (Number(request.headers['content-length']) > LARGEST_REVIEW_BYTES) return refuse();
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > LARGEST_REVIEW_BYTES) refuse();
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks)));
    request.on('error', () => reject(new InputError('The body was cut short.')));
  });
}
