/** Kubernetes objects from users' manifests. This loads a YAML parser, so commands import it lazily. */
import { InputError } from '../../shared/errors.ts';
import type { KubeObject } from '../../shared/kube/objects.ts';
import { isJsonObject } from '../../shared/model/json.ts';
import { type InputDocument, parseDocuments } from './documents.ts';
import { type ByteStream, readTexts } from './files.ts';

/** Only `apiVersion`, `kind` and `metadata` have been checked. */
export interface InputObject {
  object: KubeObject;
  /** `file:line`, to begin a message with. */
  source: string;
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

function isTextMap(value: unknown): boolean {
  return (
    value == null || (isJsonObject(value) && Object.values(value).every((v) => v === null || typeof v === 'string'))
  );
}

function hasGeneratedName(metadata: unknown): boolean {
  return isJsonObject(metadata) && metadata.name === undefined && isText(metadata.generateName);
}

function checkMetadata(metadata: unknown, kind: string, source: string): void {
  if (!isJsonObject(metadata) || !isText(metadata.name)) {
    throw new InputError(`${source}: this ${kind} needs metadata.name.`);
  }
  for (const field of ['labels', 'annotations']) {
    if (!isTextMap(metadata[field])) {
      throw new InputError(`${source}: metadata.${field} of ${kind}/${metadata.name} must map names to text.`);
    }
  }
  if (metadata.namespace != null && typeof metadata.namespace !== 'string') {
    throw new InputError(`${source}: metadata.namespace of ${kind}/${metadata.name} must be text.`);
  }
}

function itemsOf(items: unknown, source: string, defaults: object = {}): InputObject[] {
  if (!Array.isArray(items)) throw new InputError(`${source}: the items of a List must be a list.`);
  return items.flatMap((item, index) =>
    objectsIn({ value: isJsonObject(item) ? { ...defaults, ...item } : item, source: `${source} (item ${index + 1})` }),
  );
}

/** The object that a document is, or those that it lists. */
export function objectsIn({ value, source }: InputDocument): InputObject[] {
  if (Array.isArray(value)) return itemsOf(value, source);
  if (!isJsonObject(value) || !isText(value.apiVersion) || !isText(value.kind)) {
    throw new InputError(`${source}: this is not a Kubernetes object: it needs apiVersion and kind.`);
  }
  const { apiVersion, kind, metadata, items } = value;
  if (kind === 'List' || (kind.endsWith('List') && items !== undefined)) {
    // The API server leaves the kind off the items of a typed list.
    return itemsOf(items ?? [], source, { apiVersion, kind: kind.slice(0, -'List'.length) });
  }
  // Neither is ever stored under a name that another object could refer to.
  if (apiVersion.startsWith('kustomize.config.k8s.io/')) return [];
  if (hasGeneratedName(metadata)) return [];
  checkMetadata(metadata, kind, source);
  return [{ object: value as unknown as KubeObject, source }];
}

/** As `kubectl -f` takes them: files, directories, and `-` for standard input. */
export async function readObjects(
  paths: readonly string[],
  stdin: ByteStream,
  recursive = false,
): Promise<InputObject[]> {
  return (await readTexts(paths, stdin, recursive)).flatMap(parseDocuments).flatMap(objectsIn);
}
