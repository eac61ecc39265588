/** The Grafana dashboard. Figures about Splits come from the leader alone, so `max` also bridges a change of leader. */

interface Panel {
  title: string;
  unit: string;
  /** PromQL, by legend. */
  queries: Record<string, string>;
}

const CHOSEN = '{namespace=~"$namespace",split=~"$split"}';
const DATA_SOURCE = { type: 'prometheus', uid: '${datasource}' };
const PANEL_SIZE = { w: 12, h: 8 };

function weights(which: string): Record<string, string> {
  return {
    '{{namespace}}/{{split}} {{version}}': `max by (namespace, split, version) (trafficsplit_${which}_weight_ratio${CHOSEN})`,
  };
}

function quantiles(histogram: string): Record<string, string> {
  const at = (quantile: number): string =>
    `histogram_quantile(${quantile}, sum by (le) (rate(trafficsplit_${histogram}_duration_seconds_bucket[$__rate_interval])))`;
  return { median: at(0.5), p99: at(0.99) };
}

const PANELS: Panel[] = [
  { title: 'Effective weight', unit: 'percentunit', queries: weights('effective') },
  { title: 'Wanted weight', unit: 'percentunit', queries: weights('wanted') },
  {
    title: 'Ramp progress',
    unit: 'percentunit',
    queries: {
      '{{namespace}}/{{split}} {{version}}': `max by (namespace, split, version) (trafficsplit_ramp_progress_ratio${CHOSEN})`,
    },
  },
  {
    title: 'Ramps by phase',
    unit: 'none',
    queries: {
      '{{phase}} {{reason}}': `count by (phase, reason) (max by (namespace, split, phase, reason) (trafficsplit_ramp_phase${CHOSEN}))`,
    },
  },
  {
    title: 'Checks by verdict',
    unit: 'none',
    queries: {
      '{{verdict}}': `count by (verdict) (max by (namespace, split, check, verdict) (trafficsplit_ramp_check_verdict${CHOSEN}))`,
    },
  },
  {
    title: 'Splits by phase',
    unit: 'none',
    queries: { '{{phase}}': `count by (phase) (max by (namespace, split, phase) (trafficsplit_split_phase${CHOSEN}))` },
  },
  {
    title: 'Replicas',
    unit: 'none',
    queries: { running: 'sum(trafficsplit_build_info)', leading: 'sum(trafficsplit_leader)' },
  },
  { title: 'Admission time', unit: 's', queries: quantiles('admission') },
  {
    title: 'Admissions',
    unit: 'reqps',
    queries: { '{{kind}}': 'sum by (kind) (rate(trafficsplit_admission_duration_seconds_count[$__rate_interval]))' },
  },
  { title: 'Reconcile time', unit: 's', queries: quantiles('reconcile') },
  {
    title: 'Reconciles',
    unit: 'ops',
    queries: {
      all: 'sum(rate(trafficsplit_reconcile_duration_seconds_count[$__rate_interval]))',
      failed: 'sum(rate(trafficsplit_reconcile_errors_total[$__rate_interval]))',
    },
  },
  { title: 'Queue depth', unit: 'none', queries: { waiting: 'max(trafficsplit_queue_depth)' } },
  {
    title: 'Time until the certificate expires',
    unit: 's',
    queries: { left: 'min(trafficsplit_certificate_expiry_timestamp_seconds) - time()' },
  },
];

function variable(label: string, series: string): object {
  const query = `label_values(${series}, ${label})`;
  const choice = { multi: true, includeAll: true, allValue: '.*', current: { text: 'All', value: '$__all' } };
  return { name: label, type: 'query', datasource: DATA_SOURCE, query, refresh: 2, sort: 1, ...choice };
}

export const dashboard = {
  uid: 'trafficsplit',
  title: 'trafficsplit',
  schemaVersion: 39,
  time: { from: 'now-3h', to: 'now' },
  refresh: '30s',
  templating: {
    list: [
      { name: 'datasource', type: 'datasource', query: 'prometheus' },
      variable('namespace', 'trafficsplit_split_phase'),
      variable('split', 'trafficsplit_split_phase{namespace=~"$namespace"}'),
    ],
  },
  panels: PANELS.map(({ title, unit, queries }, index) => ({
    id: index + 1,
    type: 'timeseries',
    title,
    datasource: DATA_SOURCE,
    gridPos: { ...PANEL_SIZE, x: (index % 2) * PANEL_SIZE.w, y: Math.floor(index / 2) * PANEL_SIZE.h },
    fieldConfig: { defaults: { unit, min: 0 }, overrides: [] },
    targets: Object.entries(queries).map(([legendFormat, expr], place) => ({
      refId: String.fromCodePoint(65 + place),
      expr,
      legendFormat,
    })),
  })),
};
