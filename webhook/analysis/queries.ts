/** What the metric source says of each check in one round. */
import { InputError } from '../../shared/errors.ts';
import { CHECKS_CONFIG_MAP, SYSTEM_NAMESPACE } from '../../shared/installation/names.ts';
import { carriesSplit, type Split } from '../../shared/model/split.ts';
import { type Check, parseCheck } from '../../shared/ramp/check.ts';
import { countFrom, evidenceIn, isAlone, isJudgedByEvidence } from '../../shared/ramp/evidence.ts';
import { quantileOf, requestsOf, slowerThan } from '../../shared/ramp/histogram.ts';
import { type Figure, judge, judgeRequests, LEAST_BASELINE, noData } from '../../shared/ramp/judge.ts';
import { fillTemplate } from '../../shared/ramp/promql.ts';
import {
  bucketsQuery,
  countsIn,
  histogramIn,
  requestsQuery,
  type Sample,
  type Subject,
  sourcesOf,
  type VersionIdentity,
} from '../../shared/ramp/sources.ts';
import { RAMP_DEFAULTS, timingOf } from '../../shared/ramp/spec.ts';
import type { CheckResult, Measurement, Ramp, Tally, TrafficSource } from '../../shared/ramp/types.ts';
import { QueryError } from './metric-source.ts';
import type { Round, RoundTools } from './round.ts';

const TRIAL_WINDOW_MS = 60_000;

type CheckedRound = Round & { ramp: Ramp };
type Figures = [target: Figure & Tally, others?: Figure & Tally];

export function identitiesOf({ status }: Split): VersionIdentity[] {
  return (status?.versions ?? []).map(({ name, deployments = [], backends = [] }) => ({
    name,
    deployments: deployments.map((deployment) => deployment.name),
    backends,
  }));
}

/** The queries of one round. Each is made once, however many checks need it. */
export class RoundQueries {
  requests?: number;
  /** Never reaches back before the step began. */
  readonly windowMs: number;
  readonly #now: number;
  readonly #round: CheckedRound;
  readonly #tools: RoundTools;
  readonly #namespace: string;
  readonly #target: VersionIdentity;
  readonly #others: VersionIdentity[];
  readonly #minRequests: number;
  readonly #fullWindowMs: number;
  readonly #answers = new Map<string, Promise<Sample[]>>();

  constructor(round: CheckedRound, tools: RoundTools, now: number) {
    const { split, ramp, run, startedAt } = round;
    const versions = identitiesOf(split);
    this.#round = round;
    this.#tools = tools;
    this.#now = now;
    this.#namespace = split.metadata.namespace ?? '';
    this.#target = versions.find(({ name }) => name === run.version) ?? {
      name: run.version,
      deployments: [],
      backends: [],
    };
    this.#others = versions.filter(({ name }) => name !== run.version);
    this.#minRequests = ramp.minRequests ?? RAMP_DEFAULTS.minRequests;
    this.#fullWindowMs = timingOf(ramp, run.step).window;
    this.windowMs =
      startedAt && run.step > 0 ? Math.min(this.#fullWindowMs, now - Date.parse(startedAt)) : TRIAL_WINDOW_MS;
  }

  async enoughRequests(): Promise<CheckResult> {
    return judgeRequests((await this.#busiestSource()).requests, this.#minRequests);
  }

  async resultOf(text: string): Promise<Measurement> {
    const check = parseCheck(text);
    const { metric } = check;
    if (metric.kind === 'template') return this.#templateResult(check, metric.name);
    // An operator's query of that name keeps its meaning.
    if (metric.kind === 'success-rate' && Object.hasOwn(await this.#tools.templates(), metric.kind))
      return this.#templateResult({ ...check, metric: { kind: 'template', name: metric.kind } }, metric.kind);
    return this.#builtInResult(check);
  }

  async #builtInResult(check: Check): Promise<Measurement> {
    const { split, ramp, run, startedAt } = this.#round;
    const { source } = await this.#busiestSource();
    const [target, others] = await this.#figures(check, source, this.windowMs);
    const result = judge(check, target, others, this.#minRequests);
    if (run.step === 0 || startedAt === undefined || !isJudgedByEvidence(check, ramp)) return result;

    const earlier = evidenceIn(split.status?.rampProgress).find((one) => one.check === check.text);
    const from = countFrom(earlier, startedAt, this.#fullWindowMs);
    const [since, theirs] = await this.#figures(check, source, this.#now - Date.parse(from));
    if (!Number.isFinite(since.bad)) return result;
    return {
      ...result,
      counted: { from, target: since, others: check.metric.kind === 'latency' ? undefined : theirs },
    };
  }

  /** Once the target has all the traffic, it is compared with the others as they were just before. */
  async #figures(check: Check, source: TrafficSource, windowMs: number): Promise<Figures> {
    const { run, startedAt } = this.#round;
    const [target, rest] = [this.#subject(source, [this.#target]), this.#subject(source, this.#others)];
    if (check.unit !== 'x') return [await this.#figure(check, target, windowMs)];
    const others = await (startedAt !== undefined && isAlone(run)
      ? this.#figure(check, rest, Math.max(this.#fullWindowMs, TRIAL_WINDOW_MS), Date.parse(startedAt))
      : this.#figure(check, rest, windowMs));
    const limit = check.limit * Math.max(others.value, LEAST_BASELINE[check.metric.kind]);
    return [await this.#figure({ ...check, limit }, target, windowMs), others];
  }

  async #figure({ metric, limit }: Check, subject: Subject, windowMs: number, time?: number): Promise<Figure & Tally> {
    if (metric.kind === 'latency') {
      const histogram = histogramIn(subject, await this.#query(bucketsQuery(subject, windowMs), time));
      const bad = Number.isFinite(limit) ? slowerThan(histogram, limit) : NaN;
      return { requests: requestsOf(histogram), bad, value: quantileOf(histogram, metric.quantile) };
    }
    const { requests, errors } = countsIn(subject, await this.#query(requestsQuery(subject, windowMs), time));
    return { requests, bad: errors, value: (metric.kind === 'success-rate' ? requests - errors : errors) / requests };
  }

  async #templateResult(check: Check, name: string): Promise<CheckResult> {
    const { split, ramp } = this.#round;
    const templates = await this.#tools.templates();
    const template = Object.hasOwn(templates, name) ? templates[name] : undefined;
    if (template === undefined) {
      throw new InputError(
        `${name} is neither built in (error-rate<1%, success-rate>99%, p99<500ms) nor a key of ConfigMap ${SYSTEM_NAMESPACE}/${CHECKS_CONFIG_MAP}`,
      );
    }
    const { name: version, deployments, backends } = this.#target;
    const place = { namespace: this.#namespace, service: split.metadata.name };
    const query = fillTemplate(name, template, { ...place, version, deployments, backends, windowMs: this.windowMs });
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
        return { source, ...countsIn(subject, await this.#query(requestsQuery(subject, this.windowMs))) };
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
