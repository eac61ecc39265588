import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { answers } from '../sandbox/daemon.ts';
import { freePort } from '../sandbox/ports.ts';
import { projectRoot } from '../sandbox/programs.ts';
import { eventually, test } from '../support/cluster.ts';
import { twoVersions } from '../support/ramps.ts';

const folder = join(projectRoot, 'manifests/monitoring');

test('Prometheus accepts every alert and dashboard query, and the server has every metric they name', async ({
  sandbox,
  ns,
  expect,
  onTestFinished,
}) => {
  const [{ healthUrl }] = await sandbox.product.replicas();
  const address = `127.0.0.1:${await freePort()}`;
  const data = mkdtempSync(sandbox.workspace.path('monitoring-'));
  const config = {
    global: { scrape_interval: '2s', evaluation_interval: '1s' },
    rule_files: [join(folder, 'alerts.yaml')],
    scrape_configs: [{ job_name: 'server', static_configs: [{ targets: [new URL(healthUrl).host] }] }],
  };
  writeFileSync(join(data, 'config.yaml'), JSON.stringify(config));
  const flags = [`--config.file=${data}/config.yaml`, `--storage.tsdb.path=${data}`, `--web.listen-address=${address}`];
  const prometheus = sandbox.workspace.daemon('prometheus', flags, answers(`http://${address}/-/ready`));
  onTestFinished(async () => {
    await prometheus.stop();
  });
  await Promise.all([prometheus.start(), twoVersions(ns)]);

  const ask = async (path: string) => (await fetch(`http://${address}/api/v1/${path}`)).json();
  const query = (promql: string) => ask(`query?${new URLSearchParams({ query: promql })}`);
  await eventually(async () => {
    const { data } = await query(
      `trafficsplit_effective_weight_ratio{namespace="${ns.name}",split="web",version="v1"}`,
    );
    expect(data.result[0].value[1]).toBe('1');
  });

  await ns.plugin('ramp web v2 --steps 5 --interval 1s --check error-rate<1% --on-no-data hold --detach').ok();
  const own = `namespace="${ns.name}",version="v2"`;
  await eventually(
    async () => (await query(`trafficsplit_ramp_check_verdict{${own},verdict="NoData"}`)).data.result.length > 0,
  );

  const rules = await eventually(async () => {
    const [group] = (await ask('rules')).data.groups;
    for (const rule of group.rules) expect(rule.health, rule.name).toBe('ok');
    return group.rules.map((rule) => rule.query);
  });
  const { panels } = JSON.parse(readFileSync(join(folder, 'dashboard.json'), 'utf8'));
  const drawn = panels
    .flatMap(({ targets }) => targets)
    .map(({ expr }) => expr.replaceAll('$__rate_interval', '1m').replaceAll(/\$(namespace|split)/g, '.*'));
  for (const promql of drawn) expect(await query(promql), promql).toMatchObject({ status: 'success' });
  for (const metric of new Set([...rules, ...drawn].join(' ').match(/trafficsplit_\w+/g))) {
    expect((await query(metric)).data.result, metric).not.toEqual([]);
  }

  await ns.patch('Split', 'web', { spec: { ramp: { onNoData: null, noDataLimit: '1s' } } });
  const alert = `ALERTS{alertname="TrafficsplitRampRolledBack",alertstate="firing",${own},reason="NoData"}`;
  await eventually(async () => (await query(alert)).data.result.length > 0);
});
