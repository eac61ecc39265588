import type { V1SelfSubjectReview } from '@kubernetes/client-node';
import { ApiError, hasStatus } from '../../shared/kube/api.ts';
import { readJournal } from '../../shared/model/journal.ts';
import { JOURNAL_ANNOTATION } from '../../shared/model/labels.ts';
import { type Author, SPLITS, type Split } from '../../shared/model/split.ts';
import type { Subject } from '../split/read.ts';
import { isInHistory } from '../split/state.ts';

/** Who we are, for a write that admission may not see. */
export async function selfReport({ client, signal }: Subject): Promise<Author> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  try {
    const request = { method: 'POST', body, repeatable: true, signal } as const;
    const review = await client.request<V1SelfSubjectReview>(`/apis/${body.apiVersion}/selfsubjectreviews`, request);
    return { user: review.status?.userInfo?.username ?? client.user, selfReported: true };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { user: client.user, selfReported: true };
  }
}

/** Puts our name to a change of ours that was stored while admission was down, before it enters the history. */
export async function signed(subject: Subject, split: Split): Promise<Split> {
  const journal = readJournal(split);
  const last = journal.at(-1);
  if (!last || last.user || last.generation !== split.metadata.generation || isInHistory(split)) return split;
  const entries = journal.with(-1, { ...last, ...(await selfReport(subject)) });
  const annotations = { ...split.metadata.annotations, [JOURNAL_ANNOTATION]: JSON.stringify(entries) };
  try {
    const edited = { ...split, metadata: { ...split.metadata, annotations } };
    return await subject.client.replace(SPLITS, edited, { signal: subject.signal });
  } catch (error) {
    if (hasStatus(error, 409)) return split;
    throw error;
  }
}
