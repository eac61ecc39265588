import { formatDuration } from '../../shared/model/duration.ts';
import { sameJson } from '../../shared/model/json.ts';
import { DEFAULT_SETTINGS } from '../../shared/model/settings.ts';
import type { Split } from '../../shared/model/split.ts';
import type { Register } from '../command.ts';
import type { Context } from '../context.ts';
import { EXIT, ExitError } from '../exit.ts';
import { repeated } from '../input/arguments.ts';
import { supersededError } from '../operations/outcome.ts';
import { requireVersion } from '../operations/versions.ts';
import { type Goal, lastReached, obstacleTo, parseGoal } from '../split/goals.ts';
import { findSplit, requireService, type Subject } from '../split/read.ts';
import { isObserved } from '../split/state.ts';
import { watchUntil } from '../split/watch.ts';

/** Longer than the default drain time, which `drained` has to sit out. */
const DEFAULT_WAIT_MS = 120_000;

/** A misspelt version has no traffic either, and must not pass for drained. */
function requireOnceKnown(split: Split, name: string): void {
  const hadWeight = split.status?.history?.some(({ after }) => after.some(({ version }) => version === name));
  if (isObserved(split) && !hadWeight) requireVersion(split, name);
}

async function wait(context: Context, service: string, goals: Goal[]): Promise<void> {
  const draining = goals.flatMap((goal) => (goal.kind === 'drained' ? [goal.version] : []));
  let obstacle: string | undefined = 'the API server has not answered';

  const work = async (subject: Subject): Promise<void> => {
    const first = await findSplit(subject);
    if (first) for (const version of draining) requireOnceKnown(first, version);
    else await requireService(subject);

    const isMet = (split: Split | undefined): boolean => {
      if (first && split && goals.some(({ kind }) => kind === 'applied') && !sameJson(first.spec, split.spec)) {
        throw supersededError(split);
      }
      obstacle = split ? goals.map((goal) => obstacleTo(goal, split)).find(Boolean) : `${service} has no Split`;
      return obstacle === undefined;
    };
    for (let split = first, told: string | undefined; ; ) {
      const seen = split;
      let restMs: number | undefined;
      if (isMet(seen) && seen) {
        const { drainTimeMs = DEFAULT_SETTINGS.drainTimeMs } = seen.status ?? {};
        restMs = Math.max(
          0,
          ...draining.map((version) => lastReached(seen, version) + drainTimeMs - context.host.now()),
        );
        if (restMs === 0) return;
        obstacle = `the drain time of ${formatDuration(drainTimeMs)} is not over`;
      }
      if (context.flags.timeoutMs === 0) throw new ExitError(EXIT.timedOut, obstacle);
      if (obstacle !== told) context.note(`Waiting: ${obstacle}`);
      told = obstacle;
      const hasMoved = (next: Split | undefined): boolean =>
        next?.metadata.resourceVersion !== seen?.metadata.resourceVersion;
      split = await watchUntil(subject, hasMoved, { written: seen, forMs: restMs });
    }
  };
  await context.withSplit(service, work, { defaultMs: DEFAULT_WAIT_MS, explain: () => obstacle ?? '' });
  context.print(
    ...goals.map((goal) => `${service}: ${goal.kind === 'applied' ? 'applied' : `${goal.version} is ${goal.kind}`}`),
  );
}

export const registerWait: Register = (program, context) => {
  program
    .command('wait')
    .summary('Wait until a version is ready or drained, or a change is applied')
    .description(
      'Wait until every condition holds, for two minutes unless --timeout says otherwise; --timeout 0 checks once. "applied": the routes say what the Split asks for. "ready=VERSION": it can take traffic. "drained=VERSION": no weight, rule, mirror or route has led to it for the drain time.',
    )
    .service()
    .option('--for <condition>', 'applied (the default), ready=VERSION or drained=VERSION; may be repeated', repeated)
    .examples(
      ['Before the first shift', 'wait web --for=ready=v2 --timeout 5m'],
      ['Before deleting the old Deployment', 'wait web --for=drained=v1'],
      ['After applying a Split from Git', 'wait web --for=applied'],
    )
    .action((service: string, options: { for?: string[] }) =>
      wait(context, service, (options.for ?? ['applied']).map(parseGoal)),
    );
};
