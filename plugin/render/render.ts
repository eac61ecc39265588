/** Manifests in, the resulting backends and routes out. The same files always give the same bytes. */
import { meshSetupIn } from '../../shared/model/mesh-setup.ts';
import { toYaml } from '../../manifests/yaml.ts';
import { InputError, quoted } from '../../shared/errors.ts';
import { settingsGiven } from '../../shared/installation/flags.ts';
import { checkFormat, parseSettings, SETTING_FIELDS, type SettingsText } from '../../shared/installation/settings.ts';
import { identityOf, isKind, type KubeObject, withMetadata } from '../../shared/kube/objects.ts';
import { SERVICES } from '../../shared/kube/resources.ts';
import { canonicalJson, uniqueBy } from '../../shared/model/json.ts';
import { SERVICE_LABEL, STAMPS_ANNOTATION } from '../../shared/model/labels.ts';
import { readRecord, serviceIdOf, withRecord } from '../../shared/model/record.ts';
import { SPLITS } from '../../shared/model/split.ts';
import { stampsOf } from '../../shared/model/stamps.ts';
import { compareText } from '../../shared/model/weights.ts';
import type { MemorySource } from '../../shared/reconcile/source.ts';
import type { Context } from '../context.ts';
import { EXIT, ExitError } from '../exit.ts';
import { type InputObject, readObjects } from '../input/objects.ts';
import { playOut } from '../split/simulation.ts';
import { type DataFormat, formatData } from '../terminal/data.ts';
import { clusterOf, intendedKind, isRead, scriptsAmong, withoutNulls } from './cluster.ts';
import { validate } from './validate.ts';

export interface RenderOptions extends SettingsText {
  filename: string[];
  recursive?: boolean;
  output: DataFormat;
}

/** As when the files are applied, a later copy of an object replaces the earlier one, which gives it its age. */
function latestCopies(context: Context, inputs: InputObject[], defaultNamespace: string): KubeObject[] {
  const objects = new Map<string, KubeObject>();
  for (const { object, source } of inputs) {
    const placed = withMetadata(object, { namespace: object.metadata.namespace || defaultNamespace });
    if (objects.has(identityOf(placed)))
      context.warn(`${source}: this replaces an earlier ${object.kind}/${object.metadata.name}.`);
    objects.set(identityOf(placed), placed);
  }
  return [...objects.values()];
}

/** Without times, the record's count of changes and its copy of the Split, which all belong to one cluster. */
function portable(object: KubeObject): KubeObject {
  const record = readRecord(object);
  const services = record?.services.map((routing) => ({ ...routing, split: undefined, source: undefined })) ?? [];
  const { metadata, ...rest } = record
    ? withRecord(object, { ...record, services, serial: Math.min(record.serial, 1) })
    : object;
  const { [STAMPS_ANNOTATION]: _stamps, ...others } = metadata.annotations ?? {};
  const { name, namespace, labels } = metadata;
  const annotations = Object.keys(others).length > 0 ? others : undefined;
  return JSON.parse(canonicalJson({ ...rest, metadata: { name, namespace, labels, annotations }, status: undefined }));
}

/** Backends come before the routes that name them. */
function resultOf(cluster: MemorySource): KubeObject[] {
  const order = (object: KubeObject): string => `${stampsOf(object).length > 0 ? 0 : 1}${identityOf(object)}`;
  return cluster.index
    .objects()
    .filter((object) => !isKind(object, SPLITS) && (object.metadata.labels?.[SERVICE_LABEL] ?? readRecord(object)))
    .sort((a, b) => compareText(order(a), order(b)))
    .map(portable);
}

/** Resolves to the phase of each Split. */
async function planAll(context: Context, cluster: MemorySource, objects: KubeObject[]): Promise<string[]> {
  const subjects = objects
    .filter((object) => isKind(object, SERVICES) || isKind(object, SPLITS))
    .map(({ metadata: { namespace = '', name } }) => ({
      namespace,
      name,
      id: serviceIdOf({ namespace, service: name }),
    }));
  const phases: string[] = [];
  for (const { namespace, name, id } of uniqueBy(subjects, (one) => one.id).sort((a, b) => compareText(a.id, b.id))) {
    const { split } = await playOut(cluster.about({ namespace, name }), 0);
    if (!split?.status?.phase) continue;
    const { phase, traffic, findings = [] } = split.status;
    phases.push(phase);
    context.note([id, phase, traffic].filter(Boolean).join('  '));
    for (const { message } of findings) context.warn(`${id}: ${message}`);
  }
  return phases;
}

export async function render(context: Context, options: RenderOptions): Promise<void> {
  const settings = parseSettings(settingsGiven(options));
  const namespace = context.flags.namespace || 'default';
  checkFormat(namespace, SETTING_FIELDS.watchNamespaces.format, '--namespace');
  const all = await readObjects(options.filename, context.host.stdin(), options.recursive);
  if (all.length === 0) throw new InputError(`there is no Kubernetes object in ${options.filename.join(', ')}.`);
  for (const { object, source } of all) {
    const kind = intendedKind(object);
    if (kind) throw new InputError(`${source}: there is no kind ${quoted(object.kind)}. Write ${kind}.`);
  }
  const scripts = await scriptsAmong(all.map(({ object }) => object));
  const inputs = all.filter(({ object }) => isRead(object, scripts)).map((input) => withoutNulls(input));
  validate(inputs, settings.versionLabel);

  const objects = latestCopies(context, inputs, namespace);
  const cluster = clusterOf(objects, settings, scripts);
  cluster.index.mesh = meshSetupIn(
    all.map(({ object }) => object),
    settings,
  );
  const phases = await planAll(context, cluster, objects);
  if (phases.length === 0) {
    context.warn(
      `nothing is split: no Service that takes part selects a Deployment labelled ${settings.versionLabel}.`,
    );
  }
  const items = resultOf(cluster);
  if (options.output === 'json') context.print(await formatData({ apiVersion: 'v1', kind: 'List', items }, 'json'));
  else if (items.length > 0) context.print(toYaml(...items).trimEnd());
  if (phases.includes('Failed')) throw new ExitError(EXIT.error);
}
