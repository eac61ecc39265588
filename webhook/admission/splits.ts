/** Puts the authenticated user in a Split's journal, and refuses rules that the CRD's schema cannot judge. */
import { isKind } from '../../shared/kube/objects.ts';
import { journalAfter, readJournal } from '../../shared/model/journal.ts';
import { isJsonObject, sameJson } from '../../shared/model/json.ts';
import { JOURNAL_ANNOTATION } from '../../shared/model/labels.ts';
import { ruleFault } from '../../shared/model/rules.ts';
import { settledInForce } from '../../shared/model/settled.ts';
import { LIMITS, SPLITS, type Split } from '../../shared/model/split.ts';
import { formatWeights, sameShares } from '../../shared/model/weights.ts';
import type { AdmissionRequest, Decision } from './review.ts';

/** What is malformed or too large is the schema's to refuse, with a better message. */
function faultIn({ spec, metadata }: Split, stored: Split | undefined): string | undefined {
  for (const rule of Array.isArray(spec.rules) ? spec.rules.slice(0, LIMITS.rules) : []) {
    const isNew = isJsonObject(rule?.match) && !stored?.spec.rules?.some((old) => sameJson(old, rule));
    const fault = isNew && JSON.stringify(rule).length < 64 * LIMITS.valueLength ? ruleFault(rule) : undefined;
    if (fault) return `Split ${metadata.name}, rule ${rule.name}: ${fault}. Mend or remove the rule.`;
  }
  return undefined;
}

/** Reverting the commit that added a ramp moves traffic although the weights in it have not changed, so it is announced. */
function rampWarnings({ spec }: Split, stored: Split | undefined): string[] {
  if (!stored?.spec.ramp || spec.ramp || spec.epoch !== stored.spec.epoch) return [];
  const settled = settledInForce(stored.spec, stored.status);
  const { weights } = stored.spec;
  if (!settled?.untilRampRemoved || !weights) return [];
  if (!sameJson(spec.weights, weights) || sameShares(settled.weights, weights)) return [];
  return [
    `removing the finished ramp moves the traffic from ${formatWeights(settled.weights)} back to ${formatWeights(weights)}; to keep it where it is, put those weights in spec.weights`,
  ];
}

/** Earlier entries come from the stored object, so that nobody can rewrite who did what. */
function journalFor(split: Split, old: Split | undefined, user: string | undefined, now: number): string | undefined {
  if (sameJson(split.spec, old?.spec)) return old?.metadata.annotations?.[JOURNAL_ANNOTATION];
  const generation = (old?.metadata.generation ?? 0) + 1;
  const { reason, command, selfReported } = readJournal(split).find((entry) => entry.generation === generation) ?? {};
  return journalAfter(old, split.spec, { user, reason, command, selfReported }, now);
}

export function admitSplit({ object, oldObject, userInfo }: AdmissionRequest<Split>, now: number): Decision {
  if (!object || !isKind(object, SPLITS) || !isJsonObject(object.spec)) return {};
  const denial = faultIn(object, oldObject);
  if (denial) return { denial };
  const journal = journalFor(object, oldObject, userInfo?.username, now);
  const { [JOURNAL_ANNOTATION]: given, ...others } = object.metadata.annotations ?? {};
  const warnings = rampWarnings(object, oldObject);
  if (journal === given) return { warnings };
  const annotations = journal === undefined ? others : { ...others, [JOURNAL_ANNOTATION]: journal };
  return { object: { ...object, metadata: { ...object.metadata, annotations } }, warnings };
}
