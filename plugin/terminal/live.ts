import type { Output } from './style.ts';
import { widthOf } from './style.ts';

/** This line, then all below it. In one step from the top line, tmux would keep each old frame in its scrollback. */
const ERASE_FROM_HERE = '\x1b[2K\x1b[B\x1b[J\x1b[A';

/** Lines on a terminal that are redrawn in place. */
export class LiveRegion {
  readonly #output: Output;
  #shown: string[] = [];

  constructor(output: Output) {
    this.#output = output;
  }

  draw(lines: string[]): void {
    const columns = this.#output.columns || Infinity;
    const heightOf = (block: string[]): number =>
      block.reduce((height, line) => height + Math.max(1, Math.ceil(widthOf(line) / columns)), 0);
    // What scrolls off the top cannot be reached again.
    const room = Math.max(2, (this.#output.rows || Infinity) - 1);
    const kept = lines.slice(0, room);
    while (kept.length > 0 && heightOf(kept) + Number(kept.length < lines.length) > room) kept.pop();
    if (kept.length < lines.length) kept.push(`... ${lines.length - kept.length} more lines`);
    if (kept.join('\n') === this.#shown.join('\n')) return;
    const back = this.#shown.length > 0 ? `\r\x1b[${heightOf(this.#shown)}A${ERASE_FROM_HERE}` : '';
    this.#output.write(`${back}${kept.join('\n')}\n`);
    this.#shown = kept;
  }
}

export function canRedraw(output: Output, env: NodeJS.ProcessEnv): boolean {
  return output.isTTY === true && env.TERM !== 'dumb';
}
