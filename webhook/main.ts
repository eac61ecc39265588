/** The server's entry point: arguments, signals and the exit code. */
import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { InputError, messageOf } from '../shared/errors.ts';
import { parseOptions, type ServerOptions } from './options.ts';
import { runServer } from './server.ts';
import { createLogger } from './telemetry/logger.ts';

/** With the Deployment's shutdown delay, still inside the 30 s after which the kubelet kills. */
const SHUTDOWN_DEADLINE_MS = 20_000;

function optionsOrExit(): ServerOptions {
  try {
    return parseOptions(process.argv.slice(2));
  } catch (error) {
    // Commander has printed its own message, or the help.
    if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : 2);
    console.error(`error: ${messageOf(error)}`);
    process.exit(2);
  }
}

// By default V8 lets garbage grow to several times the live heap, which would be most of the server's memory. And a
// collection that is shared among threads holds up admission for as long as any of them lacks a core.
setFlagsFromString('--heap-growing-percent=30 --semi-space-growth-factor=1 --no-parallel-scavenge');

const options = optionsOrExit();
const log = createLogger(options.logLevel);
const stop = new AbortController();

// A slip in one reconcile or request must not take admission down. Each loop catches its own failures, and all state
// is rebuilt from the cluster, so carrying on is safe.
process.on('uncaughtException', (error) => log.error({ err: error }, 'unexpected error'));
process.on('unhandledRejection', (error) => log.error({ err: error }, 'unexpected error'));

for (const signal of ['SIGTERM', 'SIGINT'] as const) {
  process.on(signal, () => {
    if (stop.signal.aborted) return;
    log.info({ signal }, 'shutting down');
    stop.abort();
    setTimeout(() => {
      log.error('did not shut down in time');
      process.exit(1);
    }, options.shutdownDelay + SHUTDOWN_DEADLINE_MS);
  });
}

runServer(options, log, stop.signal).then(
  () => {
    log.info('stopped');
    process.exit(0);
  },
  (error: unknown) => {
    log.error(error instanceof InputError ? {} : { err: error }, messageOf(error));
    process.exit(1);
  },
);
