export const PROGRAM_NAME = 'kubectl trafficsplit';

/** For `command.addHelpText('after', ...)`. Each example is what it does, and the words after the program's name. */
export function examples(...entries: [purpose: string, args: string][]): string {
  const blocks = entries.map(([purpose, args]) => `  # ${purpose}\n  ${PROGRAM_NAME} ${args}`);
  return `\nExamples:\n${blocks.join('\n\n')}`;
}
