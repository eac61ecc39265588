/** Checks on the versions that a change names. */
import { quoted } from '../../shared/errors.ts';
import type { Split, VersionStatus } from '../../shared/model/split.ts';
import { versionIn, versionsOf } from '../split/state.ts';
import { StatusRefusal } from './operation.ts';

export function requireVersion(split: Split, name: string): VersionStatus {
  const version = versionIn(split, name);
  if (version) return version;
  const names = versionsOf(split).map((each) => each.name);
  const known = names.length > 0 ? `Its versions: ${names.join(', ')}.` : 'It has none yet.';
  throw new StatusRefusal(`${split.metadata.name} has no version ${quoted(name)}. ${known}`);
}

/** `intent` completes "so it cannot ...". */
export function requireReady(split: Split, name: string, intent: string): void {
  const { state, ready, replicas } = requireVersion(split, name);
  if (state === 'Ready') return;
  const cause = state === 'Missing' ? 'has no Deployment' : `is not ready (${ready}/${replicas} pods)`;
  const remedy = `Wait for it with "wait ${split.metadata.name} --for=ready=${name}", or add --force.`;
  throw new StatusRefusal(`${name} ${cause}, so it cannot ${intent}. ${remedy}`);
}
