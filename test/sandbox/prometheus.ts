import { writeFileSync } from 'node:fs';
import { answers, type Daemon } from './daemon.ts';
import { freePort } from './ports.ts';
import type { Workspace } from './workspace.ts';

/** Starts a Prometheus that scrapes Traefik, if there is one, every second. */
export async function startPrometheus(
  workspace: Workspace,
  traefikUrl?: string,
): Promise<{ url: string; daemon: Daemon }> {
  const address = `127.0.0.1:${await freePort()}`;
  const config = {
    global: { scrape_interval: '1s', scrape_timeout: '1s' },
    scrape_configs: [
      { job_name: 'traefik', static_configs: [{ targets: traefikUrl ? [new URL(traefikUrl).host] : [] }] },
    ],
  };
  writeFileSync(workspace.path('prometheus.yaml'), JSON.stringify(config));
  const flags = [
    `--config.file=${workspace.path('prometheus.yaml')}`,
    `--storage.tsdb.path=${workspace.path('prometheus')}`,
    `--web.listen-address=${address}`,
  ];
  const daemon = workspace.daemon('prometheus', flags, answers(`http://${address}/-/ready`));
  await daemon.start();
  return { url: `http://${address}`, daemon };
}
