import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { Api } from './api.ts';
import type { Json } from './kinds.ts';
import { minimalCrds } from './minimal-crds.ts';
import { eventually } from './wait.ts';

/** Definitions as objects, or the paths of YAML files or of folders that hold some. */
export type CrdSource = string | Json;

/** The folder named by TRAFFICSPLIT_CRDS, else our own minimal definitions. */
export function defaultCrds(): CrdSource[] {
  return process.env.TRAFFICSPLIT_CRDS ? [process.env.TRAFFICSPLIT_CRDS] : minimalCrds;
}

/** Creates the definitions and waits until each is served. */
export async function installCrds(api: Api, sources: CrdSource[]): Promise<void> {
  const crds = sources.flatMap(read).filter((object) => object?.kind === 'CustomResourceDefinition');
  if (sources.length > 0 && crds.length === 0) throw new Error(`No CRDs in ${JSON.stringify(sources)}`);
  await Promise.all(crds.map((crd) => api.create(crd)));
  for (const { spec } of crds) {
    const version = spec.versions.find((candidate: Json) => candidate.served).name;
    await eventually(() => api.request('GET', `/apis/${spec.group}/${version}/${spec.names.plural}`));
  }
}

function read(source: CrdSource): Json[] {
  if (typeof source !== 'string') return [source];
  if (statSync(source).isFile()) return parseAllDocuments(readFileSync(source, 'utf8')).map((doc) => doc.toJS());
  return readdirSync(source)
    .filter((name) => /\.ya?ml$/.test(name))
    .flatMap((name) => read(join(source, name)));
}
