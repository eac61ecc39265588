/** The one routine behind every command that changes a Split. */
import { InputError, messageOf } from '../../shared/errors.ts';
import { hasStatus } from '../../shared/kube/api.ts';
import { backoffMs, pause } from '../../shared/kube/backoff.ts';
import { formatDuration } from '../../shared/model/duration.ts';
import { withSpec } from '../../shared/model/journal.ts';
import { sameJson } from '../../shared/model/json.ts';
import { type Author, gitOpsOwnerOf, SPLITS, type Split } from '../../shared/model/split.ts';
import type { Context } from '../context.ts';
import { ifAllowed, type Subject, subjectOf } from '../split/read.ts';
import { isObserved } from '../split/state.ts';
import { watchUntil } from '../split/watch.ts';
import { selfReport, signed } from './author.ts';
import type { Change, ChangeOptions } from './change.ts';
import { type Draft, draftChange, edited } from './draft.ts';
import { directForm } from './hint.ts';
import { isInForce, isSuperseded, type Outcome, report, reportDryRun } from './outcome.ts';
import { openPlanner } from './planning.ts';

/** A status can be wrong for a moment, such as when the controller has yet to hear of pods that we have seen ready. */
const SECOND_THOUGHTS_MS = 1500;
/** Just over the time for which a new backend settles. */
const LONGEST_SILENCE_MS = 2500;

/** One command's change, from the first read to the verdict. */
class Attempt {
  /** What has happened so far, for when the time runs out. */
  progress = 'the API server has not answered, and nothing was changed';
  readonly #context: Context;
  readonly #change: Change;
  readonly #options: ChangeOptions;

  constructor(context: Context, change: Change, options: ChangeOptions) {
    this.#context = context;
    this.#change = change;
    this.#options = options;
  }

  async rehearse(subject: Subject): Promise<Split> {
    const now = this.#context.host.now();
    const draft = await this.#draft(subject);
    const { stored, before, spec } = draft;
    const isChanged = !sameJson(spec, before.spec);
    // The schema has the last word on what is valid. Someone who may only read still gets the diff.
    if (stored && isChanged) await ifAllowed(this.#store(subject, stored, draft, this.#author()));
    const planner = draft.planner ?? (await openPlanner(subject));
    const { split = before, changes } = await planner.preview(
      now,
      isChanged ? edited(draft, this.#author(), now) : stored,
    );
    const others = changes.filter(({ before: old, after }) => (after ?? old)?.kind !== SPLITS.kind);
    const outcome = { change: this.#change, before, spec, after: split };
    return reportDryRun(this.#context, outcome, [{ before: stored, after: split }, ...others], this.#options.output);
  }

  async perform(subject: Subject): Promise<Outcome> {
    const author = { ...this.#author(), ...(this.#options.direct && (await selfReport(subject))) };
    for (let tries = 1; ; tries++) {
      const draft = await this.#draft(subject);
      const { stored, before, spec } = draft;
      if (!stored) {
        await this.#awaitCreation(subject, draft);
        continue;
      }
      const written = sameJson(spec, stored.spec) ? stored : await this.#store(subject, stored, draft, author);
      if (written) {
        const outcome = { change: this.#change, before, spec: written.spec, after: written };
        return { ...outcome, after: await this.#confirm(subject, outcome, draft) };
      }
      this.progress = `others kept changing ${subject.name} first, and this change was not stored`;
      await pause(backoffMs(tries, 10, 400), subject.signal);
    }
  }

  #author(): Author {
    return { command: this.#change.command, reason: this.#options.reason };
  }

  async #draft(subject: Subject): Promise<Draft> {
    const draft = await draftChange(subject, this.#change, this.#options, this.#context.host.now());
    const owner = draft.stored && !sameJson(draft.spec, draft.stored.spec) && gitOpsOwnerOf(draft.stored);
    if (owner) {
      this.#context.warn(
        `the Split ${subject.name} is managed by ${owner}, and Git wins: its next sync or apply can undo this. "get ${subject.name} --export" prints what to commit.`,
      );
    }
    const unread = draft.planner?.unread;
    if (unread && (this.#options.direct || this.#options.dryRun)) {
      this.#context.warn(`${unread}, so any of those is left out`);
    }
    return draft;
  }

  /** Undefined if someone else wrote first. */
  async #store(subject: Subject, stored: Split, { spec }: Draft, author: Author): Promise<Split | undefined> {
    const { client, name, signal } = subject;
    const split = withSpec(stored, spec, author, this.#context.host.now());
    const { dryRun } = this.#options;
    if (!dryRun) this.progress = `the API server has not answered. The change may be stored: see "history ${name}"`;
    try {
      return await client.replace(SPLITS, split, { signal, dryRun });
    } catch (error) {
      if (hasStatus(error, 404, 409)) return undefined;
      throw hasStatus(error, 422) ? new InputError(error.message) : error;
    }
  }

  /** The Split is first made as it would be without us, so that the history has a state to undo to. */
  async #awaitCreation(subject: Subject, { planner }: Draft): Promise<void> {
    if (planner && (this.#options.direct || this.#change.fallBackAfterMs !== undefined)) {
      this.progress = `the Split ${subject.name} was still being made, and this change was not stored`;
      await planner.reconcile();
      return;
    }
    this.progress = `no controller has made a Split for ${subject.name}, and nothing was changed. To do without one, run:\n  ${directForm(this.#context)}`;
    await this.#patiently(watchUntil(subject, (split) => split !== undefined));
  }

  async #patiently(waiting: Promise<unknown>): Promise<void> {
    const timer = setTimeout(() => this.#context.note('Waiting for the controller...'), LONGEST_SILENCE_MS);
    await waiting.finally(() => clearTimeout(timer));
  }

  async #confirm(subject: Subject, outcome: Outcome, { planner }: Draft): Promise<Split> {
    const { fallBackAfterMs } = this.#change;
    let latest = outcome.after;
    const until = async (isDone: (split: Split) => boolean, forMs?: number): Promise<boolean> => {
      const isOver = (split: Split | undefined): boolean =>
        split !== undefined && (isDone(split) || isSuperseded({ ...outcome, after: split }));
      latest = (await watchUntil(subject, isOver, { written: latest, forMs })) ?? latest;
      return isOver(latest);
    };
    const holds = (after: Split): boolean => isInForce({ ...outcome, after });
    const writeRoutes = async (): Promise<Split> => {
      this.progress = 'the change is stored, but not every route is written. Run the command again to finish.';
      const split = await signed(subject, latest);
      const fresh = this.#options.direct && planner ? planner : await openPlanner(subject);
      return (await fresh.reconcile(split)) ?? split;
    };

    if (this.#options.direct) return writeRoutes();
    if (fallBackAfterMs !== undefined) {
      if (await until(holds, fallBackAfterMs)) return latest;
      this.#context.note(
        `No controller has applied this in ${formatDuration(fallBackAfterMs)}: writing the routes directly.`,
      );
      try {
        const split = await writeRoutes();
        if (holds(split)) return split;
      } catch (error) {
        subject.signal.throwIfAborted();
        this.#context.warn(`cannot write the routes: ${messageOf(error)}. Still waiting for the controller.`);
      }
    }
    const command = directForm(this.#context, this.#change.repeat?.(outcome.spec));
    this.progress = `the change is stored, but no controller has applied it. To write the routes yourself, run:\n  ${command}`;
    await this.#patiently(until(isObserved));
    this.progress = `the change is stored, but is not in force. See "get ${subject.name}".`;
    if (!latest.spec.suspend) await until(holds, SECOND_THOUGHTS_MS);
    return latest;
  }
}

/**
 * Makes the change, or with --dry-run shows it, and prints the result. Resolves to the Split once the change is in
 * force, and otherwise rejects with the exit code that says why not.
 */
export async function applyChange(context: Context, change: Change, options: ChangeOptions): Promise<Split> {
  const attempt = new Attempt(context, change, options);
  const work = async (signal: AbortSignal): Promise<Split> => {
    const subject = await subjectOf(context, change.service, signal);
    return options.dryRun ? attempt.rehearse(subject) : report(context, await attempt.perform(subject), options.output);
  };
  return context.withDeadline(work, { explain: () => attempt.progress, writes: true });
}
