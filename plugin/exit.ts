import { InputError } from '../shared/errors.ts';
import type { RampPhase, RampRun } from '../shared/ramp/types.ts';

export const EXIT = { ok: 0, error: 1, usage: 2, timedOut: 3, rolledBack: 4, superseded: 5, interrupted: 130 } as const;

/** Ends the command with that exit code. Any other error gives 1, and an `InputError` gives 2. */
export class ExitError extends Error {
  readonly exitCode: number;

  /** An empty message prints nothing, for a command that has had its say. */
  constructor(exitCode: number, message = '') {
    super(message);
    this.exitCode = exitCode;
  }
}

export function exitCodeOf(error: unknown): number {
  if (error instanceof ExitError) return error.exitCode;
  return error instanceof InputError ? EXIT.usage : EXIT.error;
}

const RAMP_CODES: Partial<Record<RampPhase, number>> = {
  RolledBack: EXIT.rolledBack,
  Aborted: EXIT.rolledBack,
  Superseded: EXIT.superseded,
  Failed: EXIT.error,
};

/** Undefined unless the ramp has ended short of its goal. */
export function exitCodeAfter({ phase }: RampRun): number | undefined {
  return RAMP_CODES[phase];
}
