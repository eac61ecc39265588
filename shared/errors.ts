/** The user's input is wrong, and nothing was changed. The message names the object, the cause and the remedy. */
export class InputError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
