import type { Sample } from '../../shared/ramp/sources.ts';

/** What checks ask for their figures. */
export interface MetricSource {
  /** The series that `query` gives at `time`, or else now. Rejects only with a `QueryError`. */
  query(query: string, time?: number): Promise<Sample[]>;
}

/** A query could not be made. Asking again will not mend a `permanent` fault. */
export class QueryError extends Error {
  readonly permanent: boolean;

  constructor(message: string, permanent = false) {
    super(message.replace(/\p{Cc}+/gu, ' ').slice(0, 300));
    this.permanent = permanent;
  }
}
