import { InputError } from '../errors.ts';

const UNIT_MS = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?)(ms|h|m|s)/g;
const WHOLE = new RegExp(`^(?:${PART.source}){1,4}$`);

/** Reads kubectl's form, such as `90s` or `1h30m`, as milliseconds. `what` names the input in the error. */
export function parseDuration(text: string, what: string): number {
  if (text === '0') return 0;
  if (text.length > 32 || !WHOLE.test(text)) {
    throw new InputError(`${what}: ${JSON.stringify(text)} is not a duration. Write it like 500ms, 30s, 5m or 1h30m.`);
  }
  let total = 0;
  for (const [, amount, unit] of text.matchAll(PART)) total += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
  return Math.round(total);
}

export function formatDuration(milliseconds: number): string {
  let rest = Math.round(milliseconds);
  let text = '';
  for (const [unit, size] of Object.entries(UNIT_MS)) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || '0s';
}
