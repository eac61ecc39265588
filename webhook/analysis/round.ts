/** One round of a ramp's checks: when it is due, and what the metric source says. */
import { InputError, messageOf } from '../../shared/errors.ts';
import { CHECKS_CONFIG_MAP, SYSTEM_NAMESPACE } from '../../shared/installation/names.ts';
import { carriesSplit, type Split } from '../../shared/model/split.ts';
import { aboveZero } from '../../shared/model/weights.ts';
import { type Check, parseCheck } from '../../shared/ramp/check.ts';
import { type Figure, judge, judgeRequests, noData } from '../../shared/ramp/judge.ts';
import { fillTemplate } from '../../shared/ramp/promql.ts';
import {
  bucketsQuery,
  countsIn,
  quantileIn,
  requestsQuery,
  type Sample,
  type Subject,
  sourcesOf,
  type VersionIdentity,
} from '../../shared/ramp/sources.ts';
import { isActive, isChecked, RAMP_DEFAULTS, rampKey, timingOf } from '../../shared/ramp/spec.ts';
import type { CheckResult, RampRun, RampSpec, Reading, TrafficSource } from '../../shared/ramp/types.ts';
import { type MetricSource, QueryError } from './metric-source.ts';

const TRIAL_WINDOW_MS = 60_000;
const LONGEST_TRIAL_INTERVAL_MS = 5000;

export interface Round {
  split: Split;
  ramp: RampSpec;
  run: RampRun;
  startedAt?: string;
  dueAt: number;
}

export interface RoundTools {
  /** Undefined if the server has no address for it. */
  metrics?: MetricSource;
  templates: () => Promise<Record<string, string | undefined>>;
}

function isFor(reading: Reading | undefined, { run, startedAt }: Omit<Round, 'dueAt'>): reading is Reading {
  return reading?.key === run.key && reading.step === run.step && reading.startedAt === startedAt;
}

/** The next round that this Split needs, if any. `latest` may not have reached its status yet. */
export function nextRound(split: Split, latest: Reading | undefined): Round | undefined {
  const { ramp, suspend } = split.spec;
  const { ramp: run, rampProgress: progress } = split.status ?? {};
  if (!ramp || suspend || run?.key !== rampKey(ramp) || !isActive(run) || !isChecked(ramp, run.step)) return undefined;

  const round = { split, ramp, run, startedAt: progress?.startedAt };
  const dueAt = dueTimeOf(round, latest);
  return dueAt === undefined ? undefined : { ...round, dueAt };
}

function dueTimeOf(round: Omit<Round, 'dueAt'>, latest: Reading | undefined): number | undefined {
  const { split, ramp, run, startedAt = '' } = round;
  const { endsAt, checkedAt = startedAt } = { ...split.status?.rampProgress };
  const { checkInterval } = timingOf(ramp, run.step);
  const previous = Math.max(isFor(latest, round) ? latest.at : 0, Date.parse(checkedAt) || 0);
  if (run.step === 0) {
    return ramp.paused ? undefined : previous + Math.min(checkInterval, LONGEST_TRIAL_INTERVAL_MS);
  }
  if (endsAt === undefined) return undefined;
  // One round falls on the step's end. It takes the place of one just before, which would count the same failure twice.
  const end = Date.parse(endsAt);
  const isLast = end > previous && end < previous + 1.5 * checkInterval;
  return isLast ? end : previous + checkInterval;
}

export function identitiesOf({ status }: Split): VersionIdentity[] {
  return (status?.versions ?? []).map(({ name, deployments = [], backends = [] }) => ({
    name,
    deployments: deployments.map((deployment) => deployment.name),
    backends,
  }));
}

/** Never rejects: a query that cannot be made is no data. */
export async function takeReading(round: Round, tools: RoundTools, now: number): Promise<Reading> {
  const { ramp, run, startedAt } = round;
  const queries = new RoundQueries(round, tools, now);
  const faults: NonNullable<Reading['fault']>[] = [];
  const orNoData = (check: string, result: Promise<CheckResult>): Promise<CheckResult> =>
    result.catch((error: unknown) => {
      const permanent = error instanceof InputError || (error instanceof QueryError && error.permanent);
      faults.push({ message: messageOf(error), permanent });
      return noData(check, messageOf(error));
    });

  const { checks = [] } = ramp;
  const results = await Promise.all(
    checks.length > 0
      ? checks.map((text) => orNoData(text, queries.resultOf(text)))
      : [orNoData(`requests>=${ramp.minRequests}`, queries.enoughRequests())],
  );
  const fault = faults.find(({ permanent }) => permanent) ?? faults[0];
  return { key: run.key, step: run.step, startedAt, at: now, results, requests: queries.requests, fault };
}

/** The queries of one round. Each is made once, however many checks need it. */
class RoundQueries {
  requests?: number;
  readonly #round: Round;
  readonly #tools: RoundTools;
  readonly #namespace: string;
  readonly #target: VersionIdentity;
  readonly #others: VersionIdentity[];
  readonly #minRequests: number;
  readonly #fullWindowMs: number;
  /** Never reaches back before the step began. */
  readonly #windowMs: number;
  readonly #answers = new Map<string, Promise<Sample[]>>();

  constructor(round: Round, tools: RoundTools, now: number) {
    const { split, ramp, run, startedAt } = round;
    const versions = identitiesOf(split);
    this.#round = round;
    this.#tools = tools;
    this.#namespace = split.metadata.namespace ?? '';
    this.#target = versions.find(({ name }) => name === run.version) ?? {
      name: run.version,
      deployments: [],
      backends: [],
    };
    this.#others = versions.filter(({ name }) => name !== run.version);
    this.#minRequests = ramp.minRequests ?? RAMP_DEFAULTS.minRequests;
    this.#fullWindowMs = timingOf(ramp, run.step).window;
    this.#windowMs = startedAt ? Math.min(this.#fullWindowMs, now - Date.parse(startedAt)) : TRIAL_WINDOW_MS;
  }

  async enoughRequests(): Promise<CheckResult> {
    return judgeRequests((await this.#busiestSource()).requests, this.#minRequests);
  }

  async resultOf(text: string): Promise<CheckResult> {
    const check = parseCheck(text);
    if (check.metric.kind === 'template') return this.#templateResult(check, check.metric.name);
    const { source } = await this.#busiestSource();
    const [target, others] = await Promise.all([
      this.#figure(check, this.#subject(source, [this.#target]), this.#windowMs),
      check.unit === 'x' ? this.#baseline(check, source) : undefined,
    ]);
    return judge(check, target, others, this.#minRequests);
  }

  /** Once the target has all the traffic, it is compared with the others as they were just before. */
  #baseline(check: Check, source: TrafficSource): Promise<Figure> {
    const { run, startedAt } = this.#round;
    const subject = this.#subject(source, this.#others);
    const isAlone = startedAt !== undefined && aboveZero(run.weights).every(({ version }) => version === run.version);
    if (!isAlone) return this.#figure(check, subject, this.#windowMs);
    return this.#figure(check, subject, Math.max(this.#fullWindowMs, TRIAL_WINDOW_MS), Date.parse(startedAt));
  }

  async #figure({ metric }: Check, subject: Subject, windowMs: number, time?: number): Promise<Figure> {
    const { requests, errors } = countsIn(subject, await this.#query(requestsQuery(subject, windowMs), time));
    if (metric.kind !== 'latency') return { requests, value: errors / requests };
    const buckets = await this.#query(bucketsQuery(subject, windowMs), time);
    return { requests, value: quantileIn(subject, buckets, metric.quantile) };
  }

  async #templateResult(check: Check, name: string): Promise<CheckResult> {
    const { split, ramp } = this.#round;
    const templates = await this.#tools.templates();
    const template = Object.hasOwn(templates, name) ? templates[name] : undefined;
    if (template === undefined) {
      throw new InputError(
        `${name} is neither built in (error-rate, p99) nor a key of ConfigMap ${SYSTEM_NAMESPACE}/${CHECKS_CONFIG_MAP}`,
      );
    }
    const { name: version, deployments, backends } = this.#target;
    const place = { namespace: this.#namespace, service: split.metadata.name };
    const query = fillTemplate(name, template, { ...place, version, deployments, backends, windowMs: this.#windowMs });
    const [sample, ...more] = await this.#query(query);
    // A named query may be there because no built-in source can count this Service's requests.
    const requests = ramp.minRequests === undefined ? undefined : (await this.#busiestSource()).requests;
    if (more.length > 0)
      throw new InputError(`the query ${name} gave ${more.length + 1} series; aggregate them to one`);
    if (!sample) return noData(check.text, `the query ${name} gave an empty result`);
    return judge(check, { value: sample.value, requests }, undefined, this.#minRequests);
  }

  /** A mesh sees an ingress's requests too, so sources are never added up. */
  async #busiestSource(): Promise<{ source: TrafficSource; requests: number }> {
    const counted = await Promise.all(
      this.#sources().map(async (source) => {
        const subject = this.#subject(source, [this.#target]);
        return { source, ...countsIn(subject, await this.#query(requestsQuery(subject, this.#windowMs))) };
      }),
    );
    const busiest = counted.reduce((best, next) => (next.requests > best.requests ? next : best));
    this.requests = Math.round(busiest.requests) || 0;
    return busiest;
  }

  #sources(): TrafficSource[] {
    const { ramp, split } = this.#round;
    const routes = split.status?.routes?.filter(carriesSplit) ?? [];
    const sources = ramp.source ? [ramp.source] : sourcesOf(routes);
    if (sources.length > 0) return sources;
    // A gateway may yet accept its route, and so say what it is.
    const mayChange = routes.some(({ provider, controllers }) => provider === 'gateway-api' && !controllers?.length);
    throw new QueryError(
      'no route of this Split is served by Istio, Linkerd, Gloo or Traefik; name the metrics with --source, or use a named query',
      routes.length > 0 && !mayChange,
    );
  }

  #subject(source: TrafficSource, versions: VersionIdentity[]): Subject {
    return { source, namespace: this.#namespace, versions };
  }

  #query(query: string, time?: number): Promise<Sample[]> {
    const { metrics } = this.#tools;
    if (!metrics) throw new QueryError('checks need Prometheus; install with --prometheus-url', true);
    const key = `${time} ${query}`;
    const answer = this.#answers.get(key) ?? metrics.query(query, time);
    this.#answers.set(key, answer);
    return answer;
  }
}
