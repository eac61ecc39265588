import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Labels } from '../../shared/kube/objects.ts';
import type { Phase, Split } from '../../shared/model/split.ts';
import { totalOf } from '../../shared/model/weights.ts';
import { isActive } from '../../shared/ramp/spec.ts';
import type { CheckResult, RampRun } from '../../shared/ramp/types.ts';
import { VERSION } from '../../shared/version.ts';

/** From a patch made in under a millisecond to the webhook's time-out. */
const SECONDS_BUCKETS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5];

type RampFigures = Pick<RampRun, 'version' | 'phase' | 'reason' | 'step' | 'steps'>;

interface SplitFigures {
  namespace: string;
  split: string;
  phase?: Phase;
  versions: { version: string; wanted: number; effective: number }[];
  ramp?: RampFigures;
  checks: CheckResult[];
}

export class Metrics {
  readonly registry = new Registry();
  /** Turned into series at each scrape, so that a version or phase that has gone leaves none behind. */
  readonly #splits = new Map<string, SplitFigures>();
  #queueDepth = (): number => 0;
  #leading = false;
  #certificateExpiry?: Date;

  readonly #admission = new Histogram({
    name: 'trafficsplit_admission_duration_seconds',
    help: 'Time taken to answer an admission review.',
    labelNames: ['kind'],
    buckets: SECONDS_BUCKETS,
    registers: [this.registry],
  });
  readonly #reconcile = new Histogram({
    name: 'trafficsplit_reconcile_duration_seconds',
    help: 'Time taken to reconcile one Split, its writes included.',
    buckets: SECONDS_BUCKETS,
    registers: [this.registry],
  });
  readonly #reconcileErrors = new Counter({
    name: 'trafficsplit_reconcile_errors_total',
    help: 'Reconciles that failed and will be tried again.',
    registers: [this.registry],
  });

  constructor() {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    this.#gauge('build_info', 'Always 1; the label is the release.', ['version'], (gauge) =>
      gauge.set({ version: VERSION }, 1),
    );
    this.#gauge('leader', '1 on the replica that runs the controller.', [], (gauge) =>
      gauge.set(Number(this.#leading)),
    );
    this.#gauge('queue_depth', 'Splits waiting to be reconciled.', [], (gauge) => gauge.set(this.#queueDepth()));
    this.#gauge('certificate_expiry_timestamp_seconds', 'When the serving certificate expires.', [], (gauge) => {
      if (this.#certificateExpiry) gauge.set(this.#certificateExpiry.getTime() / 1000);
      else gauge.remove();
    });
    this.#gauge('split_phase', '1 for the phase that a Split is in.', ['namespace', 'split', 'phase'], (gauge) => {
      for (const { namespace, split, phase } of this.#splits.values()) {
        if (phase) gauge.set({ namespace, split, phase }, 1);
      }
    });
    this.#weightGauge('wanted', 'The share of traffic that a version should get, from 0 to 1.');
    this.#weightGauge('effective', 'The share of traffic that the routes give a version, from 0 to 1.');
    this.#rampGauges();
  }

  /** `kind` becomes a label, so it is one of a few fixed words and never text from the request. */
  observeAdmission(kind: string, seconds: number): void {
    this.#admission.observe({ kind }, seconds);
  }

  observeReconcile(seconds: number, failed: boolean): void {
    this.#reconcile.observe(seconds);
    if (failed) this.#reconcileErrors.inc();
  }

  recordSplit({ metadata, spec, status }: Split): void {
    const { namespace = '', name } = metadata;
    const total = totalOf(spec.weights ?? []) || 100;
    const versions = (status?.versions ?? []).map((version) => ({
      version: version.name,
      wanted: version.weight / total,
      effective: version.effectiveWeight / total,
    }));
    const { phase, ramp, rampSummary, rampProgress } = status ?? {};
    const checks = isActive(ramp) ? (rampProgress?.checks ?? []) : [];
    const figures = { namespace, split: name, phase, versions, ramp: rampSummary ? ramp : undefined, checks };
    this.#splits.set(`${namespace}/${name}`, figures);
  }

  forgetSplit(namespace: string, name: string): void {
    this.#splits.delete(`${namespace}/${name}`);
  }

  /** `depth` is called at each scrape. */
  trackQueueDepth(depth: () => number): void {
    this.#queueDepth = depth;
  }

  /** Forgets what the previous controller reported: only the one that runs speaks for the Splits. */
  setLeading(leading: boolean): void {
    this.#leading = leading;
    this.#splits.clear();
    this.#queueDepth = () => 0;
  }

  setCertificateExpiry(notAfter: Date): void {
    this.#certificateExpiry = notAfter;
  }

  #weightGauge(which: 'wanted' | 'effective', help: string): void {
    this.#gauge(`${which}_weight_ratio`, help, ['namespace', 'split', 'version'], (gauge) => {
      for (const { namespace, split, versions } of this.#splits.values()) {
        for (const figures of versions) gauge.set({ namespace, split, version: figures.version }, figures[which]);
      }
    });
  }

  #rampGauges(): void {
    const perRamp = (
      name: string,
      help: string,
      labels: string[],
      series: (ramp: RampFigures, checks: CheckResult[]) => [Labels, number][],
    ): void =>
      this.#gauge(`ramp_${name}`, help, ['namespace', 'split', 'version', ...labels], (gauge) => {
        for (const { namespace, split, ramp, checks } of this.#splits.values()) {
          for (const [own, value] of ramp ? series(ramp, checks) : [])
            gauge.set({ namespace, split, version: ramp?.version, ...own }, value);
        }
      });
    perRamp(
      'phase',
      "1 for the phase of a Split's ramp, with the reason for a rollback.",
      ['phase', 'reason'],
      ({ phase, reason = '' }) => [[{ phase, reason }, 1]],
    );
    perRamp('progress_ratio', "The ramp's present step, as a part of all its steps.", [], ({ step, steps }) => [
      [{}, step / (steps || 1)],
    ]);
    perRamp(
      'check_verdict',
      "1 for each check's verdict in the latest round of a running ramp.",
      ['check', 'verdict'],
      (_, checks) => checks.map(({ check, verdict }) => [{ check, verdict }, 1]),
    );
  }

  #gauge(name: string, help: string, labelNames: string[], fill: (gauge: Gauge) => void): void {
    const gauge: Gauge = new Gauge({
      name: `trafficsplit_${name}`,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => {
        gauge.reset();
        fill(gauge);
      },
    });
  }
}
