import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { Api } from './api.ts';
import { inOwnNetwork } from './istio/network.ts';
import { meshCrds } from './istio/objects.ts';
import type { Json } from './kinds.ts';
import { minimalCrd, minimalCrds } from './minimal-crds.ts';
import { eventually } from './wait.ts';

/** Definitions as objects, or the paths of YAML files or of folders that hold some. */
export type CrdSource = string | Json;

/** The folder named by TRAFFICSPLIT_CRDS, else our own minimal definitions; and one for the bundled script. */
export function defaultCrds(): CrdSource[] {
  const providers = process.env.TRAFFICSPLIT_CRDS ? [process.env.TRAFFICSPLIT_CRDS] : minimalCrds;
  return [...providers, minimalCrd('projectcontour.io', 'HTTPProxy', ['v1']), ...(inOwnNetwork ? meshCrds : [])];
}

/** Creates the definitions, the first of each name, and waits until each is served. */
export async function installCrds(api: Api, sources: CrdSource[]): Promise<void> {
  const all = sources.flatMap(read).filter((object) => object?.kind === 'CustomResourceDefinition');
  const crds = all.filter((crd) => crd === all.find(({ metadata }) => metadata.name === crd.metadata.name));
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
