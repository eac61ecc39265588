/** What a Split says about a ramp, and about the traffic that Prometheus has seen. */
export type { RampRun, RampSpec, RampStep } from '../model/spec.ts';

export const METRIC_SOURCES = ['istio', 'linkerd', 'gloo', 'traefik'] as const;
export type TrafficSource = (typeof METRIC_SOURCES)[number];

export const RAMP_LIMITS = { steps: 100, checks: 8, checkLength: 96, minRequests: 1e9, failureLimit: 100 } as const;

export const ACTIVE_PHASES = ['Starting', 'Running', 'Paused'] as const;
/** `Superseded`: other weights were put in force. `Failed`: it could not run as written. */
export const ENDED_PHASES = ['Completed', 'RolledBack', 'Aborted', 'Superseded', 'Failed'] as const;
export type RampPhase = (typeof ACTIVE_PHASES)[number] | (typeof ENDED_PHASES)[number];

export type Verdict = 'Pass' | 'Fail' | 'NoData';

export interface CheckResult {
  check: string;
  verdict: Verdict;
  /** The value with its unit, or why there is none. */
  value: string;
}

/** Where the current step stands. If it is lost, the step's time starts again. */
export interface RampProgress {
  /** When the step's weights were first seen in the routes. */
  startedAt?: string;
  /** The earliest that the step can end. */
  endsAt?: string;
  /** What the ramp is waiting for, apart from time. */
  waitingFor?: string;
  checkedAt?: string;
  checks?: CheckResult[];
  /** The target's requests in the window of the last round. */
  requests?: number;
  failures?: number;
  noDataSince?: string;
}

/** One round of checks. It counts only for the ramp, the step and the start of that step that it was taken for. */
export interface Reading {
  key: string;
  step: number;
  startedAt?: string;
  at: number;
  results: CheckResult[];
  requests?: number;
  /** A query could not be made. Asking again will not mend a `permanent` fault. */
  fault?: { message: string; permanent: boolean };
}

export interface MeasuredVersion {
  name: string;
  /** Percent of the Service's requests. */
  share: number;
  /** Percent of its own requests; absent if it had none. */
  errorRate?: number;
}

export interface Measured {
  /** When the figures last moved. */
  time: string;
  source: TrafficSource;
  versions: MeasuredVersion[];
}

/** What the monitor has found out about one Split. */
export interface Observations {
  reading?: Reading;
  /** Null: there are no figures. Absent: those in the status stand. */
  measured?: Measured | null;
}
