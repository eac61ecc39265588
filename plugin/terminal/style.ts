export interface Output {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
  rows?: number;
}

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;
export type Colour = keyof typeof CODES;

export interface Style {
  readonly paint: (colour: Colour, text: string) => string;
  /** Infinite in a pipe, where nothing is cut or wrapped. */
  readonly columns: number;
}

export function styleFor(output: Output, env: NodeJS.ProcessEnv): Style {
  const forced = Boolean(env.FORCE_COLOR) && env.FORCE_COLOR !== '0';
  const coloured = !env.NO_COLOR && (forced || (output.isTTY === true && env.TERM !== 'dumb'));
  return {
    paint: (colour, text) => (coloured && text ? `\x1b[${CODES[colour]}m${text}\x1b[0m` : text),
    get columns() {
      return (output.isTTY && output.columns) || Infinity;
    },
  };
}

/** Text from a cluster or a file must not be able to drive the terminal. Line breaks and tabs stay. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\ufffd');
}

/** The columns that one line takes up, colours aside. */
export function widthOf(text: string): number {
  return text.replace(/\p{Cc}\[\d+m/gu, '').length;
}

/** Breaks plain text between words. Lines after the first begin with `indent`. */
export function wrap(text: string, columns: number, indent = '  '): string[] {
  const lines: string[] = [];
  let line: string | undefined;
  for (const word of text.split(' ')) {
    if (line !== undefined && line.length + 1 + word.length > columns) {
      lines.push(line);
      line = indent + word;
    } else {
      line = line === undefined ? word : `${line} ${word}`;
    }
  }
  return [...lines, line ?? ''];
}
