/** An operation, run from the command line. */
import { Context } from '../context.ts';
import { applyOperation } from '../operations/apply.ts';
import type { Caller, ChangeOptions, Operation } from '../operations/operation.ts';
import { faultOf, isSuperseded, type Outcome, supersededError, warningsOf } from '../operations/outcome.ts';
import { changeFacts } from '../view/change.ts';
import { viewOf } from '../view/split.ts';
import { type DataFormat, formatData, withoutManagedFields } from './data.ts';
import { directForm } from './hint.ts';
import { summaryLines } from './split.ts';

/** New pods may have to wait for a node, and pull their image. */
const SCALING_TIMEOUT_MS = 300_000;

export interface ChangeFlags extends ChangeOptions {
  output?: DataFormat;
}

/** Makes the change within --timeout. */
export function requestOperation(
  context: Context,
  service: string,
  operation: Operation,
  flags: ChangeFlags,
): Promise<Outcome> {
  let progress = 'the API server has not answered, and nothing was changed';
  const caller: Caller = {
    now: () => context.host.now(),
    note: (text) => context.note(text),
    warn: (text) => context.warn(text),
    ifCutShort: (text) => (progress = text),
    directCommand: (words) => directForm(context, words),
  };
  const limit = { explain: () => progress, writes: true, defaultMs: flags.scale ? SCALING_TIMEOUT_MS : undefined };
  return context.withSplit(service, (subject) => applyOperation(subject, operation, flags, caller), limit);
}

/** Makes the change and prints the result. Rejects, with the exit code that says why, unless it is in force. */
export async function runOperation(
  context: Context,
  service: string,
  operation: Operation,
  flags: ChangeFlags,
): Promise<void> {
  const outcome = await requestOperation(context, service, operation, flags);
  const { after, changes } = outcome;
  if (flags.output) context.print(await formatData(withoutManagedFields(after), flags.output));
  else if (changes) (await import('./diff.ts')).printDryRun(context, changes);
  if (!changes && isSuperseded(outcome)) throw supersededError(after);
  if (!changes && !flags.output) {
    context.print(...summaryLines(viewOf(after, context.host.now()), context.style, changeFacts(outcome)));
  }
  for (const warning of warningsOf(outcome)) context.warn(warning);
  const fault = faultOf(outcome);
  if (fault) throw new Error(`the change ${changes ? 'would be' : 'is'} stored, but not in force: ${fault}`);
}
