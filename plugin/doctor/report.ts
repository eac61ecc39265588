import { type Colour, printable, type Style, wrap } from '../terminal/style.ts';
import type { Check } from './check.ts';

const COLOURS: Record<Check['status'], Colour> = { ok: 'green', warning: 'yellow', failed: 'red', skipped: 'dim' };
const STATUS_WIDTH = 'warning  '.length;
const NAME_WIDTH = 'server-rights  '.length;
/** In a narrower terminal, the text goes under its check instead of beside it. */
const NARROW = 64;

function linesOf({ status, name, message, remedy }: Check, { paint, columns }: Style): string[] {
  const head = `  ${paint(COLOURS[status], status.padEnd(STATUS_WIDTH))}`;
  const indent = ' '.repeat(columns < NARROW ? 4 : 2 + STATUS_WIDTH + NAME_WIDTH);
  const [first, ...rest] = [message, ...(remedy ? [`Remedy: ${remedy}`] : [])].flatMap((text) =>
    wrap(printable(text), columns - indent.length, ''),
  );
  const opening = columns < NARROW ? [head + name, indent + first] : [head + name.padEnd(NAME_WIDTH) + first];
  return [...opening, ...rest.map((line) => indent + line)];
}

export function checkLines(checks: Check[], style: Style): string[] {
  const groups = [...new Set(checks.map(({ service }) => service))].flatMap((service) => [
    style.paint('bold', service === undefined ? 'Installation' : `Service ${printable(service)}`),
    ...checks.filter((one) => one.service === service).flatMap((one) => linesOf(one, style)),
    '',
  ]);
  const counts = Object.keys(COLOURS).flatMap((status) => {
    const count = checks.filter((one) => one.status === status).length;
    return count > 0 ? [`${count} ${status}${status === 'warning' && count > 1 ? 's' : ''}`] : [];
  });
  return [...groups, counts.join(', ')];
}
