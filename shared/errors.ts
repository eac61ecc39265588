/** The user's input is wrong, and nothing was changed. The message names the object, the cause and the remedy. */
export class InputError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const LONGEST_QUOTE = 80;

/** Text of the user's, fit to stand in a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text);
}
