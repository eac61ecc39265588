/** What a Split says about a ramp, and about the traffic that Prometheus has seen. */
import type { Weights } from '../model/weights.ts';

export const METRIC_SOURCES = ['istio', 'linkerd', 'gloo', 'traefik'] as const;
export type MetricSource = (typeof METRIC_SOURCES)[number];

export const RAMP_LIMITS = { steps: 100, checks: 8, checkLength: 96, minRequests: 1e9, failureLimit: 100 } as const;

export interface RampStep {
  /** The target's share, with at most two decimals. */
  percent: number;
  /** Absent: the ramp's `interval`. */
  duration?: string;
  /** The step does not end until this is taken away. */
  pause?: boolean;
}

/**
 * `id`, `version`, `from` and the steps' percentages say which ramp this is; the rest may change while it runs.
 * Taking it out of the spec aborts it.
 */
export interface RampSpec {
  id?: string;
  version: string;
  /** The only version that gives way. */
  from?: string;
  steps: RampStep[];
  interval?: string;
  checks?: string[];
  minRequests?: number;
  /** This many failed rounds of checks in one step roll the ramp back. */
  failureLimit?: number;
  noDataLimit?: string;
  checkInterval?: string;
  window?: string;
  source?: MetricSource;
  paused?: boolean;
}

export const ACTIVE_PHASES = ['Starting', 'Running', 'Paused'] as const;
/** `Superseded`: other weights were put in force. `Failed`: it could not run as written. */
export type RampPhase =
  (typeof ACTIVE_PHASES)[number] | 'Completed' | 'RolledBack' | 'Aborted' | 'Superseded' | 'Failed';

/** The latest ramp. Routes carry a copy, so nothing here changes with a round of checks. */
export interface RampRun {
  /** See `rampKey`. */
  key: string;
  version: string;
  phase: RampPhase;
  /** Counted from 1; 0 before the first. */
  step: number;
  steps: number;
  /** What a rollback returns to. */
  origin: Weights;
  /** What the ramp last put in force. */
  weights: Weights;
  /** Why it ended. */
  message?: string;
  /** Keys of ramps that the plugin's ramps have displaced, which a re-applied manifest must not start again. */
  displaced?: string[];
}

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
  source: MetricSource;
  versions: MeasuredVersion[];
}

/** What the monitor has found out about one Split. */
export interface Observations {
  reading?: Reading;
  /** Null: there are no figures. Absent: those in the status stand. */
  measured?: Measured | null;
}
