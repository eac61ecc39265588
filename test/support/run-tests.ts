import { parseCLI, startVitest } from 'vitest/node';

/** `npm test`: vitest with the caller's arguments, and then one plain line of totals. */
export async function main(args: string[]): Promise<number> {
  const { filter, options } = parseCLI(['vitest', 'run', ...args]);
  const vitest = await startVitest('test', filter, { ...options, run: true });
  const files = vitest.state.getTestModules();
  const states = files.flatMap((file) => [...file.children.allTests()].map((test) => test.result().state));
  const count = (state: string): number => states.filter((candidate) => candidate === state).length;

  // A file that does not load, a failed hook and a stray error belong to no test, and are failures all the same.
  const brokenFiles = files.filter((file) => !file.ok() && [...file.children.allTests('failed')].length === 0);
  const counted = count('failed') + brokenFiles.length + vitest.state.getUnhandledErrors().length;
  const failed = Math.max(counted, process.exitCode ? 1 : 0);
  const skipped = count('skipped') + count('pending');
  await vitest.close();

  console.log(`${count('passed')} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`);
  return failed > 0 ? 1 : 0;
}
