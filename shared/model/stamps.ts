/** The annotation on a generated object that says which backends it holds, and when each was made and last named. */
import * as v from 'valibot';
import type { KubeObject } from '../kube/objects.ts';
import { STAMPS_ANNOTATION } from './labels.ts';
import { labels, object, readJsonItems, time, version } from './schema.ts';

const stamp = object({
  name: v.string(),
  /** Empty for a companion. */
  version,
  of: v.optional(v.string()),
  madeAt: time,
  unusedSince: v.optional(time),
  /** The labels that it selects in place of the version's, while a relabel replaces its pods. */
  bridge: v.optional(labels),
  /** Since when its bridge has outlived the version's own pods. */
  bridgedSince: v.optional(time),
});

export type Stamp = v.InferInput<typeof stamp>;

/** A damaged stamp counts as a lost one, and is written anew. */
export function stampsOf({ metadata }: KubeObject): Stamp[] {
  return readJsonItems(stamp, metadata.annotations?.[STAMPS_ANNOTATION]);
}
