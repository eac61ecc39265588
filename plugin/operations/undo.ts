import { sameJson } from '../../shared/model/json.ts';
import type { DeliberateState, Split } from '../../shared/model/split.ts';
import { sameShares } from '../../shared/model/weights.ts';
import { isInHistory, trafficFault, wantedWeights } from '../split/state.ts';
import { type Operation, StatusRefusal } from './operation.ts';
import { supersededError } from './outcome.ts';
import { sharesIn, withWeights } from './weights.ts';

export interface UndoOptions {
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
  if (!isInHistory(split)) {
    throw new StatusRefusal(`the latest change to ${name} is not in its history yet. Give --to-revision.`);
  }
  const earlier = states.findLast(
    ({ state }) =>
      !sameShares(state.weights, wantedWeights(split)) || !sameJson(routingOf(state), routingOf(split.spec)),
  );
  if (!earlier) throw new StatusRefusal(`${name} has no earlier state to return to`);
  return earlier;
}

export function undo({ toRevision, force }: UndoOptions): Operation {
  let first: { generation?: number; revision: number } | undefined;
  return {
    command: 'undo',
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
    supersededBy: (spec) => [sharesIn(spec), routingOf(spec)],
    fault: trafficFault,
    repeat: (_, service) => ['undo', service, '--to-revision', String(first?.revision)],
  };
}
