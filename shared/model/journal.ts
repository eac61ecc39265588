/**
 * Who changed a Split, and to what. The controller may see several changes as one, so each writer adds an entry to an
 * annotation, from which `plan` fills the history. The plugin reports its own user; admission corrects that.
 */
import * as v from 'valibot';
import { newestWithin } from './json.ts';
import { JOURNAL_ANNOTATION } from './labels.ts';
import { count, flag, object, readJsonItems, time } from './schema.ts';
import { specSchema } from './spec.ts';
import type { Author, Split, SplitSpec } from './split.ts';

const text = v.optional(v.string());
const entrySchema = object({
  generation: count,
  time,
  spec: specSchema,
  user: text,
  selfReported: flag,
  reason: text,
  command: text,
});

export type JournalEntry = v.InferInput<typeof entrySchema>;

const JOURNAL_LIMITS = { count: 30, bytes: 96 * 1024 };
const TEXT_LENGTH = 256;

/** One bounded line: it ends up in terminals, Events and logs. */
function asLine(given: string | undefined): string | undefined {
  return given?.replace(/\p{Cc}+/gu, ' ').slice(0, TEXT_LENGTH);
}

export function authorOf(entry: Author): Author {
  return {
    user: asLine(entry.user),
    selfReported: entry.selfReported ? true : undefined,
    reason: asLine(entry.reason),
    command: asLine(entry.command),
  };
}

/** Oldest first. Anyone who may edit the Split can write here, so what is malformed is passed over. */
export function readJournal(split: Split | undefined): JournalEntry[] {
  return readJsonItems(entrySchema, split?.metadata.annotations?.[JOURNAL_ANNOTATION]);
}

/** The annotation for a write that gives `stored` (undefined on creation) this spec. */
export function journalAfter(stored: Split | undefined, spec: SplitSpec, author: Author, now: number): string {
  const recorded = stored?.status?.recordedGeneration ?? 0;
  const entry: JournalEntry = {
    generation: (stored?.metadata.generation ?? 0) + 1,
    time: new Date(now).toISOString(),
    ...authorOf(author),
    spec,
  };
  const waiting = readJournal(stored).filter(
    ({ generation }) => generation > recorded && generation < entry.generation,
  );
  return JSON.stringify(newestWithin([...waiting, entry], JOURNAL_LIMITS));
}

/** `stored` with a new spec and the journal entry for it. It keeps its resourceVersion, so a rival change conflicts. */
export function withSpec(stored: Split, spec: SplitSpec, author: Author, now: number): Split {
  const annotations = { ...stored.metadata.annotations, [JOURNAL_ANNOTATION]: journalAfter(stored, spec, author, now) };
  return { ...stored, metadata: { ...stored.metadata, annotations }, spec };
}
