import { type BaseLogger, type DestinationStream, destination, pino, stdTimeFunctions } from 'pino';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** Name objects in a line's fields, and never pass their contents. An error goes under `err`. */
export type Logger = Pick<BaseLogger, LogLevel>;

/** A second line of defence: callers do not log these in the first place. */
const CONFIDENTIAL_FIELDS = ['object', 'oldObject', 'body', 'data', 'headers', 'authorization', 'token', 'privateKey'];

/** Libraries hang requests and their bodies on errors, so only the error's own description is kept. */
function describeError(error: unknown): object {
  if (!(error instanceof Error)) return { message: String(error) };
  return { type: error.constructor.name, message: error.message, stack: error.stack };
}

/** One JSON object a line. Writes are synchronous, so that the last lines before an exit are not lost. */
export function createLogger(level: LogLevel, stream: DestinationStream = destination({ sync: true })): Logger {
  return pino(
    {
      level,
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: describeError, error: describeError },
      redact: CONFIDENTIAL_FIELDS.flatMap((field) => [field, `*.${field}`]),
    },
    stream,
  );
}
