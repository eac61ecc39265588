import type { KubeObject } from '../../shared/kube/objects.ts';

export type DataFormat = 'json' | 'yaml';

/** Quotes whatever YAML 1.1, which kubectl reads, or 1.2 would take for a number or a boolean. */
export async function toYaml(value: unknown): Promise<string> {
  const { stringify } = await import('yaml');
  return stringify(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false, indentSeq: false, lineWidth: 0 });
}

/** Without a final line break. */
export async function formatData(value: unknown, format: DataFormat): Promise<string> {
  return format === 'json' ? JSON.stringify(value, undefined, 2) : (await toYaml(value)).replace(/\n$/, '');
}

export function withoutManagedFields<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}
