/** From a target's original and a routing to what the target should hold, by way of its script. */

import { isJsonObject, sameJson } from '../../model/json.ts';
import type { Routing } from '../../model/record.ts';
import { formatWeights, sameShares, scaledTo } from '../../model/weights.ts';
import { faultOf, isTwoWay, type TargetData } from '../../script/contract.ts';
import type { ScriptFailure, ScriptJob, ScriptOutcome, ScriptOutcomes } from '../../script/job.ts';
import { keyOf } from '../../script/job.ts';
import type { Rewritten } from '../provider.ts';
import { objFor, serviceOf, type TwoWay, twoWayOf } from './input.ts';
import { repointed } from './mentions.ts';

type Omission = Omit<Rewritten['omissions'][number], 'service'>;

/** `pending` must be run, and its outcome supplied, before there is more to say. */
export type Output = { pending: ScriptJob } | { failure: ScriptFailure } | { data: TargetData; omissions: Omission[] };

const REASON_LENGTH = 200;

function unsupported(message: string): Omission {
  return { message, finding: { severity: 'Degraded', reason: 'Unsupported' } };
}

function declaredOmissions(outcome: ScriptOutcome): string[] {
  const declared = isJsonObject(outcome.value) ? outcome.value.unsupported : undefined;
  return Object.entries(isJsonObject(declared) ? declared : {})
    .filter(([feature]) => ['rules', 'mirror', 'sticky'].includes(feature))
    .map(([feature, reason]) => `the script leaves out spec.${feature}: ${String(reason).slice(0, REASON_LENGTH)}`);
}

function omissionsOf(routing: Routing, twoWay: TwoWay | undefined, outcome: ScriptOutcome): Omission[] {
  const reads = (field: string): boolean => outcome.read?.includes(field) ?? false;
  const omissions = declaredOmissions(outcome);
  for (const feature of ['mirror', 'sticky'] as const) {
    if (routing[feature] && !reads(feature))
      omissions.push(`spec.${feature} is left out: the script does not read obj.${feature}`);
  }
  const carried = reads('rules') ? routing.rules : reads('matches') ? twoWay?.rules : [];
  for (const { name } of routing.rules?.filter((rule) => !carried?.includes(rule)) ?? []) {
    const cause = reads('matches')
      ? 'obj.matches can only lead to the canary, and has no method'
      : 'the script reads neither obj.rules nor obj.matches';
    omissions.push(`${name} of spec.rules is left out: ${cause}`);
  }
  return omissions.map(unsupported);
}

function weightOmissions(routing: Routing, twoWay: TwoWay, isUnchanged: boolean): Omission[] {
  if (isUnchanged && twoWay.canaryWeight > 0) {
    const message = `the script gives version ${twoWay.canary} nothing. Try it with "kubectl trafficsplit script run"`;
    return [unsupported(message)];
  }
  const rounded = scaledTo(routing.weights, 100);
  if (sameShares(rounded, routing.weights)) return [];
  return [{ message: `a two-way script takes whole percentages, so the weights are ${formatWeights(rounded)}` }];
}

function dataIn({ value }: ScriptOutcome): TargetData {
  const { spec, labels, annotations } = value as TargetData;
  return { spec: spec ?? undefined, labels: labels ?? undefined, annotations: annotations ?? undefined };
}

/** A Kruise step has matches or a weight, so its scripts may ignore the weight once there are matches. */
function mayIgnoreWeight({ rules, canaryWeight }: TwoWay, outcome: ScriptOutcome): boolean {
  return rules.length > 0 && canaryWeight > 0 && isTwoWay(outcome) && (outcome.read?.includes('matches') ?? false);
}

interface Run {
  source: string;
  original: TargetData;
  routing: Routing;
  outcomes: ScriptOutcomes;
}

/** What a script that knows only a stable and a canary comes to, once its destinations name their versions' Services. */
function twoWayOutput({ source, original, routing, outcomes }: Run, twoWay: TwoWay, outcome: ScriptOutcome): Output {
  if (mayIgnoreWeight(twoWay, outcome)) {
    const job = { source, obj: objFor(original, routing, { ...twoWay, canaryWeight: 0 }) };
    const weightless = outcomes.get(keyOf(job));
    if (!weightless) return { pending: job };
    if (weightless.failure?.transient) return { failure: weightless.failure };
    if (sameJson(weightless.value, outcome.value)) {
      const output = outputOf(source, original, { ...routing, rules: undefined }, outcomes);
      const omission = unsupported('spec.rules is left out: given matches, the script ignores the weights');
      return 'data' in output ? { ...output, omissions: [...output.omissions, omission] } : output;
    }
  }
  const data = dataIn(outcome);
  const [stable, canary] = [serviceOf(routing, twoWay.stable), serviceOf(routing, twoWay.canary)];
  const names = { namespace: routing.namespace, plain: routing.service, stable, canary };
  const omissions = [
    ...omissionsOf(routing, twoWay, outcome),
    ...weightOmissions(routing, twoWay, sameJson(data, original)),
  ];
  return { data: repointed(data, original, names), omissions };
}

export function outputOf(source: string, original: TargetData, routing: Routing, outcomes: ScriptOutcomes): Output {
  const twoWay = twoWayOf(routing);
  const job = { source, obj: objFor(original, routing, twoWay) };
  const outcome = outcomes.get(keyOf(job));
  if (!outcome) return { pending: job };
  const failure = faultOf(job.obj, outcome);
  if (failure) return { failure };
  const data = dataIn(outcome);
  if (original.spec !== undefined && data.spec === undefined) {
    return { failure: { message: 'it returned no spec, which would empty the target. End with: return obj.data' } };
  }
  return twoWay && (isTwoWay(outcome) || outcome.read?.includes('canaryService'))
    ? twoWayOutput({ source, original, routing, outcomes }, twoWay, outcome)
    : { data, omissions: omissionsOf(routing, twoWay, outcome) };
}
