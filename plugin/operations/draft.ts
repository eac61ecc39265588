/** Everything about a change that can be settled before it is written. */
import { InputError } from '../../shared/errors.ts';
import { findingsAdded } from '../../shared/model/findings.ts';
import { withSpec } from '../../shared/model/journal.ts';
import type { Author, FindingReason, Split, SplitSpec } from '../../shared/model/split.ts';
import { EXIT, ExitError } from '../exit.ts';
import { absenceOf, findSplit, ifAllowed, requireService, type Subject } from '../split/read.ts';
import { isInHistory } from '../split/state.ts';
import { type ChangeOptions, type Operation, StatusRefusal } from './operation.ts';
import { openReconciler, type LocalReconciler } from './reconciler.ts';

export interface Draft {
  /** Undefined if the controller has not made the Split yet. */
  stored?: Split;
  /** The Split that the edit saw, whose status may be fresher than the stored one. */
  before: Split;
  spec: SplitSpec;
  /** Present if the cluster had to be read, as it always is with --direct and --dry-run. */
  reconciler?: LocalReconciler;
}

const REFUSING_REASONS: FindingReason[] = ['Unsupported', 'RouteLimit'];

export function requireRevision(name: string, stored: Split | undefined, expected: number | undefined): void {
  if (expected === undefined) return;
  const revision = stored?.status?.revision ?? 0;
  const isCurrent = !stored || isInHistory(stored);
  if (isCurrent && revision === expected) return;
  const state = isCurrent ? `is at revision ${revision}, not ${expected}` : `has changed since revision ${revision}`;
  throw new ExitError(EXIT.superseded, `${name} ${state}, so nothing was changed. See "history ${name}".`);
}

/** The Split as the API server would store it. */
export function edited({ stored, before, spec }: Draft, author: Author, now: number): Split {
  const split = withSpec(stored ?? before, spec, author, now);
  return { ...split, metadata: { ...split.metadata, generation: (split.metadata.generation ?? 0) + 1 } };
}

/** What the providers cannot do with `after`, and were not already asked to do. */
export function newRefusals(before: Split, after: Split | undefined): string {
  const added = findingsAdded(before.status?.findings, after?.status?.findings);
  return added.flatMap(({ reason, message }) => (REFUSING_REASONS.includes(reason) ? message : [])).join(' ');
}

async function draftAfresh(
  subject: Subject,
  operation: Operation,
  stored: Split | undefined,
  now: number,
): Promise<Draft> {
  const reconciler = await openReconciler(subject);
  const { split: planned } = await reconciler.preview(now, stored);
  const before = stored ? { ...stored, status: planned?.status ?? stored.status } : planned;
  if (!before) throw await absenceOf(subject);
  const draft = { stored, before, spec: operation.edit(before, stored), reconciler };
  if (operation.needsSupport) {
    const { split } = await reconciler.preview(now, edited(draft, {}, now));
    const refusals = newRefusals(before, split);
    if (refusals) throw new InputError(`${subject.name} was not changed. ${refusals}`);
  }
  return draft;
}

/** Reads only the Split where that is enough, which it is for most changes. */
export async function draftChange(
  subject: Subject,
  operation: Operation,
  options: ChangeOptions,
  now: number,
): Promise<Draft> {
  const stored = await findSplit(subject);
  if (!stored) await requireService(subject);
  requireRevision(subject.name, stored, options.ifRevision);
  if (!stored || options.direct || options.dryRun) return draftAfresh(subject, operation, stored, now);

  // A user with rights on Splits alone cannot plan, and has to go by the status.
  const afresh = (): Promise<Draft | undefined> => ifAllowed(draftAfresh(subject, operation, stored, now));
  const byStatus = (): Draft => ({ stored, before: stored, spec: operation.edit(stored) });
  if (operation.needsSupport) return (await afresh()) ?? byStatus();
  try {
    return byStatus();
  } catch (error) {
    const draft = error instanceof StatusRefusal ? await afresh() : undefined;
    if (!draft) throw error;
    return draft;
  }
}
