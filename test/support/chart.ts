import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Json } from '../sandbox/kinds.ts';
import { toYaml } from './builders.ts';
import type { TestNamespace } from './namespace.ts';

/** Installs or upgrades the release `shop`, from a chart that holds exactly these objects. */
export async function helmUpgrade(ns: TestNamespace, ...objects: Json[]): Promise<void> {
  const chart = await mkdtemp(join(tmpdir(), 'chart-'));
  try {
    await mkdir(join(chart, 'templates'));
    await writeFile(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
    await writeFile(join(chart, 'templates', 'objects.yaml'), toYaml(...objects));
    await ns.helm(['upgrade', '--install', 'shop', chart]).ok();
  } finally {
    await rm(chart, { recursive: true });
  }
}
