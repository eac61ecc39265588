/** The only file of the plugin that touches the process. */
import { run } from './program.ts';

function interrupted(until?: AbortSignal): AbortSignal {
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort(new Error('interrupted'));
  for (const name of ['SIGINT', 'SIGTERM']) {
    process.once(name, interrupt);
    until?.addEventListener('abort', () => process.off(name, interrupt));
  }
  return interruption.signal;
}

// A reader that has seen enough, such as `head`, closes the pipe. That ends a watch, but must not cut a change short.
const outputClosed = new AbortController();
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  outputClosed.abort(error);
  if (error.code === 'EPIPE') return;
  process.stderr.write(`error: cannot write the output: ${error.message}\n`);
  process.exitCode = 1;
});
process.stderr.on('error', () => {});

void run(process.argv.slice(2), {
  stdin: () => process.stdin,
  stdout: process.stdout,
  stderr: process.stderr,
  env: process.env,
  now: Date.now,
  interrupted,
  outputClosed: outputClosed.signal,
}).then((code) => {
  process.exitCode ||= code;
});
