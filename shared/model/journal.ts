/**
 * Who changed a Split, and to what. The controller may see several changes as one, so each writer adds an entry to an
 * annotation, from which `plan` fills the history. The plugin reports its own user; admission corrects that.
 */
import { isJsonObject, newestWithin, parseJson } from './json.ts';
import { JOURNAL_ANNOTATION } from './labels.ts';
import type { Author, Split, SplitSpec } from './split.ts';

export interface JournalEntry extends Author {
  generation: number;
  time: string;
  spec: SplitSpec;
}

const JOURNAL_LIMITS = { count: 30, bytes: 96 * 1024 };
const TEXT_LENGTH = 256;

function isEntry(value: unknown): value is JournalEntry {
  return (
    isJsonObject(value) &&
    Number.isInteger(value.generation) &&
    typeof value.time === 'string' &&
    isJsonObject(value.spec) &&
    [value.spec.weights, value.spec.rules].every((list = []) => Array.isArray(list) && list.every(isJsonObject))
  );
}

/** One bounded line: it ends up in terminals, Events and logs. */
function asLine(text: unknown): string | undefined {
  return typeof text === 'string' ? text.replace(/\p{Cc}+/gu, ' ').slice(0, TEXT_LENGTH) : undefined;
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
  const entries = parseJson(split?.metadata.annotations?.[JOURNAL_ANNOTATION]);
  return Array.isArray(entries) ? entries.filter(isEntry) : [];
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
