import type { Command } from 'commander';
import { sameJson } from '../../shared/model/json.ts';
import type { DeliberateState, Split } from '../../shared/model/split.ts';
import { sameShares } from '../../shared/model/weights.ts';
import { applyChange } from '../change/apply.ts';
import { type Change, type ChangeOptions, StatusRefusal, withChangeOptions } from '../change/change.ts';
import { supersededError } from '../change/outcome.ts';
import { sharesIn, withWeights } from '../change/weights.ts';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { revisionOption, serviceArgument } from '../input/arguments.ts';
import { isRecorded, trafficFault, wantedWeights } from '../split/state.ts';

interface UndoOptions extends ChangeOptions {
  toRevision?: number;
  force?: boolean;
}

function routingOf({ rules = [], mirror, sticky }: Omit<DeliberateState, 'weights'>): unknown {
  return { rules, mirror, sticky };
}

function stateToRestore(split: Split, wanted?: number): { revision: number; state: DeliberateState } {
  const { name } = split.metadata;
  const history = split.status?.history ?? [];
  const states = history.flatMap(({ revision, state }) => (state ? [{ revision, state }] : []));
  if (wanted !== undefined) {
    const chosen = states.find(({ revision }) => revision === wanted);
    if (chosen) return chosen;
    const type = history.find(({ revision }) => revision === wanted)?.type;
    const cause = type ? `is a ${type}, not a state that someone chose` : 'is not in the history';
    const choices = states.map(({ revision }) => revision).join(', ') || 'none';
    throw new StatusRefusal(`revision ${wanted} of ${name} ${cause}. Those that can be restored: ${choices}.`);
  }
  if (!isRecorded(split)) {
    throw new StatusRefusal(`the latest change to ${name} is not in its history yet. Give --to-revision.`);
  }
  const earlier = states.findLast(
    ({ state }) =>
      !sameShares(state.weights, wantedWeights(split)) || !sameJson(routingOf(state), routingOf(split.spec)),
  );
  if (!earlier) throw new StatusRefusal(`${name} has no earlier state to return to`);
  return earlier;
}

function undo(service: string, { toRevision, force }: UndoOptions): Change {
  let first: { generation?: number; revision: number } | undefined;
  return {
    command: 'undo',
    service,
    edit(split) {
      const { generation } = split.metadata;
      // Starting over on top of a rival's change would undo that one, which the user has never seen.
      if (first && toRevision === undefined && first.generation !== generation) throw supersededError(split);
      const { revision, state } = stateToRestore(split, toRevision);
      first = { generation, revision };
      return {
        ...withWeights(split, state.weights, force),
        rules: state.rules,
        mirror: state.mirror,
        sticky: state.sticky,
      };
    },
    stake: (spec) => [sharesIn(spec), routingOf(spec)],
    fault: trafficFault,
    repeat: () => ['undo', service, '--to-revision', String(first?.revision)],
  };
}

export function registerUndo(program: Command, context: Context): void {
  const command = program
    .command('undo')
    .summary('Return to the state before the last change')
    .description(
      'Restore the weights, rules, mirror and stickiness that were chosen before the present ones. Failovers are passed over. A second undo undoes the first.',
    )
    .addArgument(serviceArgument())
    .addOption(revisionOption('--to-revision <n>', 'restore this revision of the history instead'))
    .option('--force', 'give more weight even to a version that is not ready');
  withChangeOptions(command)
    .addHelpText(
      'after',
      examples(['Take back the last change', 'undo web'], ['Return to revision 3', 'undo web --to-revision 3']),
    )
    .action(async (service: string, options: UndoOptions) => {
      await applyChange(context, undo(service, options), options);
    });
}
