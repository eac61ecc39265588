/** Puts a script's output into a target, or the user's original back. */
import { groupOf, isKind, type KubeObject } from '../../kube/objects.ts';
import { canonicalJson } from '../../model/json.ts';
import { type RouteRecord, type Routing, readRecord, routingIn, subjectOf, withRecord } from '../../model/record.ts';
import { scriptKeyOf } from '../../script/catalog.ts';
import { describeFailure, keyOf, type ScriptJob, type ScriptOutcome } from '../../script/job.ts';
import { OutcomeNeeded, type Provider, RewriteError, type Rewritten, type Scene } from '../provider.ts';
import { outputOf } from './output.ts';
import { firstMentioned, keptIn, originalOf, storing, withData, withoutOurs } from './target.ts';

/** The API server's limit on an object's annotations. */
const ANNOTATION_BYTES = 256 * 1024;

export function providerFor(target: KubeObject, others: readonly Provider[]): Provider | undefined {
  return others.find(({ routeKinds }) => routeKinds.some((kind) => isKind(target, kind)));
}

/** A built-in provider may have adopted the target first. It lets go in the same write, so traffic is never unsplit. */
function handedOver(target: KubeObject, others: readonly Provider[]): KubeObject {
  const stored = readRecord(target);
  const provider = providerFor(target, others);
  if (!stored || keptIn(stored) || !provider) return target;
  const services = stored.services.map((routing): Routing => ({ ...routing, leave: 'restore' }));
  return provider.rewrite(target, { ...stored, services }).route;
}

function failed(message: string): RewriteError {
  return new RewriteError(message.replace(/\.$/, ''), { reason: 'ScriptFailed', severity: 'Failed' });
}

function oldestFirst(routing: Routing, { seniority }: Scene): Routing {
  const rank = ({ version }: { version: string }): number => [...seniority, version].indexOf(version);
  return { ...routing, weights: routing.weights.toSorted((a, b) => rank(a) - rank(b)) };
}

export function rewriteTarget(
  target: KubeObject,
  record: RouteRecord,
  scene: Scene,
  others: readonly Provider[],
): Rewritten {
  const unchanged = { route: target, record, overridden: [], omissions: [] };
  const routing = routingIn(record, scene.namespace, scene.name);
  if (!routing) return unchanged;
  const released = { ...record, services: [], edits: {} };
  if (routing.leave === 'keep') return { ...unchanged, record: released };

  const kept = keptIn(record);
  const earlier = kept && routingIn(readRecord(target), scene.namespace, scene.name);
  const ours = [...routing.backends, ...(earlier?.backends ?? [])].map(({ name }) => name);
  const original = originalOf(handedOver(target, others), kept, routing, ours);
  if (routing.leave) {
    return { ...unchanged, route: withData(target, withoutOurs(original, ours, routing.service)), record: released };
  }

  const script = scene.catalog?.scripts.find((kind) => isKind(target, kind));
  const key = scriptKeyOf({ group: groupOf(target), kind: target.kind });
  if (!script) throw failed(`there is no script ${key}`);
  const leftOver = firstMentioned(original, ours);
  if (leftOver) {
    throw failed(
      `it names ${leftOver} where the script did not put it, and a script never runs on its own output. Apply your original again, naming ${routing.service}`,
    );
  }
  const outcomeOf = (job: ScriptJob): ScriptOutcome => {
    const outcome = scene.outcomes?.get(keyOf(job));
    if (!outcome) throw new OutcomeNeeded(job);
    return outcome;
  };
  const output = outputOf(script.source, original, oldestFirst(routing, scene), outcomeOf);
  if ('failure' in output) throw failed(describeFailure(key, output.failure));

  const next = storing(target, kept, original, output.data);
  const route = withData(target, next.written);
  const rewritten = { ...record, edits: { original: next } };
  if (Buffer.byteLength(canonicalJson(withRecord(route, rewritten).metadata.annotations)) > ANNOTATION_BYTES) {
    throw failed('its original and the output together do not fit in an annotation. Divide it into smaller objects');
  }
  const omissions = output.omissions.map((omission) => ({ ...omission, service: subjectOf(routing) }));
  return { ...unchanged, route, record: rewritten, omissions };
}
