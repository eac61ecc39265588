/** Judging and printing what came of a change. */
import { readJournal } from '../../shared/model/journal.ts';
import { sameJson } from '../../shared/model/json.ts';
import { carriesSplit, type Split, type SplitSpec } from '../../shared/model/split.ts';
import { formatWeights } from '../../shared/model/weights.ts';
import type { Context } from '../context.ts';
import { EXIT, ExitError } from '../exit.ts';
import { isObserved, routingFault, wantedWeights } from '../split/state.ts';
import { changeLines } from '../view/change.ts';
import type { ObjectChange } from '../view/diff.ts';
import { type DataFormat, formatData, withoutManagedFields } from '../view/objects.ts';
import { labelled, summaryLines } from '../view/split.ts';
import type { Change } from './change.ts';
import { newRefusals } from './draft.ts';

export interface Outcome {
  change: Change;
  before: Split;
  /** What we asked for. */
  spec: SplitSpec;
  /** The Split as it was last seen. */
  after: Split;
}

export function isSuperseded({ change, before, spec, after }: Outcome): boolean {
  if (change.stake) return !sameJson(change.stake(spec), change.stake(after.spec));
  const fields = Object.keys({ ...before.spec, ...spec }) as (keyof SplitSpec)[];
  return fields.some(
    (field) => !sameJson(before.spec[field], spec[field]) && !sameJson(after.spec[field], spec[field]),
  );
}

function faultOf({ change, before, after }: Outcome): string | undefined {
  const refusals = change.needsSupport && newRefusals(before, after);
  return (refusals || (change.fault ? change.fault(after) : routingFault(after)))?.trim();
}

export function isInForce(outcome: Outcome): boolean {
  return isObserved(outcome.after) && faultOf(outcome) === undefined;
}

export function supersededError(split: Split): ExitError {
  const { name, generation } = split.metadata;
  const entries = [...(split.status?.history ?? []), ...readJournal(split)];
  const { user = 'someone else' } = entries.find((entry) => entry.generation === generation) ?? {};
  const weights = formatWeights(wantedWeights(split));
  return new ExitError(
    EXIT.superseded,
    `superseded: ${user} changed ${name} meanwhile${weights && `, and its weights are now ${weights}`}. See "history ${name}".`,
  );
}

/** A cluster with a gateway and no mesh has one of these for good. `get` shows it, so a change does not repeat it. */
const ABOUT_THE_MESH = ['InClusterNotSplit', 'MeshUnconfirmed'];

function warnOfFindings(context: Context, { before, after }: Outcome, fault = ''): void {
  const isAtTheGateway = after.status?.routes?.some(
    (route) => carriesSplit(route) && route.callers.includes('ingress'),
  );
  const known = isAtTheGateway ? (before.status?.findings ?? []) : [];
  for (const { reason, message } of after.status?.findings ?? []) {
    const isOld = ABOUT_THE_MESH.includes(reason) && known.some((finding) => finding.message === message);
    if (!isOld && !fault.includes(message)) context.warn(message);
  }
}

export async function report(context: Context, outcome: Outcome, format?: DataFormat): Promise<Split> {
  const { before, spec, after } = outcome;
  const { style } = context;
  const { quiet } = outcome.change;
  if (format && !quiet) context.print(await formatData(withoutManagedFields(after), format));
  if (isSuperseded(outcome)) throw supersededError(after);
  if (!format && !quiet) {
    const isChanged = !sameJson(before.spec, spec);
    const revision = `${after.status?.revision ?? 0}${isChanged ? '' : ' (unchanged)'}`;
    const changes = isChanged ? changeLines(before, after, style) : [];
    context.print(...summaryLines(after, style), '', ...changes, ...labelled('Revision', revision, style));
  }
  const fault = faultOf(outcome);
  warnOfFindings(context, outcome, fault);
  if (fault) throw new Error(`the change is stored, but not in force: ${fault}`);
  return after;
}

export async function reportDryRun(
  context: Context,
  outcome: Outcome,
  changes: ObjectChange[],
  format?: DataFormat,
): Promise<Split> {
  if (format) {
    context.print(await formatData(withoutManagedFields(outcome.after), format));
  } else {
    const { diffLines } = await import('../view/diff.ts');
    const lines = diffLines(changes, context.style);
    context.print(...lines);
    context.note(lines.length > 0 ? 'Dry run: nothing was changed.' : 'Dry run: nothing would change.');
  }
  const fault = faultOf(outcome);
  warnOfFindings(context, outcome, fault);
  if (fault) throw new Error(`the change would be stored, but not in force: ${fault}`);
  return outcome.after;
}
