/** Puts a script's output into a target, or the user's original back. */
import { groupOf, isKind, type KubeObject } from '../../kube/objects.ts';
import { canonicalJson } from '../../model/json.ts';
import { type RouteRecord, type Routing, readRecord, routingIn, serviceIdOf, withRecord } from '../../model/record.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Weight } from '../../model/weights.ts';
import { scriptKeyOf } from '../../script/catalog.ts';
import type { TargetData } from '../../script/contract.ts';
import { describeFailure, type ScriptOutcomes } from '../../script/job.ts';
import { type Provider, RewriteError, type Rewritten } from '../provider.ts';
import { type Output, outputOf } from './output.ts';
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

function oldestFirst(routing: Routing, { versions }: ServiceState): Routing {
  const rank = ({ version }: Weight): number => [...versions.map(({ name }) => name), version].indexOf(version);
  return { ...routing, weights: routing.weights.toSorted((a, b) => rank(a) - rank(b)) };
}

export interface ScriptContext {
  state: ServiceState;
  outcomes: ScriptOutcomes;
  /** The built-in providers. */
  others: readonly Provider[];
}

function runScript(
  target: KubeObject,
  original: TargetData,
  routing: Routing,
  { state, outcomes }: ScriptContext,
): Exclude<Output, { failure: unknown }> {
  const script = state.catalog?.scripts.find((kind) => isKind(target, kind));
  const key = scriptKeyOf({ group: groupOf(target), kind: target.kind });
  if (!script) throw failed(`there is no script ${key}`);
  const output = outputOf(script.source, original, oldestFirst(routing, state), outcomes);
  if ('failure' in output) throw failed(describeFailure(key, output.failure));
  return output;
}

export function rewriteTarget(target: KubeObject, record: RouteRecord, context: ScriptContext): Rewritten {
  const { namespace, name } = context.state;
  const unchanged = { route: target, record, overridden: [], omissions: [] };
  const routing = routingIn(record, namespace, name);
  if (!routing) return unchanged;
  const released = { ...record, services: [], edits: {} };
  if (routing.leave === 'keep') return { ...unchanged, record: released };

  const kept = keptIn(record);
  const earlier = kept && routingIn(readRecord(target), namespace, name);
  const ours = [...routing.backends, ...(earlier?.backends ?? [])].map((backend) => backend.name);
  const original = originalOf(handedOver(target, context.others), kept, routing, ours);
  if (routing.leave)
    return { ...unchanged, route: withData(target, withoutOurs(original, ours, name)), record: released };

  const leftOver = firstMentioned(original, ours);
  if (leftOver) {
    throw failed(
      `it names ${leftOver} where the script did not put it, and a script never runs on its own output. Apply your original again, naming ${name}`,
    );
  }
  const output = runScript(target, original, routing, context);
  if ('pending' in output) return { ...unchanged, pendingScript: output.pending };

  const next = storing(target, kept, original, output.data);
  const route = withData(target, next.written);
  const rewritten = { ...record, edits: { original: next } };
  if (Buffer.byteLength(canonicalJson(withRecord(route, rewritten).metadata.annotations)) > ANNOTATION_BYTES) {
    throw failed('its original and the output together do not fit in an annotation. Divide it into smaller objects');
  }
  const omissions = output.omissions.map((omission) => ({ ...omission, service: serviceIdOf(routing) }));
  return { ...unchanged, route, record: rewritten, omissions };
}
