/** A Split's spec, and the decisions that go with it. Records and journals carry copies of both. */
import * as v from 'valibot';
import { ACTIVE_PHASES, ENDED_PHASES, METRIC_SOURCES, RAMP_LIMITS } from '../ramp/types.ts';
import { count, flag, labels, listOfAtMost, object, texts, version, weights } from './schema.ts';
import { LIMITS, PROVIDER_NAMES } from './split.ts';
import { TOTALS, totalOf } from './weights.ts';

const text = v.optional(v.string());
const matchedText = v.optional(v.pipe(v.string(), v.maxLength(2 * LIMITS.valueLength)));

/** Has exactly one of `value`, matched literally, and `regex`, an RE2 pattern that must cover the whole value. */
const condition = object({ name: v.string(), value: matchedText, regex: matchedText });

/** All of it must hold. */
const match = object({
  headers: v.optional(listOfAtMost(condition, LIMITS.conditionsOfOneKind)),
  cookies: v.optional(listOfAtMost(condition, LIMITS.cookies)),
  query: v.optional(listOfAtMost(condition, LIMITS.conditionsOfOneKind)),
  method: text,
  /** Whole path segments: `/api` takes `/api` and `/api/x`, not `/apiary`. */
  pathPrefix: text,
});

const rule = object({ name: v.string(), version, match });
export const rulesSchema = listOfAtMost(rule, LIMITS.rules);

export const mirrorSchema = object({ version, percent: v.pipe(count, v.minValue(1), v.maxValue(100)) });

export const stickySchema = object({
  cookie: v.string(),
  /** Absent: until the browser closes. */
  ttlSeconds: v.optional(count),
  secure: v.optional(v.boolean()),
  sameSite: v.optional(v.picklist(['Strict', 'Lax', 'None'])),
  /** Absent: only the host that set it. */
  domain: text,
});

const expose = object({
  hosts: v.optional(texts),
  /** `name` or `namespace/name`. */
  gateways: v.optional(texts),
  entryPoints: v.optional(texts),
  pathPrefix: text,
  /** Needed when the Service has several. */
  port: v.optional(count),
  /** SMI only: replaces the TrafficSplit's root service. */
  rootHost: text,
});

/** An object in the Split's namespace, of a kind that has a script. */
const target = object({ apiVersion: v.string(), kind: v.string(), name: v.string() });

const rampStep = object({
  /** The target's share, with at most two decimals. */
  percent: v.pipe(v.number(), v.minValue(0), v.maxValue(100)),
  /** Absent: the ramp's `interval`. */
  duration: text,
  /** The step does not end until this is taken away. */
  pause: v.optional(v.boolean()),
});

/**
 * `id`, `version`, `from` and the steps' percentages say which ramp this is; the rest may change while it runs.
 * Taking it out of the spec aborts it.
 */
const ramp = object({
  id: text,
  version,
  /** The only version that gives way. */
  from: v.optional(version),
  steps: listOfAtMost(rampStep, RAMP_LIMITS.steps),
  interval: text,
  checks: v.optional(texts),
  minRequests: v.optional(count),
  /** This many failed rounds of checks in one step roll the ramp back. */
  failureLimit: v.optional(count),
  noDataLimit: text,
  checkInterval: text,
  window: text,
  source: v.optional(v.picklist(METRIC_SOURCES)),
  paused: v.optional(v.boolean()),
});

export const wholeWeights = v.pipe(
  weights,
  v.check((list) => TOTALS.some((total) => total === totalOf(list))),
);

export const specSchema = object({
  /** Absent: imported from the routes, or else all to the oldest Deployment, once that is beyond doubt. */
  weights: v.optional(wholeWeights),
  /** Changing it puts `weights` in force again after a ramp or a relabel has moved on from them. */
  epoch: v.optional(v.number()),
  providers: v.optional(v.array(v.picklist(PROVIDER_NAMES))),
  failover: v.optional(v.boolean()),
  suspend: v.optional(v.boolean()),
  rules: v.optional(rulesSchema),
  mirror: v.optional(mirrorSchema),
  sticky: v.optional(stickySchema),
  expose: v.optional(expose),
  /** Gloo only: the Upstream that the versions' Upstreams take their settings from. */
  upstream: v.optional(object({ name: v.string(), namespace: text })),
  targets: v.optional(listOfAtMost(target, LIMITS.targets)),
  ramp: v.optional(ramp),
});

/** Weights that replace `spec.weights` until that, or `spec.epoch`, changes. */
const settled = object({
  weights: wholeWeights,
  basis: v.string(),
  /** A finished ramp left them, so they also end when `spec.ramp` is removed. */
  untilRampRemoved: flag,
});

/** A Deployment that is rolling from one label to another, and the share (of 10000) that follows its ready pods. */
const handover = object({
  deployment: v.string(),
  weight: count,
  /** While set, the share stays with this version's backend, which selects these labels of both old and new pods. */
  bridge: v.optional(object({ version, labels })),
});

/** The latest ramp. Routes carry a copy, so nothing here changes with a round of checks. */
const rampRun = object({
  /** See `rampKey`. */
  key: v.string(),
  version,
  phase: v.picklist([...ACTIVE_PHASES, ...ENDED_PHASES]),
  /** Counted from 1; 0 before the first. */
  step: count,
  steps: count,
  /** What a rollback returns to. */
  origin: wholeWeights,
  /** What the ramp last put in force. */
  weights: wholeWeights,
  /** Why it ended. */
  message: text,
  /** Keys of ramps that the plugin's ramps have displaced, which a re-applied manifest must not start again. */
  displaced: v.optional(texts),
});

/** Enough of a Split to rebuild it: the spec, and the decisions in its status that cannot be worked out again. */
export const splitCopySchema = object({
  spec: specSchema,
  settled: v.optional(settled),
  handovers: v.optional(v.array(handover)),
  ramp: v.optional(rampRun),
  /** See `GUESSED_ANNOTATION`. */
  guessedFor: text,
});

export type Condition = v.InferInput<typeof condition>;
export type Match = v.InferInput<typeof match>;
export type Rule = v.InferInput<typeof rule>;
export type Mirror = v.InferInput<typeof mirrorSchema>;
export type Sticky = v.InferInput<typeof stickySchema>;
export type Expose = v.InferInput<typeof expose>;
export type Target = v.InferInput<typeof target>;
export type RampStep = v.InferInput<typeof rampStep>;
export type RampSpec = v.InferInput<typeof ramp>;
export type SplitSpec = v.InferInput<typeof specSchema>;
export type Settled = v.InferInput<typeof settled>;
export type Handover = v.InferInput<typeof handover>;
export type RampRun = v.InferInput<typeof rampRun>;
export type SplitCopy = v.InferInput<typeof splitCopySchema>;
export type Decisions = Pick<SplitCopy, 'settled' | 'handovers' | 'ramp'>;
